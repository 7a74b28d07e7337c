package merge

import (
	"bytes"
	"fmt"
	"testing"

	"anteroom/service/internal/testkit/memorytest"
)

func BenchmarkMemory(b *testing.B) {
	alternating := func(side, i int) string {
		if i%2 == 0 {
			return fmt.Sprintf("%x\n", i)
		}
		return fmt.Sprintf("%c%x\n", 'x'+side, i)
	}
	for _, c := range []struct {
		name  string
		lines int
		line  func(side, i int) string
	}{
		{"blank lines", 4<<20 - 4, func(int, int) string { return "\n" }},
		{"short lines", maxLines - 2, func(side, i int) string { return fmt.Sprintf("%d\n", i*i>>side%7) }},
		{"distinct lines", 1 << 20, func(_, i int) string { return fmt.Sprintf("%c%c%c\n", 20+i%107, 20+i/107%107, 20+i/107/107) }},
		{"every other line", maxLines - 2, alternating},
		{"every other line of few", 4000, alternating},
		{"one line", 4<<20 - 4, func(int, int) string { return "a" }},
	} {
		var texts [3][]byte
		var size int64
		for side := range texts {
			var text bytes.Buffer
			fmt.Fprint(&text, side)
			for i := range c.lines {
				text.WriteString(c.line(side, i))
			}
			fmt.Fprint(&text, side)
			texts[side], size = text.Bytes(), size+int64(text.Len())
		}
		b.Run(c.name, func(b *testing.B) {
			memorytest.Report(b, size, Memory(size), func() {
				_, _ = Lines(texts[0], texts[1], texts[2])
				Stat(texts[0], texts[1])
				Similarity(texts[0], texts[1])
			})
		})
		b.Run(c.name+", marked", func(b *testing.B) {
			memorytest.Report(b, size, MarkedMemory(size), func() { _, _ = Marked(texts[0], texts[1], texts[2], "proposed", "accepted") })
		})
	}
}
