package review_test

import (
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/ownership"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/testkit/domaintest"
	ot "anteroom/service/internal/testkit/opaquetest"
	st "anteroom/service/internal/testkit/servicetest"
)

func codesOf(f api.ChangedFile) string {
	var codes []string
	for _, found := range f.Findings {
		codes = append(codes, found.Code+map[bool]string{true: "!"}[found.Executes])
	}
	return strings.Join(codes, " ")
}

func TestOpaqueFilesAreFlaggedAndProgramsMeetTheRules(t *testing.T) {
	t.Parallel()
	var picture strings.Builder
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	cases := map[string]struct {
		content, codes string
		accepts        int
	}{
		"font.woff2":  {ot.Font, "opaque", 1},
		"marked.bin":  {ot.Font + "x", "new_executable! opaque program!", 2},
		"tool":        {ot.Program, "opaque program!", 2},
		"manual.pdf":  {ot.Program + "x", "opaque misnamed program!", 2},
		"notes.zip":   {ot.Zip("a.md", "a"), "opaque", 1},
		"tools.zip":   {ot.Zip("a.py", "a"), "opaque program!", 2},
		"escape.zip":  {ot.Zip("../a.md", "a"), "opaque archive_escapes program!", 2},
		"plain.png":   {picture.String(), "", 1},
		"loaded.png":  {picture.String() + ot.Zip("a.md", "a"), "opaque", 1},
		"pointer.png": {"version https://git-lfs.github.com/spec/v1\noid sha256:" + ot.SHA256("") + "\nsize 1\n", "lfs_pointer", 1},
		"nuls.csv":    {"a,b\x00\n", "opaque invisible_unicode", 1},
		"large.pdf":   {ot.PDF + strings.Repeat("\x00", layout.MaxTextBytes), "opaque", 1},
		"one-nul.csv": {strings.Repeat("a,b\n", layout.MaxTextBytes/4) + "\x00", "not_rendered opaque", 2},
		"model.pkl":   {"cos\nsystem\nq\x00(X\x02\x00\x00\x00idtR.", "opaque program!", 2},
		"models.zip":  {ot.Zip("a.pkl", "cos\nsystem\n(S'id'\ntR."), "opaque program!", 2},
		"large.csv":   {strings.Repeat("a,b\n", layout.MaxTextBytes/4+1), "not_rendered", 2},
	}
	f, files := newTeams(t, st.Options{}), st.Files{}
	for name, c := range cases {
		files["docs/"+name] = c.content
	}
	edits := st.Edits(files)
	for i := range edits {
		edits[i].Executable = new(edits[i].Path == "docs/marked.bin")
	}
	p, _, err := proposal.Create(t.Context(), f.Agent(f.author), api.CreateProposal{Project: "docs", Title: "Add", Files: edits, Publish: true}, "")
	require.NoError(t, err)
	f.open(p)
	require.Len(t, f.Files, len(cases))
	for _, file := range f.Files {
		c := cases[strings.TrimPrefix(file.Path, "docs/")]
		assert.Equal(t, []any{c.codes, c.accepts}, []any{codesOf(file.ChangedFile), file.AcceptsRequired}, file.Path)
		if file.Path != "docs/pointer.png" {
			assert.Equal(t, []any{ot.SHA256(c.content), int64(len(c.content))}, []any{file.OpaqueAfter.SHA256, file.OpaqueAfter.Size}, file.Path)
		}
	}
}

func TestAProgramCountsInTheRulesPreviewAndWhenItGoes(t *testing.T) {
	t.Parallel()
	f := &fixture{Domain: domaintest.New(t, st.Options{}), t: t, author: st.Contributor}
	f.Land("docs", st.Files{"docs/tool": ot.Program, "docs/tools.zip": ot.Zip("a.sh", ""), "docs/notes.zip": ot.Zip("a.md", ""), "docs/a.woff2": ot.Font})
	const rules = "rules:\n  - {paths: [docs/], only: executable, approvals: 2}\n"
	require.Equal(t, 2, st.Must(ownership.Preview(f.As(st.Admin), api.PreviewRules{Content: rules}))(t).Rules[0].Files)

	f.setRules(rules)
	f.propose(st.Files{"docs/tool": "Only text now.\n"})
	require.Equal(t, 2, f.Files[0].AcceptsRequired)
	require.Equal(t, "ELF program", f.Files[0].OpaqueBefore.Kind)
	require.Nil(t, f.Files[0].OpaqueAfter)
}

func changesIn(d *api.Opaque) (lines []string) {
	for _, e := range d.Archive.Entries {
		lines = append(lines, strings.TrimSpace(e.Name+" "+string(e.Change)))
	}
	return lines
}

func TestAChangedArchiveSaysWhatChangedToThoseWhoMayReadIt(t *testing.T) {
	t.Parallel()
	f := &fixture{Domain: domaintest.New(t, st.Options{}), t: t, author: st.Contributor}
	f.Land("docs", st.Files{"docs/a.zip": ot.Zip("same", "1", "edited", "1", "gone", "1")})
	files := st.Files{"docs/a.zip": ot.Zip("same", "1", "edited", "2", "new", "1")}
	f.propose(files)
	in := api.CreateProposal{Project: "docs", Title: "Draft", Base: f.Revision, Files: st.Edits(st.Files{"docs/a.zip": files["docs/a.zip"] + "\n"})}
	dryRun := st.Must(proposal.CheckCreate(t.Context(), f.Agent(f.author), in, ""))(t)
	draft, _, err := proposal.Create(t.Context(), f.Agent(f.author), in, "")
	require.NoError(t, err)
	for _, file := range []api.ChangedFile{
		f.Files[0].ChangedFile, dryRun.Files[0], draft.Files[0], st.Must(proposal.Get(f.Agent(f.author), draft.ID))(t).Files[0],
		st.Must(proposal.Get(f.Agent(f.author), f.Proposal.ID))(t).Files[0],
	} {
		require.Equal(t, []string{"same", "edited", "gone deleted"}, changesIn(file.OpaqueBefore))
		require.Equal(t, []string{"same", "edited modified", "new added"}, changesIn(file.OpaqueAfter))
	}

	blind := f.Publish(f.Agent(f.author, "propose"), "docs", files).Files[0]
	require.Nil(t, blind.OpaqueBefore, "a token without read learns nothing of what was accepted")
	require.Nil(t, blind.OpaqueAfter)

	st.Must(proposal.Withdraw(t.Context(), f.Agent(f.author), draft.ID, api.Withdraw{}))(t)
	require.Equal(t, 3, st.Must(proposal.Get(f.Agent(f.author), draft.ID))(t).Files[0].OpaqueAfter.Archive.EntriesOmitted)
}

func TestAnAnswerCountsTheEntriesThatItHasNoRoomFor(t *testing.T) {
	t.Parallel()
	f, files := &fixture{Domain: domaintest.New(t, st.Options{}), t: t, author: st.Contributor}, st.Files{}
	for i := range proposal.MaxListedArchives + 1 {
		files[fmt.Sprintf("docs/%02d.zip", i)] = ot.Zip("a.sh", fmt.Sprint(i))
	}
	f.propose(files)
	require.Len(t, f.Files[proposal.MaxListedArchives-1].OpaqueAfter.Archive.Entries, 1)
	last := f.Files[proposal.MaxListedArchives]
	require.Equal(t, &api.Archive{Entries: []api.ArchiveEntry{}, EntriesOmitted: 1}, last.OpaqueAfter.Archive)
	require.Equal(t, "opaque program!", codesOf(last.ChangedFile))
}
