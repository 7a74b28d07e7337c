package search

import (
	"math/bits"
	"unicode/utf8"
)

// glance tells which of the query's terms a line may hold, in a fraction of the time that
// the scanner takes to tell which it does. It may give too many, and never too few.
func (q *query) glance(line []byte) (terms uint64) {
	before := shape(0)
	for i, c := range line {
		now := asciiShapes[c]
		if folded[c] == 0 {
			if c >= utf8.RuneSelf || (c == '+' || c == '#') && before != 0 {
				return 1<<len(q.terms) - 1
			}
			now = 0
		} else if now != small || before&(small|capital) == 0 { // a word or a part may start here
			for span := q.byInitial[folded[c]]; span.from < span.to; span.from++ {
				if p := &q.patterns[span.from]; startsWith(line[i:], p.start) {
					terms |= p.terms
				}
			}
		}
		before = now
	}
	return terms
}

// startsWith ignores case, and what joins words.
func startsWith(text []byte, start string) bool {
	for _, c := range text {
		switch {
		case start == "":
			return true
		case folded[c] == start[0] || c == start[0] || c == '_' && start[0] == '-':
			start = start[1:]
		case c != '-' && c != '_':
			return false
		}
	}
	return start == ""
}

// beside is those of some terms that could stand after their neighbour in the query.
func (q *query) beside(terms uint64) (followers uint64) {
	for set := terms; set != 0; set &= set - 1 {
		if bit := bits.TrailingZeros64(set); q.terms[bit].follows&terms != 0 {
			followers |= 1 << bit
		}
	}
	return followers
}
