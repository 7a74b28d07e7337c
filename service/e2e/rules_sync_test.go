package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/client"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestSyncAndProposeFollowTheRulesTargets(t *testing.T) {
	t.Parallel()
	const rulesFile = ".anteroom/rules.yaml"
	s := st.Start(t, st.Options{})
	admin := s.As(st.Admin)
	admin.Land("docs", st.Files{"docs/A.md": "a\n", "docs/rules/a.mdc": "rule\n", "docs/mcp.json": "{}\n"})
	admin.Land("skills", st.Files{"skills/rules.md": "in the way\n"})
	w := newWorkFolder(t, s, nil)
	w.run(0, "sync")
	proposed := func(w *workFolder, args ...string) api.Proposal {
		w.run(0, append([]string{"propose", "-m", "Change"}, args...)...)
		return st.Must(admin.Proposals(t.Context(), client.ProposalFilter{State: api.Published}, api.Page{}))(t).Proposals[0]
	}

	w.write(st.Files{rulesFile: `projects:
  docs:
    install: {docs/A.md: [AGENTS.md, CLAUDE.md], docs/rules/: .cursor/rules/, docs/mcp.json: .mcp.json}
  skills:
    install: {skills/rules.md: .cursor/rules}
`})
	_, stderr := w.run(1, "propose", "-m", "Rules", rulesFile)
	require.Contains(t, stderr, "only a person")
	person := w.with("ANTEROOM_TOKEN="+s.Token(st.Contributor), "ANTEROOM_TOKEN_FILE=")
	admin.Accept(proposed(person, rulesFile))
	_, stderr = w.run(0, "sync", "--project", "docs", "--project", "skills")
	require.Contains(t, stderr, "skills/rules.md")
	require.Equal(t, st.Files{"AGENTS.md": "a\n", "CLAUDE.md": "a\n", ".cursor/rules/a.mdc": "rule\n", ".mcp.json": "{}\n"}, w.files())

	w.write(st.Files{"AGENTS.md": "edited\n", ".cursor/rules/b.mdc": "new\n"})
	p := proposed(w, "AGENTS.md", ".cursor/rules/b.mdc")
	w.write(st.Files{".cursor/rules/b.mdc": "newer\n"})
	w.run(0, "propose", "--update", p.ID)
	admin.Accept(st.Must(admin.Proposal(t.Context(), p.ID))(t))
	require.Equal(t, []string{"edited\n", "newer\n"}, []string{admin.Text("docs/A.md"), admin.Text("docs/rules/b.mdc")})
	w.run(0, "sync")

	w.write(st.Files{rulesFile: st.Deleted})
	admin.Accept(proposed(person, "--project", api.RulesProject, "--delete"))
	w.run(0, "sync")
	require.Equal(t, st.Files{
		"docs/A.md": "edited\n", "docs/rules/a.mdc": "rule\n", "docs/rules/b.mdc": "newer\n", "docs/mcp.json": "{}\n", "skills/rules.md": "in the way\n",
	}, w.files())
}
