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
				fmt.Fprintf(&full, "\x1b[38;2;%d;%d;1;48;2;1;2;3mx", i%256, i/256)
			}
			output := []byte(full.String() + "\x1b[?1049h" + full.String())
			peak := memorytest.Peak(func() {
				e := &emulator{reply: func([]byte) {}}
				defer e.close()
				e.feed(output, size, false)
				last, next := e.screen(), e.screen()
				runtime.GC()
				runtime.KeepAlive([]any{last, next})
			})
			t.Logf("%v: %d KiB", size, peak>>10)
			assert.LessOrEqual(t, peak+2*maxBacklog, Memory(size))
		}
	})
}
