package terminal

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// transcript is output as plain text. It only grows: what a program overwrites or
// erases on the screen stays here, so nothing is hidden from a reviewer.
type transcript struct {
	parser *ansi.Parser
	text   strings.Builder
	// inLine is set when the last line has text, and sawReturn when a carriage return followed it.
	inLine, sawReturn bool
}

func newTranscript() *transcript {
	t := &transcript{parser: ansi.NewParser()}
	t.parser.SetHandler(ansi.Handler{Print: func(r rune) { t.print(replaceControl(r)) }, Execute: t.control})
	return t
}

func (t *transcript) write(output []byte) {
	for _, b := range output {
		t.parser.Advance(b)
	}
}

func (t *transcript) print(r rune) {
	if t.sawReturn {
		t.text.WriteByte('\n')
	}
	t.text.WriteRune(r)
	t.inLine, t.sawReturn = true, false
}

func (t *transcript) control(b byte) {
	switch b {
	case '\t':
		t.print('\t')
	case '\r':
		t.sawReturn = t.inLine
	case '\n':
		t.text.WriteByte('\n')
		t.inLine, t.sawReturn = false, false
	}
}

// replaceControl replaces a character that controls a terminal or reorders text.
func replaceControl(r rune) rune {
	if r >= ' ' && r < 0x7f || !unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
		return r
	}
	return unicode.ReplacementChar
}
