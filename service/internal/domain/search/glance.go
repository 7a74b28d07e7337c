package search

import (
	"math/bits"
	"unicode/utf8"
)

// openings rules out most places in a text by two bytes. A pattern has one of the bits, and
// may start where the first byte's entry and the second's both have it.
type openings struct{ first, second [256]uint32 }

// unclear is the bit of the bytes that only the scanner can read.
const unclear = 1 << 31

func (o *openings) fill(patterns []pattern) {
	for i := range o.first {
		c := byte(i)
		if o.second[c] = unclear; c >= utf8.RuneSelf || c == '+' || c == '#' {
			o.first[c] = unclear
		}
		for n := range patterns {
			start, bit := patterns[n].start, uint32(1)<<(n%31)
			if folded[c] == start[0] {
				o.first[c] |= bit
			}
			if len(start) == 1 && (isDigit(start[0]) || c < 'a' || c > 'z') || len(start) > 1 && (folded[c] == start[1] || attaches[c]) {
				o.second[c] |= bit
			}
		}
	}
}

// next returns the first offset at which a pattern may start, or the end of the text.
func (o *openings) next(text []byte, at int) int {
	for ; at+1 < len(text); at++ {
		if o.first[text[at]]&o.second[text[at+1]] != 0 {
			break
		}
	}
	return at
}

// spot finds the next place at which some of the query's terms may be, in a fraction of the time
// that the scanner takes to tell which are. It may give too many, and never too few.
func (q *query) spot(text []byte, from int) (at int, terms uint64) {
	for at = q.openings.next(text, from); at < len(text); at = q.openings.next(text, at+1) {
		switch c := text[at]; {
		case c >= utf8.RuneSelf:
			size := signAt(text[at:])
			if size == 0 {
				return at, q.everyTerm()
			}
			at += size - 1
		case c == '+' || c == '#':
			if at > 0 && folded[text[at-1]] != 0 {
				return at, q.everyTerm()
			}
		case at == 0 || asciiShapes[c] != small || !isLetter(text[at-1]): // a word or a part may start here
			for span := q.byInitial[folded[c]]; span.from < span.to; span.from++ {
				if p := &q.patterns[span.from]; startsWith(text[at:], p.start) {
					terms |= p.terms
				}
			}
			if terms != 0 {
				return at, terms
			}
		}
	}
	return len(text), 0
}

func (q *query) everyTerm() uint64 { return 1<<len(q.terms) - 1 }

// glance tells which of the query's terms a line may hold.
func (q *query) glance(line []byte) (all uint64) {
	for at, terms := q.spot(line, 0); terms != 0; at, terms = q.spot(line, at+1) {
		if all |= terms; all == q.everyTerm() {
			break
		}
	}
	return all
}

// skim scans only those pieces of a line that may hold a term of the query.
func (q *query) skim(s *scanner, line []byte) {
	for from, terms := q.spot(line, 0); terms != 0; from, terms = q.spot(line, 0) {
		to := from
		for from > 0 && !separates(line[from-1]) {
			from--
		}
		for to < len(line) && !separates(line[to]) {
			to++
		}
		s.scan(line[from:to])
		line = line[to:]
	}
}

// separates reports whether no term reaches across a byte.
func separates(c byte) bool { return c < utf8.RuneSelf && folded[c] == 0 && !attaches[c] }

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
