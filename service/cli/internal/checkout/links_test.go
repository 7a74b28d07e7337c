//go:build linux || darwin

package checkout

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// inBoth has some files of skills in each skill folder.
func inBoth(files accepted) accepted {
	a := accepted{}
	for name, content := range files {
		a[".agents/skills/"+name], a[".claude/skills/"+name] = content, content
	}
	return a
}

func (p place) link(name, to string) {
	must(0, os.MkdirAll(filepath.Dir(p.path(name)), 0o777))
	must(0, os.RemoveAll(p.path(name)))
	must(0, os.Symlink(to, p.path(name)))
}

func (p place) drift(t *testing.T) string {
	return said(must(p.Drift(t.Context(), func(*Source) bool { return true })))
}

func (p place) takesShortcut(t *testing.T, revisions ...accepted) bool {
	_, ok, err := p.start(usual.from(serving(revisions...).source())).shortcut(t.Context())
	return must(ok, err)
}

func TestALinkToWhereSyncPutsTheSameIsSatisfied(t *testing.T) {
	t.Parallel()
	first := inBoth(accepted{"a/SKILL.md": "1", "a/gone.md": "x", "b/SKILL.md": "b"})
	next := inBoth(accepted{"a/SKILL.md": "2", "a/new.md": "y"})
	for name, links := range map[string]map[string]string{
		"the folder":  {".claude/skills": "../.agents/skills"},
		"the reverse": {".agents/skills": "../.claude/skills/"},
		"above":       {".claude": ".agents"},
		"each skill":  {".claude/skills/a": "../../.agents/skills/a", ".claude/skills/b": "../../.agents/skills/b"},
		"in full":     {".claude/skills": "TOP/.agents/skills"},
		"by another":  {".claude": "dotfiles", "dotfiles/skills": "../.agents/skills"},
	} {
		for _, syncedBefore := range []bool{false, true} {
			p := newPlace(t)
			if syncedBefore {
				p.sync(t, first)
			}
			for link, to := range links {
				p.link(link, strings.Replace(to, "TOP", p.dir, 1))
			}
			require.NotContains(t, p.sync(t, first), "blocked", name)
			require.Len(t, p.files(), len(first)/2, name)
			require.True(t, p.takesShortcut(t, first), name)
			require.Empty(t, p.drift(t), name)

			told, request := map[string]bool{}, usual
			request.Changed = func(target string) { told[target] = true }
			out := must(p.Sync(t.Context(), request.from(serving(first, next).source())))
			require.Len(t, out.Steps, 4, name)
			require.Len(t, p.files(), len(next)/2, name)
			for target := range maps.Keys(first) {
				require.True(t, told[target], "%s: %s", name, target)
			}
			for target, content := range next {
				require.Equal(t, content, string(must(os.ReadFile(p.path(target)))), name)
			}
			must(0, os.RemoveAll(p.path(privateFolder)))
			require.Empty(t, p.drift(t), name)
			p.write(".claude/skills/a/SKILL.md", "mine")
			require.Regexp(t, `^edited [^,]+$`, p.drift(t), name)
		}
	}
}

func TestALinkedFileIsSatisfiedOnlyWhileBothAreTheSame(t *testing.T) {
	t.Parallel()
	p, same, apart := newPlace(t), accepted{"AGENTS.md": "1", "CLAUDE.md": "1"}, accepted{"AGENTS.md": "1", "CLAUDE.md": "2"}
	p.link("CLAUDE.md", "AGENTS.md")
	require.Equal(t, "added AGENTS.md", p.sync(t, same))
	require.Equal(t, "blocked CLAUDE.md", p.sync(t, same, apart))
	require.Equal(t, accepted{"AGENTS.md": "1"}, p.files())
}

func TestALinkToAnywhereElseIsRefusedAndAChangedOneNoticed(t *testing.T) {
	t.Parallel()
	a, outside := inBoth(accepted{"a/SKILL.md": "1"}), newPlace(t)
	for _, to := range []string{outside.dir, "../elsewhere", "skills", "../.agents"} {
		p := newPlace(t)
		p.link(".claude/skills", "../.agents/skills")
		p.sync(t, a)
		p.link(".claude/skills", to)
		out := must(p.Sync(t.Context(), usual.from(serving(a).source())))
		require.Equal(t, "blocked .claude/skills/a/SKILL.md", said(out), to)
		require.Equal(t, ".claude/skills", out.Steps[0].Link)
		require.Len(t, p.files(), 1)
		require.Empty(t, outside.files())

		must(0, os.Remove(p.path(".claude/skills")))
		require.Equal(t, "added .claude/skills/a/SKILL.md", p.sync(t, a))
	}
}
