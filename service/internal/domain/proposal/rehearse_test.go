package proposal_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestADryRunAnswersAsTheRealCallAndStoresNothing(t *testing.T) {
	t.Parallel()
	for project, folder := range map[string]string{"docs": "docs/", "global": "skills/global/"} {
		f, random := newFixture(t, st.Options{Shared: project == "global"}), rand.New(rand.NewPCG(15, 21))
		h, ctx := f.As(st.Contributor), t.Context()
		one := func(of ...string) string { return of[random.IntN(len(of))] }
		stored := func() string {
			newest := st.Must(json.Marshal(st.Must(proposal.List(h, proposal.Filter{}, api.Page{Limit: 3}))(t)))(t)
			return fmt.Sprint(string(newest), library.Repository(h).Revision,
				len(f.Audit("drafted")), len(f.Audit(api.EventPublished)), st.Must(f.Registry.Find(st.Tenant, st.Repository).Files.Worktrees())(t))
		}
		var last api.Proposal
		outcomes, bases := map[api.Code]int{}, []string{""}
		for range 100 {
			files := st.Files{}
			for range random.IntN(4) {
				name := folder + one("a.md", "a.md", "b.md", "b.md", "c.txt", "d.sh", "x/SKILL.md", one("A.md", "a.md/b.md", "y/x/SKILL.md", "aux.md", "../a.md", "e.ttf"))
				files[one(name, name, name, name, name, name, name, "hr/a.md")] = one("1\n2\n3\n", "0\n2\n3\n", "1\n2\n4\n", "[a](gone.md)\n", one(st.Deleted, font, awsKey))
			}
			base, publish, allow := one(library.Repository(h).Revision, one(bases...)), random.IntN(3) > 0, random.IntN(4) == 0
			before := stored()
			var dry api.DryRun
			var made api.Proposal
			var dryErr, err error
			if last.ID != "" && random.IntN(3) == 0 {
				in := api.UpdateProposal{Head: one(last.Head, last.Head, last.Head, strings.Repeat("1", 40)), Base: base, Files: st.Edits(files), Publish: &publish, AllowCredentials: allow}
				dry, dryErr = proposal.CheckUpdate(ctx, h, last.ID, in)
				require.Equal(t, before, stored())
				made, err = proposal.Update(ctx, h, last.ID, in)
			} else {
				in := api.CreateProposal{Project: project, Title: "Try", Task: one("", "", "task"), Base: base, Files: st.Edits(files), Publish: publish, AllowCredentials: allow}
				dry, dryErr = proposal.CheckCreate(ctx, h, in, "")
				require.Equal(t, before, stored())
				var resumed bool
				made, resumed, err = proposal.Create(ctx, h, in, "")
				require.Equal(t, resumed && err == nil, dry.Proposal != "")
			}
			require.Equal(t, projection.FaultsOf(err), projection.FaultsOf(dryErr))
			require.Equal(t, made.Files, dry.Files)
			require.Equal(t, made.Conflicts, dry.Conflicts)
			require.Equal(t, made.State, dry.State)
			if outcomes[projection.CodeOf(err)]++; err == nil {
				last = made
			}
			if made.State == api.Published && random.IntN(3) == 0 {
				require.NoError(t, f.accept(made))
				bases = append(bases, library.Repository(h).Revision)
			}
		}
		assert.GreaterOrEqual(t, len(outcomes), 8, outcomes)
		assert.Greater(t, outcomes[""], 20)
	}
}

func TestADryRunPushesNothingToAnEmptySharedRemote(t *testing.T) {
	t.Parallel()
	forge := gittest.NewServer(t)
	ada := st.Start(t, st.Options{Shared: true, Remote: forge}).As(st.Admin)
	in := api.CreateProposal{Project: "web", ProjectTitle: "Web", Title: "Web", Base: ada.Revision(), Publish: true, Files: st.Edits(st.Files{"projects/web/docs/a.md": "a\n"})}
	dry := st.Must(ada.CheckProposal(t.Context(), in))(t)
	assert.True(t, dry.CreatesProject)
	assert.Empty(t, forge.Refs())

	p := st.Must(ada.Propose(t.Context(), in))(t)
	assert.Equal(t, p.Files, dry.Files)
	refs := forge.Refs()
	dry = st.Must(ada.CheckUpdate(t.Context(), p.ID, api.UpdateProposal{Head: p.Head, Title: new("Other")}))(t)
	assert.Equal(t, p.ID, dry.Proposal)
	assert.Equal(t, refs, forge.Refs())
}
