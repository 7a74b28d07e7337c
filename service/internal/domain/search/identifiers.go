package search

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// shape is what tells where the parts of an identifier meet.
type shape uint8

const (
	small shape = 1 << iota
	capital
	digit
)

func shapeOf(r rune) shape {
	switch {
	case '0' <= r && r <= '9':
		return digit
	case unicode.IsUpper(r):
		return capital
	}
	return small
}

var asciiShapes = func() (table [256]shape) {
	for r := range rune(utf8.RuneSelf) {
		table[r] = shapeOf(r)
	}
	return table
}()

// attaches has the signs that may make a word part of something longer.
var attaches = [256]bool{'+': true, '#': true, '.': true, '-': true, '_': true}

// endWord emits the word that ends before an offset, and what else it may be searched by.
func (s *scanner) endWord(at int) {
	rest := s.text[at:]
	if len(s.chain) == 0 && (len(rest) == 0 || !attaches[rest[0]]) { // nearly every word
		if s.emit(s.word, s.wordAt, plain); s.later&^small != 0 {
			s.emitParts()
		}
		s.word = s.word[:0]
		return
	}
	if name := s.spelledSign(rest); name != "" {
		s.emit(append(s.word, name...), s.wordAt, plain)
		if len(s.word) > 1 { // C++ is not C, but count++ is count
			s.emit(s.word, s.wordAt, part)
		}
	} else {
		s.emit(s.word, s.wordAt, plain)
		s.emitParts()
	}
	s.emitDotted(at)
	s.link(rest)
	s.word = s.word[:0]
}

// spelledSign spells the sign after C# or C++ as file names do: csharp, cpp.
func (s *scanner) spelledSign(rest []byte) string {
	name := ""
	switch {
	case len(rest) > 1 && rest[0] == '+' && rest[1] == '+':
		name, rest = "pp", rest[2:]
	case len(rest) > 0 && rest[0] == '#' && len(s.word) == 1:
		name, rest = "sharp", rest[1:]
	}
	if name == "" || isDigit(s.word[len(s.word)-1]) || len(rest) > 0 && isLetter(rest[0]) {
		return ""
	}
	return name
}

func isLetter(c byte) bool { return folded[c] != 0 && !isDigit(c) }

// emitParts splits a word where its case changes, and around its one short number.
// Any other word with digits is an id or a hash, whose parts mean nothing.
func (s *scanner) emitParts() {
	const mostDigits = 4
	word, shapes := s.word, s.shapes[:len(s.word)]
	if s.later&^small == 0 || len(word) >= maxTermBytes {
		return
	}
	if first := slices.Index(shapes, digit); first >= 0 {
		end := first
		for end < len(word) && end-first <= mostDigits && isDigit(word[end]) {
			end++
		}
		if first < 2 || end-first > mostDigits || hasDigit(word[end:]) {
			return
		}
	}
	from := 0
	for i := 1; i < len(word); i++ {
		if utf8.RuneStart(word[i]) && startsPart(word, shapes, i) {
			s.emit(word[from:i], s.wordAt, part)
			from = i
		}
	}
	if from > 0 {
		s.emit(word[from:], s.wordAt, part)
	}
}

func startsPart(word []byte, shapes []shape, i int) bool {
	if shapes[i] != shapes[i-1] {
		return shapes[i] != small || shapes[i-1] == digit
	}
	// The S of HTTPServer, but not the F of PDFs.
	_, size := utf8.DecodeRune(word[i:])
	next := shapes[i+size:]
	return shapes[i] == capital && len(next) >= 2 && next[0] == small && next[1] == small
}

// emitDotted emits the version or address whose first number ends before an offset.
func (s *scanner) emitDotted(at int) {
	text, from, end := s.text, at, at
	if at <= s.dottedEnd || at == len(text) || text[at] != '.' {
		return
	}
	for from > 0 && isDigit(text[from-1]) {
		from--
	}
	for from < at && end < len(text) && text[end] == '.' {
		next := end + 1
		for next < len(text) && isDigit(text[next]) {
			next++
		}
		if next == end+1 || next < len(text) && isLetter(text[next]) {
			break
		}
		end = next
	}
	if s.dottedEnd = end; end > at && end-from <= maxTermBytes {
		s.emit(text[from:end], from, dotted)
	}
}

// link gathers words with a hyphen or an underscore between them, and emits them as one.
func (s *scanner) link(rest []byte) {
	goesOn := len(rest) > 1 && (rest[0] == '-' || rest[0] == '_') && folded[rest[1]] != 0
	if n := len(s.chain); n == 0 {
		if !goesOn {
			return
		}
		s.chainAt = s.wordAt
	} else if isDigit(s.chain[n-1]) && isDigit(s.word[0]) && n < maxTermBytes {
		s.chain = append(s.chain, '-') // 1-2 is not 12
	}
	if len(s.chain) < maxTermBytes {
		s.chain = append(s.chain, s.word...)
	}
	if !goesOn {
		if len(s.chain) < maxTermBytes {
			s.emit(s.chain, s.chainAt, joined)
		}
		s.chain = s.chain[:0]
	}
}
