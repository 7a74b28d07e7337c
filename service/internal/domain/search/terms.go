package search

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxTermBytes is how much of a word counts.
const maxTermBytes = 64

// unspaced reports whether r belongs to a script that is written without spaces
// between words, or with particles attached to them.
func unspaced(r rune) bool {
	return r >= 0x0e00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// silent reports whether r is an accent, a vowel point that writers usually leave
// out, or invisible. Other marks, such as Devanagari's vowels, are spelling.
func silent(r rune) bool {
	return r < 0x0700 && unicode.Is(unicode.Mn, r) || r != '\u200b' && unicode.In(r, unicode.Cf, unicode.Variation_Selector)
}

// signAt is the size of the dash, quotation mark, arrow, line or tick that text starts with, or 0.
// English has many of them, and they need no normalizing.
func signAt(text []byte) int {
	if r, size := utf8.DecodeRune(text); '‐' <= r && r <= '‧' || '←' <= r && r <= '⏿' || '─' <= r && r <= '❵' {
		return size
	}
	return 0
}

// respelled are letters whose accent or ligature Unicode does not take apart.
var respelled = map[rune]string{
	'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'đ': "d", 'ð': "d", 'ł': "l", 'ħ': "h", 'ı': "i", 'þ': "th", 'ς': "σ",
}

// folded holds each ASCII letter and digit in lower case, and 0 for any other byte.
var folded = func() (table [256]byte) {
	for c := range byte(utf8.RuneSelf) {
		if isDigit(c) || unicode.IsLetter(rune(c)) {
			table[c] = byte(unicode.ToLower(rune(c)))
		}
	}
	return table
}()

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// kind says how a term comes from the text.
type kind uint8

const (
	// plain is a word as it stands, or one character of an unspaced script.
	plain kind = iota
	// pair is two characters of an unspaced script, which has no words to find.
	pair
	// part is "retry" in maxRetryCount, and "256" in sha256.
	part
	// joined is "maxretrycount" in max_retry_count and max-retry-count.
	joined
	// dotted is "1.28.3" in v1.28.3.
	dotted
)

// scanner splits text into terms, without case, accents or width.
type scanner struct {
	// emit gets a term, which it must not keep, and its offset in the text.
	emit func(term []byte, at int, k kind)

	text   []byte
	word   []byte // in room
	room   [maxTermBytes + 2*utf8.UTFMax]byte
	wordAt int
	// shapes has the shape of the character at each byte of word, and later those after the first.
	shapes [maxTermBytes + utf8.UTFMax]shape
	later  shape

	chain              []byte // the words so far of a joined term
	chainAt, dottedEnd int

	before   rune // the unspaced character just before, or 0
	beforeAt int
	scratch  []byte
}

func (s *scanner) scan(text []byte) {
	s.text, s.word, s.dottedEnd = text, s.room[:0], 0
	for at := 0; at < len(text); {
		if c := text[at]; folded[c] != 0 {
			at = s.ascii(text, at)
			continue
		} else if c < utf8.RuneSelf {
			s.end(at)
			at++
			continue
		} else if size := signAt(text[at:]); size > 0 {
			s.end(at)
			at += size
			continue
		}
		size := max(1, norm.NFKC.NextBoundary(text[at:], true))
		s.scratch = norm.NFKC.Append(s.scratch[:0], text[at:at+size]...)
		for _, r := range string(s.scratch) {
			s.character(r, at)
		}
		at += size
	}
	s.end(len(text))
}

// ascii takes the letters and digits that start at an offset, and returns where they end.
func (s *scanner) ascii(text []byte, at int) int {
	s.extend(at)
	n, later := len(s.word), s.later
	if n == 0 { // a capital at the start says nothing
		s.room[0], s.shapes[0] = folded[text[at]], asciiShapes[text[at]]
		n, at = 1, at+1
	}
	for _, c := range text[at:] {
		if folded[c] == 0 {
			break
		}
		if at++; uint(n) < maxTermBytes {
			shape := asciiShapes[c]
			s.room[n], s.shapes[n] = folded[c], shape
			n, later = n+1, later|shape
		}
	}
	s.word, s.later = s.room[:n], later
	return at
}

func (s *scanner) character(r rune, at int) {
	switch {
	case silent(r):
	case !unicode.In(r, unicode.L, unicode.N, unicode.M):
		s.end(at)
	case unspaced(r):
		before := s.before
		s.end(at)
		if before != 0 {
			s.emit(utf8.AppendRune(utf8.AppendRune(s.word, before), r), s.beforeAt, pair)
		}
		s.word = utf8.AppendRune(s.word, r)
		s.emit(s.word, at, plain)
		s.word, s.before, s.beforeAt = s.word[:0], r, at
	default:
		for _, r := range norm.NFD.String(string(r)) {
			if silent(r) || !s.extend(at) {
				continue
			}
			from, shape := len(s.word), shapeOf(r)
			if r = unicode.ToLower(r); respelled[r] != "" {
				s.word = append(s.word, respelled[r]...)
			} else {
				s.word = utf8.AppendRune(s.word, r)
			}
			for i := from; i < len(s.word); i++ {
				s.shapes[i] = shape
			}
			if from > 0 {
				s.later |= shape
			}
		}
	}
}

// extend reports whether the word has room for the letter at an offset.
func (s *scanner) extend(at int) bool {
	if s.before = 0; len(s.word) == 0 {
		s.wordAt, s.later = at, 0
	}
	return len(s.word) < maxTermBytes
}

// end ends the word, if there is one, before an offset.
func (s *scanner) end(at int) {
	if s.before = 0; len(s.word) > 0 {
		s.endWord(at)
	}
}
