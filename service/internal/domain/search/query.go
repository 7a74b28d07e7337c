package search

import "math/bits"

// The limits of a query.
const (
	MaxQueryBytes = 512
	MaxQueryTerms = 64
)

// queryBytes is the most memory of a query, with the stems that it remembers.
const queryBytes = 96 << 10

// query is the terms to find. A set of them is the bits of a number.
type query struct {
	terms []term
	words []word
	// needed has the terms of the words that matter, and light those of the others: "how", "the".
	// A term in neither is a part of an identifier, or the whole of one.
	needed, light uint64
	// followers has the needed terms that come after another.
	followers uint64
	// spelled has the terms of identifiers, as they were typed.
	spelled uint64
	quotes  quotes

	// patterns is in the order of their first bytes, and byInitial has the range for each.
	patterns  []pattern
	byInitial [256]struct{ from, to uint8 }
	openings  openings
	stems     stems
}

type term struct {
	text string
	// follows is the terms that come just before it in the query.
	follows uint64
	// isPart is set if it is only ever a part of an identifier.
	isPart bool
}

// word is what a file holds as a whole or not at all.
type word struct {
	// A file holds the word if it has enough of terms, or all of parts.
	terms, parts uint64
	enough       int
	// all has the terms that then count.
	all uint64
	// between is the pairs on both sides of a pair of Han characters. If a file has those,
	// this one was only where two words met, and is not missed.
	between uint64
}

func (w *word) isIn(terms uint64) bool {
	return bits.OnesCount64(terms&w.terms) >= w.enough || w.parts != 0 && terms&w.parts == w.parts
}

// forms calls fn for each of the query's terms that other is a form of.
func (q *query) forms(other []byte, fn func(bit int, likeness uint32)) {
	for i := q.byInitial[other[0]].from; i < q.byInitial[other[0]].to; i++ {
		p := &q.patterns[i]
		if !hasPrefix(other, p.start) {
			continue
		}
		for set, likeness := p.terms, p.likeness(other, q.stems); likeness > 0 && set != 0; set &= set - 1 {
			fn(bits.TrailingZeros64(set), likeness)
		}
	}
}
