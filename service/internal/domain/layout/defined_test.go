package layout_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
)

func TestMappedFilesGoToTheirTargets(t *testing.T) {
	to := func(source string, targets ...string) layout.Mapping {
		return layout.Mapping{Source: source, Targets: targets}
	}
	l := layout.Plain("main", map[string][]string{"web": {"./"}}).With([]layout.Definition{{ID: "web", Install: []layout.Mapping{
		to("web/A.md", "AGENTS.md", "CLAUDE.md"), to("web/rules", ".cursor/rules"), to("web/", ""),
		to("web/mcp.json", ".mcp.json"), to("kit/", ".claude/skills/"), to("skills/s/run.sh", "bin/run"),
	}}})
	installs, skipped := l.Installs("web", []string{
		".anteroom/rules.yaml", "AGENTS.md", "kit/k/SKILL.md", "own.md", "skills/s/SKILL.md", "skills/s/run.sh",
		"web/.anteroom/x.md", "web/.envrc", "web/A.md", "web/b.md", "web/mcp.json", "web/rules/a.mdc",
	})
	got := map[string]string{}
	for _, install := range installs {
		got[install.Target] = install.Kind + " " + install.Path
	}
	assert.Equal(t, map[string]string{
		"AGENTS.md": "mapped web/A.md", "CLAUDE.md": "mapped web/A.md", "b.md": "mapped web/b.md", ".mcp.json": "mapped web/mcp.json",
		".cursor/rules/a.mdc": "mapped web/rules/a.mdc", ".claude/skills/k/SKILL.md": "skill kit/k/SKILL.md", "own.md": "document own.md",
		".claude/skills/s/SKILL.md": "skill skills/s/SKILL.md", ".agents/skills/s/SKILL.md": "skill skills/s/SKILL.md",
		".claude/skills/s/run.sh": "skill skills/s/run.sh", ".agents/skills/s/run.sh": "skill skills/s/run.sh", "bin/run": "mapped skills/s/run.sh",
	}, got)
	var left []string
	for _, skip := range skipped {
		left = append(left, skip.Path)
	}
	assert.Equal(t, []string{"web/.anteroom/x.md", "web/.envrc", "AGENTS.md"}, left)
	assert.Equal(t, []string{"AGENTS.md", "CLAUDE.md"}, l.TargetsOf("web/A.md"))
	assert.Empty(t, l.TargetsOf("web2/A.md"))
}

func TestAnyDefinitionsStayWithinTheTenantsFile(t *testing.T) {
	places := []string{"", "a", "a/", "a/b", "a/b/", "A/b/", "c/", "c/x.md", "d/", ".claude/skills/"}
	files := []string{".Anteroom/x.md", ".anteroom/rules.yaml", "a/b/SKILL.md", "a/b/x.md", "a/x.md", "c/b/SKILL.md", "c/x.md", "d", "x.md"}
	random := rand.New(rand.NewPCG(1, 2))
	some := func() (paths []string) {
		for range 1 + random.IntN(3) {
			paths = append(paths, places[random.IntN(len(places))])
		}
		return paths
	}
	for range 3000 {
		base, d := layout.Plain("main", map[string][]string{"p": some(), "q": some()}), layout.Definition{ID: "p", Paths: some()}
		for _, source := range some() {
			d.Install = append(d.Install, layout.Mapping{Source: source, Targets: some()})
		}
		l := base.With([]layout.Definition{d})
		require.Equal(t, base.All(), l.All())
		require.Equal(t, base.Projects(), l.With(nil).Projects())
		installs, skipped := l.Installs("p", files)
		var taken []string
		for _, install := range installs {
			target := layout.Fold(install.Target)
			require.False(t, pathset.IsOwn(target) || slices.Contains(taken, target), "%v: %v", d, install)
			if taken = append(taken, target); install.Kind == layout.Mapped && !slices.Contains(l.TargetsOf(install.Path), install.Target) {
				require.Fail(t, "findings would miss a target", "%v: %v", d, install)
			}
		}
		for _, file := range files {
			readable := l.Readable([]string{"p"}).Contains(file)
			require.False(t, readable && (pathset.IsOwn(file) || !base.Readable([]string{"p", "q"}).Contains(file)), "%v reads %s", d, file)
			named := slices.ContainsFunc(installs, func(i layout.Install) bool { return i.Path == file }) ||
				slices.ContainsFunc(skipped, func(s layout.Skipped) bool { return pathset.Set{s.Path, s.Path + "/"}.Contains(file) })
			require.Equal(t, readable, named, "%v: %s is installed or reported", d, file)
		}
	}
}
