package merge

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// maxLines is how many lines of one side are compared one by one.
const maxLines = 400_000

// Memory bounds what DiffLines, Lines, Stat or Similarity needs for texts of that many
// bytes together, the texts included.
func Memory(size int64) int64 { return 16<<10 + 3*size + min(40*size, 32<<20) }

// DiffLines is Diff for the lines of two texts, in a fraction of the memory. If more than
// 400,000 lines lie between the first difference and the last, they are one edit.
func DiffLines(before, after []byte) []Edit {
	if max(countLines(before), countLines(after)) <= maxLines {
		return diffAllLines(before, after)
	}
	skipped, before, after := trimCommonLines(before, after)
	edits := []Edit{{Span{0, countLines(before)}, Span{0, countLines(after)}}}
	if max(edits[0].Before.End, edits[0].After.End) <= maxLines {
		edits = diffAllLines(before, after)
	}
	for i, e := range edits {
		edits[i] = Edit{Span{e.Before.Start + skipped, e.Before.End + skipped}, Span{e.After.Start + skipped, e.After.End + skipped}}
	}
	return edits
}

func diffAllLines(before, after []byte) []Edit {
	n, m := countLines(before), countLines(after)
	starts := make([]int32, 0, n+m+2)
	for _, text := range [][]byte{before, after} {
		starts = append(starts, 0)
		for line := range bytes.Lines(text) {
			starts = append(starts, starts[len(starts)-1]+int32(len(line)))
		}
	}
	line := func(i int) []byte {
		if i < n {
			return before[starts[i]:starts[i+1]]
		}
		return after[starts[i+1]:starts[i+2]]
	}
	return diff(number(n+m, func(i int) uint64 { return maphash.Bytes(seed, line(i)) }, func(i, j int) bool { return bytes.Equal(line(i), line(j)) }), n)
}

// The seed is random, so nobody can choose tokens that collide. No result depends on it.
var seed = maphash.MakeSeed()

// number gives each of n tokens the index of the first one that equals it. A map of
// the tokens would take five times the memory.
func number(n int, hash func(int) uint64, equal func(int, int) bool) []int32 {
	numbers := make([]int32, n)
	table := make([]int32, 1<<bits.Len(uint(n+n/2))) // an index plus one, or 0
	mask := uint64(len(table) - 1)
	for i := range n {
		slot := hash(i) & mask
		for table[slot] != 0 && !equal(int(table[slot]-1), i) {
			slot = (slot + 1) & mask
		}
		if table[slot] == 0 {
			table[slot] = int32(i + 1)
		}
		numbers[i] = table[slot] - 1
	}
	return numbers
}

// A cursor reads a text's lines from top to bottom.
type cursor struct {
	rest []byte
	line int
}

// upTo returns the lines from the cursor up to, but without, that one.
func (c *cursor) upTo(line int) []byte {
	from := c.rest
	for ; c.line < line; c.line++ {
		_, c.rest, _ = bytes.Cut(c.rest, []byte{'\n'})
	}
	return from[:len(from)-len(c.rest)]
}

func (c *cursor) read(start, end int) []byte {
	c.upTo(start)
	return c.upTo(end)
}
