package passage

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPlaces is how often a text may occur and still say which place is meant.
const maxPlaces = 64

// places returns where needle starts in text, other than within a word, and whether those are all.
func places(text, needle string) (found []int, all bool) {
	joined := func(at int) bool { return at > 0 && at < len(text) && isWord(text[at-1]) && isWord(text[at]) }
	for at, compared := 0, 0; needle != ""; at, compared = at+1, compared+max(len(needle), 256) {
		next := strings.Index(text[at:], needle)
		if next < 0 {
			break
		}
		if len(found) == maxPlaces || compared > 1<<20+16*len(text) { // a text that repeats itself must not take quadratic time
			return found, false
		}
		if at += next; !joined(at) && !joined(at+len(needle)) {
			found = append(found, at)
		}
	}
	return found, true
}

// Find returns the first two places of a quote in the lines from first to last, however it is wrapped.
func (t *Text) Find(quote string, first, last int) (found []Span) {
	from, needle := int(t.wordsAt[first-1]), wordsOf(quote)
	starts, _ := places(t.words[from:t.wordsAt[last]], needle)
	for _, at := range starts[:min(len(starts), 2)] {
		found = append(found, Span{t.inPlain(from + at), t.inPlain(from+at+len(needle)-1) + 1})
	}
	return found
}

// No attempt passes the start of the next, or unclosed ones would take quadratic time.
var linkTarget = regexp.MustCompile(`\]\([^)\]]*\)|\]\[[^\]]*\]`)

// Selected returns the source of what somebody selected in the lines from first to last, perhaps
// where they are rendered as Markdown. If that cannot be told, it returns the lines whole.
func (t *Text) Selected(shown string, first, last int) Span {
	if found := t.Find(shown, first, last); len(found) > 0 {
		return found[0]
	}
	whole, needle := t.Whole(first, last), strings.Map(onlyLetters, shown)
	if needle == "" {
		return whole
	}
	source := linkTarget.ReplaceAllStringFunc(t.Quote(whole), func(target string) string { return strings.Repeat(" ", len(target)) })
	at := strings.Index(strings.Map(onlyLetters, source), needle)
	if at < 0 {
		return whole
	}
	s, passed := whole, 0
	for i, r := range source {
		if onlyLetters(r) < 0 {
			continue
		}
		if passed == at {
			s.Start = whole.Start + i
		}
		if passed += utf8.RuneLen(r); passed == at+len(needle) {
			s.End = whole.Start + i + utf8.RuneLen(r)
			break
		}
	}
	// It takes in the markup and the rest of the words at its ends.
	clings := func(b byte) bool { return b < utf8.RuneSelf && !isSpace(b) }
	for s.Start > whole.Start && clings(t.plain[s.Start-1]) {
		s.Start--
	}
	for s.End < whole.End && clings(t.plain[s.End]) {
		s.End++
	}
	return s
}

func onlyLetters(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return -1
}
