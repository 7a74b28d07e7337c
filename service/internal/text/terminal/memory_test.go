package terminal

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/memorytest"
)

func TestMemoryHoldsTwoScreensOfManyColours(t *testing.T) {
	memorytest.Run(t, func() {
		for _, size := range []api.TerminalSize{{Cols: 80, Rows: 24}, {Cols: api.MaxTerminalCols, Rows: api.MaxTerminalRows}} {
			var full strings.Builder
			for i := range size.Cols*size.Rows - 1 {
				fmt.Fprintf(&full, "\x1b[38;2;%d;%d;1;48;2;1;2;3mx%s", i%256, i/256, strings.Repeat("\u0301", maxCellBytes/2))
			}
			output := []byte("\x1bc" + full.String() + "\x1b[?1049h\x1b[H" + full.String())
			peak := memorytest.Peak(func() {
				term := New(size, 0)
				term.Show(output)
				last := term.Screen()
				term.Show(output)
				next := term.Screen()
				_, recent := term.Text()
				runtime.GC()
				runtime.KeepAlive([]any{term, last, next, recent})
			})
			t.Logf("%v: %d KiB", size, peak>>10)
			assert.LessOrEqual(t, peak, Memory(size))
		}
	})
}
