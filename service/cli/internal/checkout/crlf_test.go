//go:build linux || darwin

package checkout

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestANoteGivesEachTextItsEndsBack(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringMatching(`(a?\r?\n){0,6}b?`), 1, 6).Draw(t, "texts")
		var ends []string
		for _, text := range texts {
			ends = append(ends, endsOf([]byte(text)))
		}
		note := noteOf(ends)
		require.True(t, note == "" || validNote.MatchString(note), note)
		for i, ends := range endsIn(note, len(texts)) {
			require.Equal(t, texts[i], string(withEnds([]byte(toLF(texts[i])), ends)))
			require.Equal(t, texts[i], string(withEnds([]byte(toCRLF(texts[i])), ends)))
		}
	})
	require.Empty(t, endsOf([]byte(strings.Repeat("a\nb\r\n", maxEndsBytes))))
	require.Equal(t, "a\r\n", string(withEnds([]byte("a\n"), "0-99999999999999999999")))
}

func TestTheLockVouchesForFilesWhoseCRsGitTookOut(t *testing.T) {
	t.Parallel()
	var revisions []accepted
	for i := range 3 {
		a := inBoth(accepted{"s/SKILL.md": fmt.Sprintln(i), "s/run.bat": "a\r\nb\r\n", "s/mixed.md": fmt.Sprintf("a\r\n%d\nc\r\n", i/2)})
		a["mixed.md"] = fmt.Sprintf("a\n%d\r\n", i/2)
		revisions = append(revisions, a)
	}
	for _, convert := range []func(string) string{toLF, toCRLF} {
		p := newPlace(t)
		p.sync(t, revisions[0])
		// Each lock after the first is written by a clone that has seen only converted files.
		for n := 1; n < len(revisions); n++ {
			p = p.clone(t, convert)
			require.Empty(t, p.drift(t))
			require.Empty(t, p.sync(t, revisions[:n]...))
			require.True(t, p.takesShortcut(t, revisions[:n]...))
			require.NotContains(t, p.sync(t, revisions[:n+1]...), "blocked")
		}
		require.Equal(t, revisions[2]["mixed.md"], p.files()["mixed.md"])
		p = p.clone(t, convert)
		must(0, os.WriteFile(p.path(".agents/skills/s/mixed.md"), []byte("a\nx\nc\n"), 0o666))
		require.Equal(t, "blocked .agents/skills/s/mixed.md", p.drift(t))
	}
}
