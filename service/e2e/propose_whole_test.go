package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func skillNamed(name, body string) string {
	return "---\nname: " + name + "\ndescription: What to do before a release goes out\n---\n" + body + "\n"
}

func (w *workFolder) move(from, to string) {
	require.NoError(w.t, os.MkdirAll(filepath.Dir(filepath.Join(w.dir, to)), 0o777))
	require.NoError(w.t, os.Rename(filepath.Join(w.dir, from), filepath.Join(w.dir, to)))
}

// sent runs propose, and returns the newest open proposal with what the command warned of.
func (w *workFolder) sent(m st.Member, args ...string) (api.Proposal, string) {
	w.t.Helper()
	_, stderr := w.run(0, append([]string{"propose", "-m", "Change"}, args...)...)
	for p, err := range m.AllProposals(w.t.Context(), client.ProposalFilter{State: api.Published}) {
		return st.Must(p, err)(w.t), stderr
	}
	w.t.Fatal("there is no proposal")
	return api.Proposal{}, ""
}

func TestADryRunRefusesWhatTheRealCommandDoes(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	w := newWorkFolder(t, s, st.Files{"docs/fine.md": "fine\n", "docs/big.pdf": "", "docs/a.md": "\x00", "docs/b.md": "\x00"})
	require.NoError(t, os.Truncate(filepath.Join(w.dir, "docs/big.pdf"), 40<<20))
	both := func(w *workFolder, args ...string) string {
		_, dry := w.run(1, append([]string{"propose", "--dry-run"}, args...)...)
		_, sent := w.run(1, append([]string{"propose", "-m", "Add"}, args...)...)
		require.Equal(t, sent, dry)
		return sent
	}
	require.Regexp(t, "(?s)big.pdf.*2 more files.*a.md.*b.md", both(w, "docs"))
	require.Contains(t, both(w, "docs/a.md"), "unsupported_file")

	readOnly := st.Must(s.As(st.Admin).CreateToken(t.Context(), api.CreateToken{Name: "reads", Projects: []string{"docs"}, Operations: []string{"read"}}))(t)
	for token, lacks := range map[string]string{
		readOnly.Bearer:                        "lacks the operation propose",
		s.Token(st.Reader):                     "takes the role contributor",
		s.AgentToken(st.Reader, "docs"):        "takes the role contributor",
		s.AgentToken(st.Contributor, "skills"): "lacks the project or scope docs",
	} {
		require.Contains(t, both(w.with("ANTEROOM_TOKEN="+token), "--project", "docs", "docs/fine.md"), lacks)
	}
}

func TestARenamedSkillIsProposedAsOne(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, w := s.As(st.Admin), newWorkFolder(t, s, st.Files{".gitignore": ".claude/\n.agents/\n", ".claude/skills/mine/SKILL.md": "---\nname: mine\n---\nPrivate.\n"})
	ada.Land("skills", st.Files{"skills/team/ship/SKILL.md": skillNamed("ship", "Run the checks."), "skills/team/ship/.gitignore": "out/\n", "skills/team/ship/out/form.md": "form\n"})
	w.run(0, "sync")
	name := "ship"
	for _, step := range []struct{ name, providers string }{{"release", ".claude"}, {"Release", ".claude .agents"}} {
		for provider := range strings.FieldsSeq(step.providers) {
			to := provider + "/skills/" + step.name
			w.move(provider+"/skills/"+name, to)
			w.write(st.Files{to + "/SKILL.md": skillNamed(step.name, "Run the checks."), to + "/out/customers.csv": "private\n"})
		}
		p, stderr := w.sent(ada, "--delete")
		require.Contains(t, stderr, "is taken to be the new name of .claude/skills/"+name)

		// The hook puts the old one back while the proposal waits.
		w.run(0, "sync")
		w.write(st.Files{".claude/skills/" + step.name + "/new.md": "new\n"})
		p, _ = w.sent(ada, "--update", p.ID)
		ada.Accept(p)
		folder := "skills/team/" + step.name
		require.Equal(t, st.Files{
			folder + "/SKILL.md": skillNamed(step.name, "Run the checks."), folder + "/.gitignore": "out/\n", folder + "/out/form.md": "form\n", folder + "/new.md": "new\n",
		}, acceptedFiles(t, ada))
		w.run(0, "sync")
		w.run(0, "sync", "--check")
		require.NoDirExists(t, filepath.Join(w.dir, ".claude/skills", name))
		require.NoDirExists(t, filepath.Join(w.dir, ".agents/skills", name))
		name = step.name
	}
}

func TestRenamedAndInstalledFilesGoBackToTheirSources(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, w := s.As(st.Admin), newWorkFolder(t, s, st.Files{"docs/own.md": "the same\n"})
	const rules = "projects:\n  docs:\n    install: {docs/agent-notes.md: [AGENTS.md, CLAUDE.md], docs/rules/: .cursor/rules/, docs/agents/: .claude/agents/}\n"
	ada.Land("docs", st.Files{"docs/agent-notes.md": "Be brief.\n", "docs/rules/a.mdc": "a rule\n", "docs/agents/a.md": "one\n", "docs/a.md": deployFriday, "docs/gone.md": "the same\n"})
	ada.Land(api.RulesProject, st.Files{".anteroom/rules.yaml": rules})
	w.run(0, "sync")
	gittest.Git(t, w.dir, "init")
	gittest.Git(t, w.dir, "add", ".")
	gittest.Git(t, w.dir, "commit", "-m", "Sync")

	w.write(st.Files{"AGENTS.md": "one\n", "CLAUDE.md": "two\n"})
	_, stderr := w.run(1, "propose", "-m", "Change")
	require.Contains(t, stderr, "AGENTS.md and CLAUDE.md are copies of one file")
	w.write(st.Files{"AGENTS.md": st.Deleted, "AGENT.md": "Be brief.\n", "CLAUDE.md": "Be brief.\n"})
	_, stderr = w.run(1, "propose", "-m", "Change", "--delete")
	require.Contains(t, stderr, "AGENT.md seems to be AGENTS.md under a new name")

	w.move("AGENT.md", "AGENTS.md")
	w.move(".cursor/rules/a.mdc", ".cursor/rules/web/b.mdc")
	w.write(st.Files{
		"docs/a.md": st.Deleted, "docs/ops/release.md": strings.ReplaceAll(spelled(deployFriday), "\n", "\r\n"), "docs/gone.md": st.Deleted,
		".claude/agents/a.md": "two\n", ".claude/agents/b.md": "new\n",
	})
	p, stderr := w.sent(ada, "--delete")
	require.Regexp(t, `left out .*\.claude/agents/b\.md`, stderr)
	require.Regexp(t, `left out .*docs/own\.md`, stderr)
	p, _ = w.sent(ada, "--update", p.ID, ".claude/agents")
	ada.Accept(p)
	require.Equal(t, st.Files{
		".anteroom/rules.yaml": rules, "docs/agent-notes.md": "Be brief.\n", "docs/rules/web/b.mdc": "a rule\n", "docs/ops/release.md": spelled(deployFriday),
		"docs/agents/a.md": "two\n", "docs/agents/b.md": "new\n",
	}, acceptedFiles(t, ada))
	w.run(0, "sync")
	w.run(0, "sync", "--check")
}

func TestAFileMovedToAnotherProjectIsNotJustDeleted(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	s.As(st.Admin).Land("skills", st.Files{"skills/ship/SKILL.md": skillNamed("ship", "Go."), "skills/ship/notes.md": reviewNotes})
	w := newWorkFolder(t, s, nil)
	w.run(0, "sync")
	w.move(".claude/skills/ship/notes.md", "docs/notes.md")
	_, stderr := w.run(2, "propose", "-m", "Move", "--delete")
	require.Regexp(t, `--project docs  \(docs/notes.md\)\n.*--project skills`, stderr)
}

func TestOneCommandDeclaresAndFillsACollection(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{Shared: true})
	ada := s.As(st.Admin)
	person := func(files st.Files) *workFolder {
		w := &workFolder{t, t.TempDir(), []string{"ANTEROOM_URL=" + s.URL, "ANTEROOM_TOKEN=" + s.Token(st.Contributor)}}
		w.write(files)
		return w
	}
	w := person(st.Files{"README.md": "one\n"})
	p, _ := w.sent(ada, "--project", "atlas", "--project-title", "Atlas", "--prefix", "projects/atlas/docs")
	w.write(st.Files{"README.md": "two\n"})
	p, _ = w.sent(ada, "--update", p.ID)
	ada.Accept(p)
	require.Equal(t, "two\n", ada.Text("projects/atlas/docs/README.md"))

	const manifest = `{"version":1,"collections":[{"id":"team","path":"PATH"}],
		"assignments":[{"id":"team","collectionId":"team","scope":"shared",REST}]}`
	w = person(st.Files{
		"skill-locations.json":       strings.NewReplacer("PATH", "team/skills", "REST", `"providers":["codex"],"include":["*"]`).Replace(manifest),
		"instruction-locations.json": strings.NewReplacer("PATH", "team/notes", "REST", `"files":[{"source":"A.md","target":"AGENTS.md","providers":["codex"]}]`).Replace(manifest),
		"team/skills/ship/SKILL.md":  skillNamed("ship", "Go."), "team/notes/A.md": "Be brief.\n",
	})
	for _, scope := range []string{"skills", "instructions"} {
		p, _ := w.sent(ada, "--project", scope)
		require.Len(t, p.Files, 2)
		ada.Accept(p)
	}

	w = person(nil).with("ANTEROOM_TOKEN=" + s.AgentToken(st.Contributor, "atlas"))
	w.run(0, "sync")
	w.write(st.Files{"AGENTS.md": "Be very brief.\n"})
	_, stderr := w.run(1, "propose", "-m", "Change")
	require.Contains(t, stderr, "lacks the project or scope instructions")
}

func TestEditsGoToTheSourceThatTheyCameFrom(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{MoreRepositories: []st.Fields{{"id": "wiki", "layout": st.PlainLayout()}}})
	handbook, wiki := s.As(st.Admin), s.As(st.Admin)
	wiki.Repository = wiki.Client.Repository(st.Tenant, "wiki")
	handbook.Land("docs", st.Files{"docs/a.md": "a\n"})
	wiki.Land("docs", st.Files{"docs/b.md": "b\n"})
	wiki.Land("skills", st.Files{"skills/ship/SKILL.md": skillNamed("ship", "Go.")})
	agent := newWorkFolder(t, s, nil)
	forWiki := st.Must(wiki.CreateToken(t.Context(), api.CreateToken{Name: "wiki", Projects: []string{"docs", "skills"}}))(t)
	w := agent.with("ANTEROOM_TOKEN=" + s.AgentToken(st.Contributor, "docs") + "," + forWiki.Bearer)
	w.run(0, "sync", "--repository", "handbook")
	w.run(0, "sync", "--repository", "wiki")

	w.write(st.Files{"docs/b.md": "edited\n"})
	_, stderr := agent.run(1, "propose", "-m", "Change")
	require.Contains(t, stderr, "left out docs/b.md: from another source; send it with --tenant acme --repository wiki and a token")
	p, stderr := w.sent(wiki)
	require.Empty(t, stderr)

	w.write(st.Files{"docs/a.md": "edited\n", ".claude/skills/ship/new.md": "new\n"})
	_, stderr = w.run(2, "propose", "-m", "Change")
	require.Regexp(t, `--repository handbook  \(docs/a.md\)\n.*--repository wiki  \(.claude/skills/ship/new.md and 1 other file\)`, stderr)
	_, stderr = w.run(0, "propose", "--update", p.ID)
	require.Regexp(t, "new.md: of another project; send it with --project skills\n.*docs/a.md: from another source", stderr)
	p, stderr = w.sent(handbook, "--repository", "handbook", "docs")
	require.Contains(t, stderr, "left out docs/b.md")
	require.Len(t, p.Files, 1)
}

func TestADryRunOfAnUneditedFolderSucceeds(t *testing.T) {
	t.Parallel()
	w := newWorkFolder(t, st.Start(t, st.Options{}), nil)
	w.run(0, "sync")
	stdout, stderr := w.run(0, "propose", "--dry-run", "--json")
	require.Regexp(t, `"files": ?\[\]`, stdout)
	require.Contains(t, stderr, "no synced file was edited")
	w.run(1, "propose", "-m", "Nothing")
}
