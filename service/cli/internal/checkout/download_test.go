//go:build linux || darwin

package checkout

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSyncsThatAreCutShortFinishTogether(t *testing.T) {
	const allowance = 400
	p, a := newPlace(t), accepted{"large.md": strings.Repeat("longer than one sync has time for\n", 100)}
	for i := range 10 {
		a[fmt.Sprintf(".claude/skills/s/%d", i)] = strings.Repeat(fmt.Sprint(i), 150)
	}
	s := serving(a)
	for range 30 {
		s.allowance = new(allowance)
		_, err := p.Sync(t.Context(), usual.from(s.source()))
		if err == nil {
			require.Equal(t, a, p.files())
			require.NoFileExists(t, p.path(partialName))
			require.NoDirExists(t, p.path(downloads))
			return
		}
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Empty(t, p.files())
	}
	t.Error("they never finished")
}

// A power cut can leave a download empty or wrong, and a commit can bring any.
func TestOnlySoundAndWantedDownloadsAreUsed(t *testing.T) {
	p, s := newPlace(t), serving(accepted{"d/sound.md": "1", "d/empty.md": "2", "d/zeros.md": "3", "d/link.md": "4", "d/mode.md": "5"})
	for name, content := range (accepted{"d/sound.md": "1", "d/empty.md": "", "d/zeros.md": "\x00", "d/mode.md": "5", "d/unwanted.sh": "4", "d/more/x": "x"}) {
		p.write(staged(name), content)
	}
	must(0, os.Symlink("unwanted.sh", p.path(staged("d/link.md"))))
	must(0, os.Chmod(p.path(staged("d/mode.md")), 0o755))
	must(p.Sync(t.Context(), usual.from(s.source())))
	require.Equal(t, s.revisions[0], p.files())
	require.Len(t, must(os.ReadDir(p.path("d"))), 5)
	require.EqualValues(t, 4, s.fetched.Load())
	require.Empty(t, p.sync(t, s.revisions...))
}

func TestNoDownloadIsVouchedForUntilItIsFlushed(t *testing.T) {
	p, s := newPlace(t), serving(accepted{"a.md": "1", "b.md": "2"})
	ctx, cancel := context.WithCancel(t.Context())
	r := usual
	r.Progress = func(int, int) { cancel() }
	_, err := p.Sync(ctx, r.from(s.source()))
	require.ErrorIs(t, err, context.Canceled)
	require.FileExists(t, p.path(staged("a.md")))
	for _, file := range p.readIndex().files {
		require.Zero(t, file.version, file.name)
	}
}
