package lookup_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/lookup"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func imported(t *testing.T, o st.Options, files st.Files) *domaintest.Domain {
	o.Remote = gittest.NewServer(t)
	o.Remote.Commit(gittest.Main, "Import", files)
	return domaintest.New(t, o)
}

func agent(t *testing.T, d *domaintest.Domain, operations []string, projects ...string) *registry.Handle {
	token := st.Must(d.Authority.Agent(identity.Grant{
		Subject: st.Contributor, Tenant: st.Tenant, Repository: st.Repository, Projects: projects, Operations: operations, TTL: identity.MaxTTL,
	}))(t)
	return st.Must(d.Registry.Opener().Open(t.Context(), &token.Caller, st.Tenant, st.Repository))(t)
}

// expect takes the paths that each given one means, with "=" for itself.
func expect(t *testing.T, h *registry.Handle, q lookup.Query, want map[string]string) {
	t.Helper()
	for given, paths := range want {
		q.Paths = []string{given}
		found := st.Must(lookup.Find(h, q))(t)
		assert.Equal(t, strings.ReplaceAll(paths, "=", given), strings.Join(found.Matches[0].Paths, " "), given)
	}
}

func TestThePathsOfAPlainRepository(t *testing.T) {
	t.Parallel()
	d := imported(t, st.Options{Repository: st.Fields{"layout": st.Fields{"projects": st.Fields{"docs": []string{"."}}}}}, st.Files{
		layout.RulesFile: "projects:\n  web:\n    paths: [web/, README.md]\n    install:\n      web/AGENTS.md: [AGENTS.md]\n      web/rules/: .cursor/rules/\n" +
			"      web/agents/: .claude/agents/\n  api:\n    paths: [api/]\n",
		"README.md": "a", "web/README.md": "a", "web/a.md": "a", "web/AGENTS.md": "a", "web/rules/r.md": "a", "web/agents/critic.md": "a",
		"web/kit/pdf/SKILL.md": "a", "web/kit/pdf/forms.md": "a", "web/kit/ship/SKILL.md": "a", "api/ship/SKILL.md": "a",
		".claude/skills/pdf/forms.md": "a real file",
	})
	expect(t, agent(t, d, nil, "web"), lookup.Query{}, map[string]string{
		"web/a.md": "=", "./web/a.md": "web/a.md", `web\a.md`: "web/a.md", "/web/a.md": "web/a.md", `C:\app\web\a.md`: "web/a.md", "file:///app/web/a.md": "web/a.md",
		"web/new/b.md": "=", "/app/web/new/b.md": "web/new/b.md", "/app/README.md": "README.md", "/app/web/README.md": "README.md web/README.md",
		"AGENTS.md": "web/AGENTS.md", "/app/AGENTS.md": "web/AGENTS.md", ".cursor/rules/new.md": "web/rules/new.md",
		".claude/skills/pdf/SKILL.md": "web/kit/pdf/SKILL.md", "~/.codex/skills/pdf/forms.md": "web/kit/pdf/forms.md",
		".claude/skills/pdf/forms.md":       "web/kit/pdf/forms.md", // the real one is hidden from this token
		"/app/.agents/skills/pdf/README.md": "web/kit/pdf/README.md", ".claude/skills/new/SKILL.md": "web/kit/new/SKILL.md",
		".claude/skills/ship/SKILL.md": "web/kit/ship/SKILL.md", "plugins/web/skills/pdf/a/new.md": "web/kit/pdf/a/new.md",
		"/h/.claude/plugins/cache/acme-handbook-web/web/1f/skills/pdf/README.md": "web/kit/pdf/README.md",
		"${CLAUDE_PLUGIN_ROOT}/agents/critic.md":                                 "web/agents/critic.md",
		"/h/.claude/plugins/cache/other/p/1f/skills/else/README.md":              "=",
		".claude/settings.json":                                                  "=", "/etc/passwd": "=", "web/../README.md": "=", "/app/api/ship/SKILL.md": "=", "": "=", "web/": "=",
	})
	both, ship := agent(t, d, nil, "web", "api"), ".claude/skills/ship/SKILL.md"
	expect(t, both, lookup.Query{}, map[string]string{
		ship: "api/ship/SKILL.md web/kit/ship/SKILL.md", ".claude/skills/pdf/new.md": "web/kit/pdf/new.md", ".claude/skills/new/SKILL.md": "api/new/SKILL.md web/kit/new/SKILL.md",
		"/h/.codex/plugins/cache/acme-handbook-api/api/local/skills/ship/SKILL.md": "api/ship/SKILL.md",
	})
	expect(t, both, lookup.Query{Project: "api"}, map[string]string{ship: "api/ship/SKILL.md"})
	expect(t, both, lookup.Query{Proposed: []string{"api/new/SKILL.md"}}, map[string]string{".claude/skills/new/SKILL.md": "api/new/SKILL.md"})
	expect(t, agent(t, d, nil, "docs"), lookup.Query{}, map[string]string{
		".claude/skills/pdf/forms.md": "=", ".claude/skills/pdf/new.md": "web/kit/pdf/new.md", "/etc/passwd": "=", "/home/ada/app/web/b.md": "web/b.md",
	})
	expect(t, agent(t, d, []string{"propose"}, "web"), lookup.Query{}, map[string]string{ship: "=", "./web/b.md": "web/b.md", "/app/web/a.md": "="})
}

func TestThePathsOfASharedRepository(t *testing.T) {
	t.Parallel()
	d := imported(t, st.Options{Shared: true}, st.Files{
		layout.SharedConfigPath: `{}`, "projects.json": `{"version":1,"projects":[{"id":"web"},{"id":"api"}]}`,
		"skill-locations.json": `{"version":1,"collections":[{"id":"all","path":"kits"}],"assignments":[{"id":"a","collectionId":"all","scope":"shared","providers":["codex"]}]}`,
		"kits/pdf/SKILL.md":    "a", "projects/web/docs/a.md": "a", "projects/web/docs/b.md": "a", "projects/api/docs/a.md": "a",
	})
	expect(t, agent(t, d, nil, "web"), lookup.Query{}, map[string]string{
		"docs/a.md": "projects/web/docs/a.md", "/app/docs/new/c.md": "projects/web/docs/new/c.md", ".agents/skills/pdf/new.md": "kits/pdf/new.md",
	})
	expect(t, agent(t, d, nil, "web", "api"), lookup.Query{}, map[string]string{
		"docs/a.md": "projects/api/docs/a.md projects/web/docs/a.md", "docs/b.md": "projects/web/docs/b.md", ".claude/skills/pdf/SKILL.md": "kits/pdf/SKILL.md",
	})
}
