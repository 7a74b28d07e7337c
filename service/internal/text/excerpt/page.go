// Package excerpt cuts a text into what a model can take in at once, by pages and by
// sections, and tells when such a part has been mistaken for the whole.
package excerpt

import (
	"bytes"
	"unicode/utf8"
)

// PageBytes is the most that a page takes as a JSON string.
const PageBytes = 36_000

// Size is the most that a text takes as a JSON string.
func Size[T string | []byte](text T) (size int) {
	for i := range len(text) {
		size += sizeAt(text, i)
	}
	return size
}

func sizeAt[T string | []byte](text T, i int) int {
	switch c := text[i]; {
	case c == '"' || c == '\\' || c == '\n' || c == '\t' || c == '\r':
		return 2
	case c < ' ' || c == '<' || c == '>' || c == '&':
		return 6
	case c == 0xE2 && i+2 < len(text) && text[i+1] == 0x80 && text[i+2]&^1 == 0xA8: // U+2028 and U+2029
		return 4
	}
	return 1
}

// Head is the longest start of a text, in whole characters, of at most that Size.
func Head[T string | []byte](text T, room int) T {
	for i := range len(text) {
		if room -= sizeAt(text, i); room < 0 {
			for back := 1; back < utf8.UTFMax && i > 0 && !utf8.RuneStart(text[i]); back++ {
				i--
			}
			return text[:i]
		}
	}
	return text
}

// Tail is Head from the other end.
func Tail(text string, room int) string {
	for i := len(text) - 1; i >= 0; i-- {
		if room -= sizeAt(text, i); room < 0 {
			for i++; i < len(text) && !utf8.RuneStart(text[i]); {
				i++
			}
			return text[i:]
		}
	}
	return text
}

// Page is the first page of a text. It ends with a line, unless the next is longer than a page.
func Page(text []byte) []byte {
	page := Head(text, PageBytes)
	if len(page) == len(text) {
		return page
	}
	end := bytes.LastIndexByte(page, '\n') + 1
	if next := Head(text[end:], PageBytes); end > 0 && (end+len(next) == len(text) || bytes.IndexByte(next, '\n') >= 0) {
		return page[:end]
	}
	return bytes.TrimSuffix(page, []byte("\r"))
}
