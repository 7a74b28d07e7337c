package passage_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/internal/testkit/memorytest"
	"anteroom/service/internal/text/passage"
)

func TestMemoryBoundsWhatFollowingNeeds(t *testing.T) {
	memorytest.Run(t, func() {
		for name, c := range map[string]struct {
			lines int
			line  func(side, i int) string
		}{
			"the most lines": {passage.MaxLines - 1, func(side, i int) string { return fmt.Sprintf("%d %06x\r\n", side*(i%2), i) }},
			"few lines":      {4000, func(side, i int) string { return fmt.Sprintf("%d%x\n", side*(i%2), i) }},
			"blank lines":    {passage.MaxLines - 1, func(int, int) string { return "\n" }},
			"one line":       {1, func(int, int) string { return strings.Repeat("a b c d ", 1<<19-1) }},
		} {
			var texts [2][]byte
			for side := range texts {
				texts[side] = fmt.Append(nil, side)
				for i := range c.lines {
					texts[side] = append(texts[side], c.line(side, i)...)
				}
				texts[side] = fmt.Append(texts[side], side)
			}
			// A caller has each text as it is stored, and as it is shown.
			holds := func(size int, fn func()) {
				peak, estimate := int64(2*size)+memorytest.Peak(fn), passage.Memory(int64(size))
				t.Logf("%s: %d KiB of %d", name, peak>>10, estimate>>10)
				assert.LessOrEqual(t, peak, estimate, name)
			}
			holds(len(texts[0])+len(texts[1]), func() {
				old := passage.Read(texts[0])
				passage.Compare(old, passage.Read(texts[1])).Follow(old.Whole(1, old.Len()))
			})
			holds(len(texts[0]), func() {
				text := passage.Read(texts[0])
				text.Selected("absent", 1, text.Len())
				assert.False(t, bytes.Equal(texts[0], passage.Replace(texts[0], 1, 1, "x")))
			})
		}
	})
}
