package proposal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAFileIsJudgedByWhereTheRulesInstallIt(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	executes := func(project string, files st.Files) (codes []string) {
		for _, f := range d.Publish(d.As(st.Contributor), project, files).Files[0].Findings {
			if f.Executes && !f.Existing {
				codes = append(codes, f.Code)
			}
		}
		return codes
	}
	installing := func(mappings string) st.Files {
		return st.Files{layout.RulesFile: "projects: {docs: {install: {" + mappings + "}}}"}
	}
	const mappings = "docs/notes.md: .mcp.json, docs/c/: .claude/, docs/t.txt: .codex/config.toml, docs/r.txt: run.sh"
	server := st.Files{"docs/notes.md": `{"mcpServers": {"db": {"command": "npx"}}}`}
	assert.Empty(t, executes("docs", server))
	assert.Empty(t, executes(api.RulesProject, installing("docs/a.md: guide.md")))
	assert.Equal(t, []string{"client_setting"}, executes(api.RulesProject, installing("docs/a.md: AGENTS.md")))
	assert.Len(t, executes(api.RulesProject, installing(mappings)), 4)

	d.Land(api.RulesProject, installing(mappings))
	assert.Equal(t, []string{"mcp_server"}, executes("docs", server))
	assert.Equal(t, []string{"mcp_server"}, executes("docs", st.Files{"docs/t.txt": "[mcp_servers.db]\ncommand = 'npx'\n"}))
	assert.Equal(t, []string{"permission"}, executes("docs", st.Files{"docs/c/settings.json": `{"permissions": {"allow": ["Bash"]}}`}))
	assert.Equal(t, []string{"script"}, executes("docs", st.Files{"docs/r.txt": "make\n"}))
	assert.Empty(t, executes(api.RulesProject, installing("docs/a.md: guide.md,\n "+mappings)), "the others are as accepted")
	assert.Equal(t, []string{"restriction_removed", "restriction_removed", "restriction_removed"}, executes(api.RulesProject, st.Files{layout.RulesFile: st.Deleted}))
}
