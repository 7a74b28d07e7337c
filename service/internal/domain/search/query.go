package search

import (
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
}

type term struct {
	text string
	// stem is text without a plural's s. It is empty in an unspaced script.
	stem string
}

// likeness is 1 for the term itself, less for another form of it, and otherwise 0.
func (t term) likeness(other string) float64 {
	switch {
	case other == t.text:
		return 1
	case t.stem == "" || !strings.HasPrefix(other, t.stem):
		return 0
	case other == t.stem || other[len(t.stem):] == "s":
		return 0.7
	case utf8.RuneCountInString(t.stem) >= minStem:
		return 0.3
	}
	return 0
}

func parseQuery(text string) (query, error) {
	var q query
	if len(text) > MaxQueryBytes {
		return q, projection.Fail(projection.TooLarge, "A query has at most %d bytes.", MaxQueryBytes).In("q")
	}
	for typed := range strings.FieldsSeq(text) {
		var word uint64
		for _, t := range termsOf(typed) {
			at := slices.Index(q.terms, t)
			if at < 0 {
				at, q.terms = len(q.terms), append(q.terms, t)
			}
			word |= 1 << at
		}
		if word != 0 && !slices.Contains(q.words, word) {
			q.words = append(q.words, word)
		}
	}
	switch {
	case len(q.terms) == 0:
		return q, projection.Fail(projection.InvalidRequest, "Give a word or a number to search for.").In("q")
	case len(q.terms) > MaxQueryTerms:
		return q, projection.Fail(projection.TooLarge, "A query has at most %d words or pairs of characters.", MaxQueryTerms).In("q")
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
		case unspaced(first), len(text) < 3, '0' <= text[len(text)-1] && text[len(text)-1] <= '9':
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
func (q query) held(terms uint64) (n int) {
	for _, word := range q.words {
		if terms&word == word {
			n++
		}
	}
	return n
}
