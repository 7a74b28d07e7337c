//go:build linux || darwin

package checkout

import (
	"maps"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
)

func newHome(t *testing.T) place {
	dir := t.TempDir()
	p := place{must(OpenHome(dir)), dir}
	t.Cleanup(func() { p.Close() })
	return p
}

func TestAHomeTakesOnlySkillsAndKeepsItsRecordsOutOfTheWay(t *testing.T) {
	t.Parallel()
	p, skills, next := newHome(t), inBoth(accepted{"a/SKILL.md": "1", "a/b.md": "1"}), inBoth(accepted{"a/SKILL.md": "2", "a/c.md": "2"})
	all := accepted{"docs/a.md": "x", "docs/.gitkeep": "", "AGENTS.md": "y"}
	maps.Copy(all, skills)
	for range 2 {
		require.Equal(t, 2, must(p.Sync(t.Context(), usual.from(serving(all).source()))).Sources[0].NotSkills)
	}
	require.Equal(t, skills, p.files())
	require.True(t, p.takesShortcut(t, all))
	p.sync(t, all, next)
	require.Equal(t, next, p.files())
	require.Len(t, must(os.ReadDir(p.dir)), len(SkillFolders))
	require.FileExists(t, p.path(".agents/.anteroom/anteroom.lock"))

	recalled := api.Install{Snapshot: all.plan().Snapshot, Recalled: []api.RecalledFile{{InstallFile: accepted{"a.md": "x"}.plan().Files[0]}}}
	source, _, err := p.NewSource("acme", "handbook", Choices{}, recalled)
	require.Empty(t, must(source, err).digests)

	checkout := newPlace(t)
	checkout.sync(t, all)
	p.write(".agents/.anteroom/anteroom.lock", string(must(os.ReadFile(checkout.path(LockName)))))
	_, err = p.Lock()
	require.ErrorContains(t, err, "a home takes only skills")
}

func TestAPersonsOwnSkillIsNeverTouched(t *testing.T) {
	t.Parallel()
	p, own := newHome(t), accepted{".claude/skills/a/SKILL.md": "mine", ".claude/skills/a/LICENSE": "same", ".claude/skills/b/SKILL.md": "mine too"}
	for name, content := range own {
		p.write(name, content)
	}
	first := accepted{".claude/skills/a/SKILL.md": "1", ".claude/skills/a/LICENSE": "same", ".claude/skills/a/run.sh": "x"}
	next := accepted{".claude/skills/a/SKILL.md": "1", ".claude/skills/a/LICENSE": "other"}
	require.Equal(t, "blocked .claude/skills/a/SKILL.md", p.sync(t, first))
	require.Equal(t, "blocked .claude/skills/a/SKILL.md", p.sync(t, first, next))
	require.Empty(t, p.sync(t, first, next, accepted{}))
	require.Equal(t, own, p.files())
}
