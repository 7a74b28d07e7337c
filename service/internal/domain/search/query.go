package search

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"anteroom/projection"
)

// The limits of a query.
const (
	MaxQueryBytes = 512
	MaxQueryTerms = 64
)

// minStem is the shortest word that also finds the words it begins.
const minStem = 4

// query is the terms to find.
type query struct {
	terms []term
	// words holds, for each word that was typed, the set of its terms as bits. A
	// file holds a word if it holds all of those.
	words []uint64
	// byInitial holds, for each byte, the set of the terms that begin with it.
	byInitial [256]uint64
}

type term struct {
	text string
	// stem is text without a plural's s. It is empty in an unspaced script.
	stem string
}

// same is the likeness of a term to itself. Whole numbers add up alike in any order.
const same = 10

// likeness is less for another form of the term, and 0 for another word.
func (t term) likeness(other string) uint32 {
	switch {
	case other == t.text:
		return same
	case t.stem == "" || !strings.HasPrefix(other, t.stem):
		return 0
	case other == t.stem || other[len(t.stem):] == "s":
		return 7
	case t.beginsOthers():
		return 3
	}
	return 0
}

func (t term) beginsOthers() bool { return utf8.RuneCountInString(t.stem) >= minStem }

// start is what every form of the term begins with.
func (t term) start() string { return cmp.Or(t.stem, t.text) }

// forms calls fn for each of the query's terms that other is a form of.
func (q *query) forms(other []byte, fn func(bit int, likeness uint32)) {
	for set := q.byInitial[other[0]]; set != 0; set &= set - 1 {
		bit := bits.TrailingZeros64(set)
		if start := q.terms[bit].start(); len(other) >= len(start) && string(other[:len(start)]) == start {
			if likeness := q.terms[bit].likeness(string(other)); likeness > 0 {
				fn(bit, likeness)
			}
		}
	}
}

func parseQuery(text string) (*query, error) {
	q := &query{}
	if len(text) > MaxQueryBytes {
		return nil, projection.Fail(projection.TooLarge, "A query has at most %d bytes.", MaxQueryBytes).In("q")
	}
	for typed := range strings.FieldsSeq(text) {
		var word uint64
		for _, t := range termsOf(typed) {
			at := slices.Index(q.terms, t)
			if at < 0 {
				at, q.terms = len(q.terms), append(q.terms, t)
			}
			word |= 1 << at
			q.byInitial[t.text[0]] |= 1 << at
		}
		if word != 0 && !slices.Contains(q.words, word) {
			q.words = append(q.words, word)
		}
	}
	switch {
	case len(q.terms) == 0:
		return nil, projection.Fail(projection.InvalidRequest, "Give a word or a number to search for.").In("q")
	case len(q.terms) > MaxQueryTerms:
		return nil, projection.Fail(projection.TooLarge, "A query has at most %d words or pairs of characters.", MaxQueryTerms).In("q")
	}
	return q, nil
}

// termsOf leaves out a character that is part of a pair, which says more.
func termsOf(word string) (terms []term) {
	var pairs string
	(&scanner{emit: func(text []byte, _ int) {
		t := term{text: string(text)}
		first, size := utf8.DecodeRune(text)
		switch {
		case unspaced(first) && size < len(text):
			pairs += t.text
		case unspaced(first), len(text) < 3, isDigit(text[len(text)-1]):
		case len(text) > 3 && !strings.HasSuffix(t.text, "ss"):
			t.stem = strings.TrimSuffix(t.text, "s")
		default:
			t.stem = t.text
		}
		terms = append(terms, t)
	}}).scan([]byte(word))
	return slices.DeleteFunc(terms, func(t term) bool {
		return utf8.RuneCountInString(t.text) == 1 && strings.Contains(pairs, t.text)
	})
}

// held counts the words whose terms are all in a set.
func (q *query) held(terms uint64) (n int) {
	for _, word := range q.words {
		if terms&word == word {
			n++
		}
	}
	return n
}
