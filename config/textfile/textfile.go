// Package textfile turns a file's bytes into text, and is the only code that does.
//
// [Decode] and [Read] are for files that people save and a program reads:
// settings, tokens, certificates, locks and manifests. [TrimMark] is for content
// that must stay exact, such as a document under review.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotText is wrapped by the error for content that is not text. That error
// completes "the file ...", and quotes neither a path nor the content.
var ErrNotText = errors.New("is not text")

// Decode returns UTF-8 without a byte order mark. It reads UTF-8 with or without
// a mark, and UTF-16 with one. Invalid UTF-8 and NUL bytes are never replaced:
// they are returned, with an error that wraps ErrNotText.
func Decode(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return text, fmt.Errorf("%w: line %d has a NUL byte or invalid UTF-8; if it is the right file, save it as UTF-8", ErrNotText, number)
		}
	}
	return text, nil
}

// Read is Decode for the file at path.
func Read(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(content)
}

// TrimMark returns the part of content after a UTF-8 byte order mark, or all of
// it. It decodes only the first character, so the rest, valid or not, is neither
// changed nor copied.
func TrimMark(content []byte) []byte {
	_, size := utf8.DecodeRune(content)
	if first, _ := Decode(content[:size]); len(first) == 0 {
		return content[size:]
	}
	return content
}

// HasMark reports whether content starts with a UTF-8 byte order mark.
func HasMark(content []byte) bool { return len(TrimMark(content)) < len(content) }
