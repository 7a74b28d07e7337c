package terminal

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Keys have the names that browsers give them, and send what they do in xterm.
var (
	cursorKeys   = map[string]string{"ArrowUp": "A", "ArrowDown": "B", "ArrowRight": "C", "ArrowLeft": "D", "Home": "H", "End": "F"}
	firstFKeys   = map[string]string{"F1": "P", "F2": "Q", "F3": "R", "F4": "S"}
	controlKeys  = map[string]string{"Enter": "\r", "Tab": "\t", "Backspace": "\x7f", "Escape": "\x1b"}
	numberedKeys = map[string]int{
		"Insert": 2, "Delete": 3, "PageUp": 5, "PageDown": 6,
		"F5": 15, "F6": 17, "F7": 18, "F8": 19, "F9": 20, "F10": 21, "F11": 23, "F12": 24,
	}
)

// The bits of xterm's parameter for modifiers.
const shift, alt, ctrl = 1, 2, 4

// IsKey reports whether a terminal has a key of that name, such as "Ctrl+ArrowLeft".
func IsKey(name string) bool {
	_, known := modes{}.key(name)
	return known
}

func (m modes) key(name string) (_ string, known bool) {
	held := 0
	for i, prefix := range []string{"Ctrl+", "Alt+", "Shift+"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			name, held = rest, held|ctrl>>i
		}
	}
	letter, number := cursorKeys[name]+firstFKeys[name], numberedKeys[name]
	switch {
	case letter != "" && held != 0:
		return fmt.Sprintf("\x1b[1;%d%s", held+1, letter), true
	case letter != "" && (m.applicationKeys || firstFKeys[name] != ""):
		return "\x1bO" + letter, true
	case letter != "":
		return "\x1b[" + letter, true
	case number != 0 && held != 0:
		return fmt.Sprintf("\x1b[%d;%d~", number, held+1), true
	case number != 0:
		return fmt.Sprintf("\x1b[%d~", number), true
	}
	text := character(name, held)
	if text != "" && held&alt != 0 {
		text = "\x1b" + text
	}
	return text, text != ""
}

func character(name string, held int) string {
	switch {
	case name == "Tab" && held&shift != 0:
		return "\x1b[Z"
	case name == "Backspace" && held&ctrl != 0:
		return "\b"
	case len(name) != 1 || name[0] < ' ' || name[0] > '~':
		return controlKeys[name]
	case held&ctrl == 0:
		return name
	case name == " " || name[0] >= '@':
		return string(name[0] & 0x1f)
	}
	return ""
}

// paste turns control characters into spaces, so that pasted text can neither press keys
// nor end its own brackets.
func (m modes) paste(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\r':
			return '\r'
		case r != '\t' && unicode.IsControl(r):
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
	if m.bracketedPaste && text != "" {
		return ansi.BracketedPasteStart + text + ansi.BracketedPasteEnd
	}
	return text
}
