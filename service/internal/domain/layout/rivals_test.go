package layout_test

import (
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/internal/domain/layout"
)

func TestAMappedSkillWinsOverAnOlderOneAndTheOldestAmongEquals(t *testing.T) {
	t.Parallel()
	l := layout.Plain("main", map[string][]string{"p": {"./"}}).With([]layout.Definition{{ID: "p", Install: []layout.Mapping{
		{Source: "a/", Targets: []string{".claude/skills/"}}, {Source: "b/", Targets: []string{".claude/skills/"}},
	}}})
	since := func(skill string) uint64 {
		return map[string]uint64{"a": 5, "b": 4, "c": 3, "d": 1, "e": 2}[path.Dir(skill)]
	}
	installs, skipped := l.InstallsSince(since, "p", []string{"a/x/SKILL.md", "b/x/SKILL.md", "c/x/SKILL.md", "d/x/SKILL.md", "e/x/SKILL.md"})
	got := map[string]string{}
	for _, install := range installs {
		got[install.Target] += install.Path
	}
	require.Equal(t, map[string]string{".claude/skills/x/SKILL.md": "b/x/SKILL.md", ".agents/skills/x/SKILL.md": "d/x/SKILL.md"}, got)
	require.Equal(t, layout.Skipped{Path: "a/x", Reason: `".claude/skills/x" is taken by "b/x"`, Skill: "a/x"}, skipped[0])
}
