package proposal_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const (
	font   = "\x00\x01\x00\x00\xff"
	awsKey = "AKIA" + "Q7W3E9R1T5Y8U2I4"
)

func refusals(err error) map[string]api.Code {
	codes := map[string]api.Code{}
	for _, fault := range projection.FaultsOf(err) {
		codes[fault.Path] = fault.Code
	}
	return codes
}

// try publishes as a person, on the newest revision.
func (f *fixture) try(project string, files st.Files) (api.Proposal, error) {
	h := f.As(st.Contributor)
	p, _, err := proposal.Create(f.t.Context(), h, api.CreateProposal{Project: project, Title: "Try", Base: library.Repository(h).Revision, Files: st.Edits(files), Publish: true}, "")
	return p, err
}

func (f *fixture) refusal(project string, files st.Files) error {
	f.t.Helper()
	_, err := f.try(project, files)
	require.Error(f.t, err)
	return err
}

func (f *fixture) accept(p api.Proposal) error {
	admin := f.As(st.Admin)
	_, err := f.Conclude(admin, f.Decide(admin, p, api.Accept).ID, api.Accept)
	return err
}

func TestEveryRefusedFileIsNamedAtOnce(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	s.As(st.Admin).Land("docs", st.Files{"docs/old.md": "old\n", "docs/twin.md": "twin\n", "docs/folder/a.md": "a\n", "docs/one/SKILL.md": "one\n"})
	edits := append(st.Edits(st.Files{
		"docs/../a.md": "a", "docs/.github/workflows/ci.yml": "a", "hr/a.md": "a", "hr/b.md": "a", "docs/old.md": "new", "docs/key.ttf": font + awsKey,
		"docs/key.md": "\n" + awsKey, "docs/latin.md": "a\ncaf\xe9", "docs/Twin.md": "a", "docs/aux.md": "a", "docs/twin.md/a.md": "a", "docs/folder": "a",
		"docs/gone.md": st.Deleted, "docs/more/one/SKILL.md": "a", "docs/good.md": "a", "docs/good.ttf": font,
	}), api.FileEdit{Path: "docs/empty.md"})
	problem := st.Refused(s.Agent(st.Contributor).Propose(t.Context(), api.CreateProposal{Project: "docs", Title: "All", Files: edits}))(t, projection.UnsafePath)

	codes := map[string]api.Code{}
	for _, fault := range problem.Faults {
		codes[fault.Path] = fault.Code
	}
	assert.Equal(t, map[string]api.Code{
		"docs/../a.md": "unsafe_path", "docs/.github/workflows/ci.yml": "unsafe_path", "hr/a.md": "out_of_scope", "hr/b.md": "out_of_scope", "docs/old.md": "base_required",
		"docs/key.ttf": "credential_found", "docs/key.md": "credential_found", "docs/latin.md": "unsupported_file", "docs/Twin.md": "unsafe_path", "docs/aux.md": "unsafe_path",
		"docs/twin.md": "unsafe_path", "docs/folder": "unsafe_path", "docs/gone.md": "invalid_request", "docs/more/one/SKILL.md": "unsafe_path", "docs/empty.md": "invalid_request",
	}, codes)
	assert.Equal(t, problem.Faults[0].Path, problem.Path)
	assert.Equal(t, problem.Faults[0].Detail+" (14 more files are refused.)", problem.Detail)
	newest := st.Must(s.As(st.Admin).Audit(t.Context(), "", api.Page{Limit: 100}))(t).Entries
	assert.Contains(t, newest[0].Detail+newest[len(newest)-1].Detail, "hr/a.md", "the attempt outside the project is recorded")
}

func TestWhateverIsServedCanBeDeletedOrReplaced(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		shared          bool
		project, folder string
	}{{false, "docs", "docs/"}, {true, "global", "skills/global/"}} {
		f := newFixture(t, st.Options{Shared: c.shared})
		f.Land(c.project, st.Files{c.folder + "a.md": "a\n"})
		large := strings.Repeat("\x00", layout.MaxSharedFileBytes+1)
		if !c.shared {
			large = strings.Repeat("\x00", layout.MaxFileBytes+1)
		}
		imported, mended := st.Files{}, st.Files{}
		for name, content := range (st.Files{"binary.md": font, "latin.md": "caf\xe9", "large.txt": large, "link.md": symlink, "aux.md": "a", "etc./a.md": "a"}) {
			imported[c.folder+name], mended[c.folder+name] = content, "mended\n"
		}
		for name, content := range (st.Files{"a.ttf": font, "large.bin": large, "link": symlink, `a\b.md`: "a", "tab\t.md": "a", ".github/workflows/ci.yml": "a", "Why?.md": "a"}) {
			imported[c.folder+name], mended[c.folder+name] = content, st.Deleted
		}
		f.push("main", imported)
		assert.Len(t, refusals(f.refusal(c.project, st.Files{
			c.folder + ".github/workflows/ci.yml": "edited", c.folder + `a\b.md`: "edited", c.folder + `absent\.md`: st.Deleted, c.folder + "latin.md": "\xe9",
		})), 4)

		mended[c.folder+"etc./b.md"] = "its folder is not new\n"
		landed := f.Land(c.project, mended)
		left := st.Must(library.Files(f.As(st.Admin), library.Filter{Project: c.project}, api.Page{}))(t).Files
		assert.Len(t, left, 8+strings.Count(c.project, "global")) // with its .gitkeep

		_, err := proposal.Revert(t.Context(), f.As(st.Admin), api.Revert{Commit: landed.Commit})
		assert.GreaterOrEqual(t, len(refusals(err)), 10, "a revert names all that cannot come back")
	}
}

func TestANewNameMustWorkOnWindows(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	bad := st.Files{}
	for name := range strings.SplitSeq(`aux.md,COM1.txt,nul,Con .tar.gz,lpt²/a.md,Retro: March.md,Why?.md,etc./a.md,a /b.md,a.md ,<.md,>.md,".md,|.md,*.md`, ",") {
		bad["docs/"+name] = "a\n"
	}
	faults := projection.FaultsOf(f.refusal("docs", bad))
	require.Len(t, faults, len(bad))
	for _, fault := range faults {
		assert.Contains(t, fault.Detail, "Windows")
	}
	f.Land("docs", st.Files{"docs/auxiliary.md": "a", "docs/com10.md": "a", "docs/a.aux": "a", "docs/ a.md": "a", "docs/.nul": "a"})

	const rules = "projects:\n  docs:\n    install:\n      docs/a.md: aux.md\n"
	assert.ErrorContains(t, f.refusal(api.RulesProject, st.Files{layout.RulesFile: rules}), `line 4: the target "aux.md"`)
	f.push("main", st.Files{layout.RulesFile: rules})
	f.Land(api.RulesProject, st.Files{layout.RulesFile: rules + "      docs/b.md: b.md\n"})
}

func TestABinaryIsNeverInstalledUnderANameForText(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	mapping := func(source string) st.Files {
		return st.Files{layout.RulesFile: "projects: {docs: {install: {" + source + "}}}"}
	}
	f.Land("docs", st.Files{"docs/a.bin": font, "docs/kit/a.toml": font})
	assert.ErrorContains(t, f.refusal(api.RulesProject, mapping("docs/a.bin: AGENTS.md")), `installed as "AGENTS.md"`)
	assert.ErrorContains(t, f.refusal(api.RulesProject, mapping("docs/kit/: commands/")), `installed as "commands/a.toml"`)

	earlier := st.Must(f.try("docs", st.Files{"docs/b.bin": font}))(t)
	f.Land(api.RulesProject, mapping("docs/b.bin: AGENTS.md, docs/a.bin: a.ttf"))
	assert.ErrorContains(t, f.refusal("docs", st.Files{"docs/b.bin": font}), "not UTF-8")
	assert.ErrorContains(t, f.accept(earlier), "not UTF-8")
}

func TestWhatArrivesThroughGitIsJudgedAlike(t *testing.T) {
	t.Parallel()
	forge := gittest.NewServer(t)
	forge.Commit(gittest.Main, "Start", st.Files{"docs/one/SKILL.md": "one\n"})
	f := newFixture(t, st.Options{Remote: forge})
	admin := f.As(st.Admin)

	p := st.Must(f.publish(st.Files{"docs/mine.md": "mine\n"}))(t)
	forge.Commit("refs/heads/"+p.Branch, "More", st.Files{"docs/a.md": font, "docs/b.txt": "\xe9", "docs/c.ttf": font})
	forge.Commit(gittest.Main, "Push", st.Files{
		"docs/a.md": font, "docs/aux.md": "a", "docs/two/one/SKILL.md": "a", `docs/a\b`: "a", "docs/large.csv": strings.Repeat(" \n", layout.MaxTextBytes/2) + awsKey,
	})
	require.NoError(t, delivery.Refresh(t.Context(), admin))

	p = st.Must(proposal.Get(admin, p.ID))(t)
	assert.Contains(t, p.Problem.Detail, "1 more file is refused")
	assert.Equal(t, []string{"refused", "refused"}, findingsOf(p))

	pushed := st.Must(proposal.Get(admin, library.Repository(admin).OutsideChange))(t)
	assert.Contains(t, findingsOf(pushed), "credential")
	assert.Equal(t, map[string]api.Code{"docs/a.md": "unsupported_file", "docs/aux.md": "unsafe_path", "docs/two/one/SKILL.md": "unsafe_path", `docs/a\b`: "unsafe_path"},
		refusals(f.accept(pushed)))
}

func TestACredentialIsFoundInAFileThatIsTooLargeToRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	large := strings.Repeat(" \n", layout.MaxTextBytes/2) + awsKey
	fault := projection.FaultsOf(f.refusal("docs", st.Files{"docs/a.csv": large}))[0]
	assert.Equal(t, projection.CredentialFound, fault.Code)
	assert.Equal(t, layout.MaxTextBytes/2+1, fault.Line)
}
