// Package textfile turns a file's bytes into text, and is the only code that does.
//
// [Decode] and [Read] are for files that people save and a program reads:
// settings, tokens, certificates and locks. [TrimMark] is for content
// that must stay exact, such as a document or a manifest.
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
// a mark, and UTF-16 with one. No byte is replaced, and invalid UTF-8 is left to
// CheckUTF8, as it does no harm in a certificate's comment. Content with a NUL byte is returned
// with an error that wraps ErrNotText.
func Decode(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, err
	}
	if before, _, found := bytes.Cut(text, []byte{0}); found {
		return text, fmt.Errorf("%w: line %d has a NUL byte; if it is the right file, save it as UTF-8", ErrNotText, 1+bytes.Count(before, []byte("\n")))
	}
	return text, nil
}

// CheckUTF8 refuses text in another encoding, with an error that wraps ErrNotText.
func CheckUTF8(text []byte) error {
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) {
			return fmt.Errorf("%w: line %d is not valid UTF-8; save it as UTF-8", ErrNotText, i+1)
		}
	}
	return nil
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
