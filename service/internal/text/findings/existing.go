package findings

import (
	"hash/maphash"
	"slices"
	"strings"
)

// A sum stands for some text of any length. The seed is random and no sum leaves the
// process, so nobody can look for two texts with one sum.
type sum uint64

var seed = maphash.MakeSeed()

func sumOf(text string) sum { return sum(maphash.String(seed, text)) }

// and returns the sum of what s stands for, followed by what other does.
func (s sum) and(other sum) sum { return sum(maphash.Comparable(seed, [2]sum{s, other})) }

func (s sum) with(text string) sum { return s.and(sumOf(text)) }

// identity is equal for findings about the same thing, on whichever line. It covers the
// whole of each excerpt, and not only what a message quotes.
func (f *finding) identity() sum {
	id := f.about.with(f.code).with(f.severity).with(f.format)
	for _, arg := range f.args {
		switch arg := arg.(type) {
		case excerpt:
			id = id.with(strings.ReplaceAll(string(arg), "\r\n", "\n"))
		case item:
			id = id.with(string(arg))
		case string:
			id = id.with(arg)
		}
	}
	return id
}

// markExisting pairs each old finding with at most one of now, so that a second copy is new.
func (c *checker) markExisting(old *checker) {
	if c.roles&^old.roles != 0 {
		return // a client now loads the file in a way that nobody has reviewed
	}
	// Whether a client runs a file depends on where it is, so a move is a new grant.
	moved := c.Path != old.Path
	left, beside := map[sum]int{}, map[[2]sum]int{}
	for _, f := range old.found {
		if !f.executes || !moved {
			id := f.identity()
			left[id]++
			beside[[2]sum{id, old.surroundings(f.line)}]++
		}
	}
	// Of several copies, those that stand where they stood are the old ones.
	ids := make([]sum, len(c.found))
	for i := range c.found {
		ids[i] = c.found[i].identity()
		if place := [2]sum{ids[i], c.surroundings(c.found[i].line)}; beside[place] > 0 {
			beside[place]--
			left[ids[i]]--
			c.found[i].existing = true
		}
	}
	for i, id := range ids {
		if !c.found[i].existing && left[id] > 0 {
			left[id]--
			c.found[i].existing = true
		}
	}
}

// A lineSum is half a sum, as a file can have millions of lines.
type lineSum uint32

// line stands for the text of a line, counted from 1.
func (c *checker) line(n int) sum {
	if c.lineSums == nil {
		c.lineSums = make([]lineSum, 1, strings.Count(c.text, "\n")+2)
		for line := range strings.Lines(c.text) {
			c.lineSums = append(c.lineSums, lineSum(sumOf(strings.TrimRight(line, "\r\n"))))
		}
	}
	if n < 0 || n >= len(c.lineSums) {
		return 0
	}
	return sum(c.lineSums[n])
}

// surroundings reaches two lines back, as a blank one usually lies between.
func (c *checker) surroundings(line int) sum { return c.lineRange(line-2, line) }

func (c *checker) lineRange(first, last int) (s sum) {
	for n := first; n <= last; n++ {
		s = s.and(c.line(n))
	}
	return s
}

// rest stands for the text from a line to the end of the file.
func (c *checker) rest(line int) sum {
	if c.restSums == nil {
		c.line(0)
		c.restSums = slices.Clone(c.lineSums)
		for n := len(c.restSums) - 2; n >= 0; n-- {
			c.restSums[n] = lineSum(sum(c.restSums[n]).and(sum(c.restSums[n+1])))
		}
	}
	return sum(c.restSums[min(line, len(c.restSums)-1)])
}
