package search

import "math/bits"

// quotes is the words that a query has in quotes, one quote after the other. A file is
// read to find them, since the index does not know where its words are.
type quotes struct {
	// places has the set of each word's positions.
	places map[string]uint64
	length int
	// firsts and lasts are the positions at which a quote begins and ends.
	firsts, lasts uint64
	// words are the same as the index knows them.
	words []word
}

func (q *quotes) add(tokens []token) {
	first := q.length
	for _, t := range tokens {
		if t.kind == plain {
			q.places[t.text] |= 1 << q.length
			q.length++
		}
	}
	if q.length > first {
		q.firsts, q.lasts = q.firsts|1<<first, q.lasts|1<<(q.length-1)
	}
}

// mayQuote reports whether a file with these terms has the words of every quote.
func (q *query) mayQuote(terms uint64) bool {
	for _, w := range q.quotes.words {
		if bits.OnesCount64(terms&w.terms) < w.enough {
			return false
		}
	}
	return true
}

// quoteFinder follows all quotes at once through a text, by the shift-and method.
type quoteFinder struct {
	quotes         *quotes
	reached, found uint64
}

func (f *quoteFinder) reset() { f.reached, f.found = 0, 0 }

// next reports whether a quote ends with the term.
func (f *quoteFinder) next(term []byte, k kind) bool {
	if f.quotes.length == 0 || k != plain {
		return false
	}
	f.reached = (f.reached<<1 | f.quotes.firsts) & f.quotes.places[string(term)]
	f.found |= f.reached & f.quotes.lasts
	return f.reached&f.quotes.lasts != 0
}

func (f *quoteFinder) foundAll() bool { return f.found == f.quotes.lasts }
