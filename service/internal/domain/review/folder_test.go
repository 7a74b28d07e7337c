package review_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	ot "anteroom/service/internal/testkit/opaquetest"
	st "anteroom/service/internal/testkit/servicetest"
)

func (f *fixture) decideFolder(by, folder string, decision api.Decision) (api.FolderDecided, error) {
	done, err := review.DecideFolder(f.t.Context(), f.As(by), f.ID, api.DecideFolder{Folder: folder, Decision: decision})
	if err == nil {
		f.Review = done.Review
	}
	return done, err
}

func TestTheRestOfAFolderIsDecidedButForWhatNeedsALook(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{}, st.Contributor)
	f.update(st.Files{
		"docs/kit/a.md": "a\n", "docs/kit/deep/b.md": "b\n", "docs/kit/font.woff2": ot.Font, "docs/kit/mine.md": "m\n", "docs/kit/mode.txt": "x\n",
		"docs/kit/run.py": "print(1)\n", "docs/kit/theirs.md": "t\n", "docs/kit/turned.md": "Run \u202eit.\n", "docs/kit/up.zip": ot.Zip("../up", ""), "docs/kitchen/c.md": "c\n",
		"docs/kit/.claude/commands/go.md": "!`date`\n",
	})
	f.open(st.Must(proposal.Update(t.Context(), f.Agent(f.author), f.Proposal.ID,
		api.UpdateProposal{Head: f.Head, Files: []api.FileEdit{{Path: "docs/kit/mode.txt", Executable: new(true)}}}))(t))
	f.decide(st.Admin, "docs/kit/mine.md", api.Reject)
	f.decide(st.Reviewer, "docs/kit/theirs.md", api.NeedsChanges)

	foreseen := st.Must(review.Folder(f.As(st.Admin), f.ID, "docs/kit/"))(t)
	done := st.Must(f.decideFolder(st.Admin, "docs/kit", api.Accept))(t)
	assert.Equal(t, api.FolderRest{Folder: "docs/kit/", Files: []string{"docs/kit/a.md", "docs/kit/deep/b.md"}, Left: []api.LeftFile{
		{Path: "docs/kit/.claude/commands/go.md", Reason: api.LeftExecutes}, {Path: "docs/kit/font.woff2", Reason: api.LeftWarning},
		{Path: "docs/kit/mode.txt", Reason: api.LeftExecutes}, {Path: "docs/kit/run.py", Reason: api.LeftExecutes},
		{Path: "docs/kit/theirs.md", Reason: api.LeftObjection}, {Path: "docs/kit/turned.md", Reason: api.LeftWarning},
		{Path: "docs/kit/up.zip", Reason: api.LeftError},
	}}, done.FolderRest)
	assert.Equal(t, foreseen, done.FolderRest)
	assert.Equal(t, api.Reject, f.file("docs/kit/mine.md").Decision)
	assert.Empty(t, f.file("docs/kitchen/c.md").Decisions)

	entries := len(f.Audit("decided"))
	assert.Empty(t, st.Must(f.decideFolder(st.Admin, "docs/kit", api.Reject))(t).Files)
	assert.Len(t, f.Audit("decided"), entries, "nothing was decided")
	at := slices.IndexFunc(f.Audit("decided"), func(e api.AuditEntry) bool { return e.Detail == "the rest of docs/kit/ at once" })
	assert.Len(t, f.Audit("decided")[at].Decisions, 2)

	stale := f.ID
	f.update(st.Files{"docs/kit/a.md": "another\n"})
	assert.Empty(t, f.file("docs/kit/a.md").Decisions, "a decision is about one content")
	assert.Equal(t, []api.PersonDecision{{By: st.Admin, Decision: api.Accept}}, f.file("docs/kit/deep/b.md").Decisions)
	_, err := review.DecideFolder(t.Context(), f.As(st.Admin), stale, api.DecideFolder{Folder: "docs/kit", Decision: api.Accept})
	requireCode(t, projection.ReviewStale, err)
}

func TestAFolderIsDecidedOnlyAsAskedAndAllowed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{}, st.Reviewer)
	for _, in := range []api.DecideFolder{
		{Decision: api.Accept}, {Folder: "/", Decision: api.Accept}, {Folder: "doc", Decision: api.Accept}, {Folder: disputed, Decision: api.Accept},
		{Folder: "docs"}, {Folder: "docs", Decision: api.Pending},
	} {
		_, err := f.decideFolder(st.Admin, in.Folder, in.Decision)
		requireCode(t, projection.InvalidRequest, err)
	}
	_, err := f.decideFolder(st.Contributor, "docs", api.Accept)
	requireCode(t, projection.Forbidden, err)
	_, err = review.DecideFolder(t.Context(), f.Agent(st.Admin), f.ID, api.DecideFolder{Folder: "docs", Decision: api.Accept})
	require.Error(t, err)

	f.Land(api.RulesProject, st.Files{layout.RulesFile: "rules: [{paths: [" + disputed + "], owners: [" + st.Contributor + "]}]\n"})
	assert.Equal(t, api.FolderRest{Folder: api.TopFolder, Files: []string{disputed}, Left: []api.LeftFile{{Path: agreed, Reason: api.LeftNotYours}}},
		st.Must(f.decideFolder(st.Contributor, api.TopFolder, api.Accept))(t).FolderRest)
}

func TestAFolderNeverOverwritesADecisionOrReachesAnother(t *testing.T) {
	t.Parallel()
	random, f, files := rand.New(rand.NewPCG(3, 4)), newFixture(t, st.Options{}, st.Contributor), st.Files{}
	folders := []string{"docs/a", "docs/a/b", "docs/ab", "docs/c", "docs/c/d", "docs/c/d/e"}
	for i := range 36 {
		files[fmt.Sprintf("%s/%d%s", folders[i%len(folders)], i, []string{".md", ".md", ".sh"}[random.IntN(3)])] = fmt.Sprintln(i)
	}
	f.update(files)
	want := map[string]api.Decision{agreed: api.Accept}
	for range 12 {
		decision, name := []api.Decision{api.Accept, api.Reject, api.NeedsChanges}[random.IntN(3)], f.Files[random.IntN(len(f.Files))].Path
		f.decide(st.Admin, name, api.Reject)
		want[name] = api.Reject
		folder := folders[random.IntN(len(folders))]
		st.Must(f.decideFolder(st.Admin, folder, decision))(t)
		for _, file := range f.Files {
			if want[file.Path] == "" && strings.HasPrefix(file.Path, folder+"/") && path.Ext(file.Path) == ".md" {
				want[file.Path] = decision
			}
			got := api.Decision("")
			if len(file.Decisions) > 0 {
				got = file.Decisions[0].Decision
			}
			require.Equal(t, want[file.Path], got, file.Path)
		}
	}
}
