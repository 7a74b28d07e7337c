//go:build unix

package checkout

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHookTakesNoFileOnTheLocksWordAlone(t *testing.T) {
	t.Parallel()
	hook, served := flags{Request: Request{Unasked: true}}, accepted{"a.md": "accepted"}
	mine := pdf1.and(accepted{"a.md": "mine", ".env": "mine", "src/main.go": "mine"})
	claimed, _, err := NewSource("acme", "handbook", Choices{}, accepted{}.plan())
	claimed = must(claimed, err)
	claimed.Revision, claimed.digests = served.plan().Revision, digestsOf(mine.plan().Files)
	text := func(sources ...*Source) string { return string((&Lock{Sources: sources}).encode()) }
	other, honest := *claimed, served.lock()
	other.Repository, other.digests = "other", digestsOf(pdf1.plan().Files)

	for name, lock := range map[string]string{
		"untrue": text(claimed),
		"a source that one side removed": strings.Join([]string{
			"<<<<<<<\n", text(honest, &other), "|||||||\n", text(honest, &other), "=======\n", text(honest), ">>>>>>>\n",
		}, ""),
	} {
		p := newPlace(t)
		for name, content := range mine.and(accepted{LockName: lock}) {
			p.write(name, content)
		}
		for range 2 {
			require.Contains(t, said(must(p.Sync(t.Context(), hook.from(serving(served).source())))), "blocked .claude/skills/pdf/a", name)
			require.Equal(t, mine, p.files(), name)
		}
		// A merge can leave such a lock too, and so a person's sync goes by it.
		require.Contains(t, p.sync(t, served), "removed .claude/skills/pdf/a", name)
	}

	synced := newPlace(t)
	synced.sync(t, pdf1)
	clone := synced.committed(t)
	must(clone.Sync(t.Context(), hook.from(serving(pdf1, pdf2).source())))
	require.Equal(t, pdf2, clone.files())
}

func TestAHookChecksAStateFromElsewhere(t *testing.T) {
	t.Parallel()
	synced, first, mine := newPlace(t), pdf1.and(accepted{"a.md": "same"}), accepted{"mine.md": "same"}
	synced.sync(t, first)
	p := synced.committed(t)
	p.write("mine.md", mine["mine.md"])
	p.write(stateName, strings.Replace(string(must(synced.Read(stateName))), `"target":"a.md"`, `"target":"mine.md"`, 1))
	for range 2 {
		out := must(p.Sync(t.Context(), flags{Request: Request{Unasked: true}}.from(serving(first, pdf2).source())))
		require.Contains(t, said(out), "blocked mine.md")
		require.Equal(t, pdf2.and(mine), p.files())
	}
}
