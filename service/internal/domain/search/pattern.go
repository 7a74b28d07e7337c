package search

import (
	"strings"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// How like a term another is. Whole numbers add up alike in any order.
const same, inflected, begun = 10, 8, 2

const (
	// minPrefix is the shortest word that also finds the words it begins, and minHash the shortest hash.
	minPrefix, minHash = 4, 7
	// minRoot is the least that the forms of a word must begin with alike.
	minRoot = 2
)

// pattern is a spelling to look for, with its other forms. The index keeps words as they
// are written: the forms of one are close together there, and only those few are stemmed.
type pattern struct {
	text string
	// stem is that of an English word. prefix is set if the words that it begins count too.
	stem, prefix string
	// start is what every form begins with.
	start    string
	isDotted bool
	// terms is the set of the query's terms that it counts for.
	terms uint64
}

func exactly(text string) pattern { return pattern{text: text, start: text} }

// anyFormOf finds a word's inflections, and the later versions of a dotted number.
func anyFormOf(text string) pattern {
	p := exactly(text)
	p.isDotted = strings.Contains(text, ".")
	if len(text) <= minRoot || !isEnglish(text) {
		return p
	}
	// A stem's last letter may be in none of its words: polici, possibl, and hope for hoping.
	stem := stemOf(text)
	root := stem
	if last := len(stem) - 1; last >= minRoot && (strings.ContainsAny(stem[last:], "eiy") || strings.HasSuffix(stem, "bl")) {
		root = stem[:last]
	}
	if len(root) >= minRoot && strings.HasPrefix(text, root) {
		p.stem, p.start = stem, root
	}
	return p
}

// anyWordFrom finds the longer words that a word begins too.
func anyWordFrom(text string) pattern {
	p := anyFormOf(text)
	first, _ := utf8.DecodeRuneInString(text)
	isHash := len(text) >= minHash && strings.Trim(text, "0123456789abcdef") == "" && strings.ContainsAny(text, "abcdef")
	switch {
	case unspaced(first), isDigit(text[len(text)-1]) && !isHash:
	case len(p.stem) >= minPrefix && strings.HasPrefix(text, p.stem):
		p.prefix = p.stem
	case utf8.RuneCountInString(text) >= minPrefix:
		p.prefix = text
	}
	return p
}

func (p *pattern) isExact() bool { return p.stem == "" && p.prefix == "" && !p.isDotted }

// likeness is 0 for another word. other begins with p.start.
func (p *pattern) likeness(other []byte, known stems) uint32 {
	switch {
	case string(other) == p.text:
		return same
	case p.isDotted && other[len(p.text)] == '.', p.stem != "" && known.match(other, p.stem):
		return inflected
	case p.prefix != "" && hasPrefix(other, p.prefix):
		return begun
	}
	return 0
}

func hasPrefix(term []byte, prefix string) bool {
	return len(term) >= len(prefix) && string(term[:len(prefix)]) == prefix
}

func isEnglish[Text string | []byte](word Text) bool {
	for i := range len(word) {
		if word[i] < 'a' || word[i] > 'z' {
			return false
		}
	}
	return true
}

func stemOf(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// stems remembers the stems of the last few words, as a text repeats them.
type stems map[string]string

const mostStems = 256

func (known stems) match(word []byte, stem string) bool {
	const longestEnding = 10 // -alizations
	if len(word) > len(stem)+longestEnding || !isEnglish(word) {
		return false
	}
	its, ok := known[string(word)]
	if !ok {
		if len(known) == mostStems {
			clear(known)
		}
		its = stemOf(string(word))
		known[string(word)] = its
	}
	return its == stem
}
