// Package jsonfile says where, and why, JSON that a person has written is not valid.
// It never quotes the text, which may hold a secret.
package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Check refuses anything but one JSON value, in UTF-8, that gives each name once.
func Check(text []byte) error {
	in := jsontext.NewDecoder(bytes.NewBuffer(text))
	if _, err := in.ReadValue(); err != nil {
		return Explain(text, err)
	}
	if rest := bytes.TrimLeft(text[in.InputOffset():], space); len(rest) > 0 {
		return onLine(text, len(text)-len(rest), "has something after the end of the JSON")
	}
	return nil
}

const space = " \t\r\n"

// Explain rewords the error of decoding text's syntax, as "line 3 has ...".
func Explain(text []byte, err error) error {
	at := len(text)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at = min(int(syntax.ByteOffset), at)
	}
	rest := text[at:]
	next, size := utf8.DecodeRune(rest)
	closes := func(text []byte) bool { return len(text) > 0 && (text[0] == '}' || text[0] == ']') }
	switch before := bytes.TrimRight(text[:at], space); {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return onLine(text, at, "gives a name a second time")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return onLine(text, len(bytes.TrimRight(text, space)), "ends before the JSON does")
	case next == ',' && closes(bytes.TrimLeft(rest[1:], space)):
		return onLine(text, at, trailingComma)
	case closes(rest) && bytes.HasSuffix(before, []byte{','}):
		return onLine(text, len(before), trailingComma)
	case next == '/' || next == '#':
		return onLine(text, at, "has a comment, which JSON does not allow")
	case next == '\'' || next == '“' || next == '”':
		return onLine(text, at, `has a quote other than "`)
	case next == '`':
		return onLine(text, at, "has a Markdown fence")
	case bytes.HasPrefix(rest, []byte("NaN")), bytes.HasPrefix(rest, []byte("Infinity")):
		return onLine(text, at, "has NaN or Infinity, which are no numbers in JSON")
	case next == utf8.RuneError && size == 1:
		return onLine(text, at, "is not UTF-8")
	}
	column := 1 + utf8.RuneCount(text[bytes.LastIndexByte(text[:at], '\n')+1:at])
	return onLine(text, at, fmt.Sprintf("has an unexpected character in column %d", column))
}

const trailingComma = "has a trailing comma"

func onLine(text []byte, at int, what string) error {
	return fmt.Errorf("line %d %s", 1+bytes.Count(text[:at], []byte{'\n'}), what)
}
