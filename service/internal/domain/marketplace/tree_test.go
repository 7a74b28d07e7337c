package marketplace_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/marketplace"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAPlainProjectBecomesAMarketplace(t *testing.T) {
	t.Parallel()
	s := newSite(t, "docs/", "skills/", "plugins/")
	empty := s.clone()
	require.Empty(t, empty.accepted())
	empty.fsck(t)

	s.accept(st.Files{
		layout.RulesFile: `projects: {docs: {install: {docs/team/: .claude/agents/, docs/AGENTS.md: AGENTS.md, skills/z/deploy/ship.md: .claude/commands/ship.md,
  plugins/docs/commands/: .claude/commands/more/, docs/settings.json: .claude/settings.json}}}`,
		"docs/guide.md": "guide", "docs/AGENTS.md": "agents", "docs/team/critic.md": "critic", "docs/settings.json": "{}", "docs/.gitkeep": "",
		"skills/z/deploy/SKILL.md": "first", "skills/z/deploy/run": "100755|run", "skills/z/deploy/ship.md": "ship",
		"plugins/docs/commands/go.md": "go", "other/plan.md": "not for docs", "other/theirs/SKILL.md": "not for docs",
	}, st.Files{"skills/a/deploy/SKILL.md": "newcomer"})
	c := s.clone()
	require.Equal(t, st.Files{
		"docs/guide.md": "guide", "docs/AGENTS.md": "agents", "docs/team/critic.md": "critic", "docs/settings.json": "{}",
		"plugins/docs/skills/deploy/SKILL.md": "first", "plugins/docs/skills/deploy/run": "100755|run", "plugins/docs/skills/deploy/ship.md": "ship",
		"plugins/docs/agents/critic.md": "critic", "plugins/docs/commands/ship.md": "ship", "plugins/docs/commands/more/go.md": "go",
	}, c.accepted())
	require.Regexp(t, `^.*\n\n("skills/a/deploy": .* is taken by "skills/z/deploy"\n)+$`, c.trees[0][marketplace.LeftOutFile])
	const about = `"description": "The accepted skills, subagents and commands of docs"`
	require.JSONEq(t, `{"name": "acme-handbook-docs", "owner": {"name": "acme"}, `+about+`, "plugins": [{"name": "docs", "source": "./plugins/docs", `+about+`}]}`, c.trees[0][catalogFile])
	require.JSONEq(t, `{"name": "docs", "author": {"name": "acme"}, `+about+`}`, c.trees[0][manifestFile])
	require.False(t, c.mentions("other") || c.mentions("not for docs") || c.mentions("secret"))
	c.fsck(t)

	require.Equal(t, c.head(), copyOf(t, s.As(st.Admin), "docs").head())
	p := st.Must(library.Projects(s.Agent(st.Reader), api.Page{}))(t).Projects[0]
	require.Equal(t, []string{s.Config.PublicURL() + "/git/acme/handbook/docs.git", "acme-handbook-docs"}, []string{p.GitURL, p.Marketplace})
}

func TestOnlyWhoMayReadAProjectOpensIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, "docs/")
	s.accept(st.Files{"docs/a.md": "a", "other/b.md": "b"})
	for _, project := range []string{"other", "none", "", api.RulesProject} {
		_, err := marketplace.Open(t.Context(), s.Agent(st.Reader, api.OperationRead), project)
		require.Equal(t, projection.Absent(), err, project)
	}
	_, err := marketplace.Open(t.Context(), s.As(st.Admin), api.RulesProject)
	require.Equal(t, projection.Absent(), err)
	_, err = marketplace.Open(t.Context(), s.Agent(st.Contributor, api.OperationPropose), "docs")
	require.Equal(t, projection.Forbidden, projection.CodeOf(err))
}

func TestNothingElseBecomesPartOfThePlugin(t *testing.T) {
	t.Parallel()
	kept := st.Files{"plugins/README.md": "1", "plugins/another/hooks/hooks.json": "2", "docs/plugin.json": "3", "a~b.md": "4", "Notes.md": "5"}
	const bad = "unwanted"
	files := st.Files{"skills/x/SKILL.md": "x", "skills/x/.gitignore": "y", "old.md": "100664|old", "link.md": "120000|Notes.md", "module": "160000|", "odd.txt": aTree, "skills/x/link": "120000|/etc"}
	refused := []string{
		"plugins/docs/hooks/hooks.json", "plugins/docs/.mcp.json", "plugins/docs/commands/x.md", "plugins/docs/skills/x/extra.md", "plugins/docs/bin/git",
		"PLUGINS/Docs/agents/x.md", "plugins./docs /settings.json", "plugins/docs::$INDEX_ALLOCATION/agents/y.md", "plu\u200cgins/docſ/commands/z.md", "plugins/DOCS~1/agents/x.md",
		catalogFile, manifestFile, ".Claude-Plugin/README.md", ".codex-plugin/plugin.json", ".agents/plugins/marketplace.json", "CLAUDE~1/x.md", "Marketplace.json",
		"skills/x/.claude-plugin/plugin.json", "skills/x/.gitattributes", "skills/x/GITATT~1", "skills/x/gi7eb~10", "skills/x/.git\u200dattributes.",
		".gitattributes", "docs/.GitAttributes", ".lfsconfig", ".gitmodules", "docs/.git/config", "docs/GIT~1/config", "docs/../x.md", `docs/a\b.md`,
		"aux.md", "docs/Why?.md", "etc./a.md", "skills/x/nul.py", "skills/con/SKILL.md", "skills/x/examples/y/SKILL.md",
		".mcp.json", ".claude/settings.json", ".github/workflows/x.yml", "SKILL.md", "docs/skill.md", "notes.md", strings.ToLower(marketplace.LeftOutFile) + "/x.md",
	}
	for _, name := range refused {
		files[name] = bad
	}
	maps.Copy(files, kept)
	s := newSite(t, "./")
	s.accept(files)
	c := s.clone()
	maps.Copy(kept, st.Files{"plugins/docs/skills/x/SKILL.md": "x", "plugins/docs/skills/x/.gitignore": "y", "old.md": "old"})
	require.Equal(t, kept, c.accepted())
	require.False(t, c.mentions(bad))
	said := ""
	for _, o := range st.Must(marketplace.LeftOut(s.As(st.Reader), "docs"))(t).First {
		said += fmt.Sprintf("%q: %s\n", o.Path, o.Reason)
	}
	require.Contains(t, c.trees[0][marketplace.LeftOutFile], said)
	for _, name := range append(refused, "link.md", "module", "odd.txt", "skills/x/link") {
		require.Contains(t, said, fmt.Sprintf("%q: ", name))
	}
	c.fsck(t)

	for _, name := range []string{"Plugins", "plugins/docs"} {
		s := newSite(t, "./")
		s.accept(st.Files{name: bad, "x/SKILL.md": "x"})
		require.Equal(t, st.Files{"plugins/docs/skills/x/SKILL.md": "x"}, s.clone().accepted())
		require.Equal(t, name, st.Must(marketplace.LeftOutAt(s.As(st.Reader), name))(t).First[0].Path)
		require.Zero(t, st.Must(marketplace.LeftOutAt(s.As(st.Reader), "x"))(t).Total)
	}
}

func TestASharedProjectGetsWhatIsAssignedToIt(t *testing.T) {
	t.Parallel()
	s := site{domaintest.New(t, st.Options{Shared: true}), t}
	locations := func(more string) string {
		return `{"version":1,"collections":[{"id":"all","path":"kits"},{"id":"some","path":"some"},{"id":"idle","path":"idle"}],"assignments":[
			{"id":"a","collectionId":"all","scope":"shared","providers":["codex"],"exclude":["draft"]}` + more + `]}`
	}
	const (
		catalog = `{"version":1,"projects":[{"id":"docs"},{"id":"web"}]}`
		some    = `,{"id":"b","collectionId":"some","scope":"project","projectIds":["docs"],"providers":["claude-code"]}`
	)
	s.accept(st.Files{
		layout.SharedConfigPath: `{}`, "projects.json": catalog, "skill-locations.json": locations(some),
		"instruction-locations.json": `{"version":1,"collections":[{"id":"team","path":"rules"}],"assignments":[{"id":"a","collectionId":"team","scope":"shared","files":[
			{"source":"team.md","target":"AGENTS.md","providers":["codex"]}]}]}`,
		"rules/team.md": "team", "kits/good/SKILL.md": "good", "kits/draft/SKILL.md": "not for docs", "kits/both/SKILL.md": "for Codex", "some/both/SKILL.md": "assigned by name",
		"idle/x/SKILL.md": "not for docs", "projects/docs/docs/a.md": "a", "projects/web/docs/b.md": "not for docs",
	})
	first := s.clone()
	require.Equal(t, st.Files{
		"projects/docs/docs/a.md": "a", "rules/team.md": "team", "plugins/docs/skills/good/SKILL.md": "good", "plugins/docs/skills/both/SKILL.md": "assigned by name",
	}, first.accepted())
	require.Contains(t, first.trees[0][marketplace.LeftOutFile], `"kits/both": the plugin's skill "both" is "some/both"`)
	require.False(t, first.mentions("not for docs") || first.mentions("web"))

	s.accept(st.Files{"projects.json": strings.Replace(catalog, `{"id":"web"}`, `{"id":"app"}`, 1)})
	require.Equal(t, first.head(), s.clone().head())

	s.accept(st.Files{"skill-locations.json": locations("")})
	narrowed := s.clone()
	require.Equal(t, "for Codex", narrowed.trees[0]["plugins/docs/skills/both/SKILL.md"])
	require.False(t, narrowed.mentions("assigned by name"))

	s.accept(st.Files{"projects.json": `{"version":1,"projects":[]}`, "projects/docs/docs/a.md": "again"}, st.Files{"projects.json": catalog})
	require.Len(t, s.clone().commits, 1)
}
