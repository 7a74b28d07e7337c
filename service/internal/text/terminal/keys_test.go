package terminal

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/api"
)

func TestKeysFollowTheProgramsMode(t *testing.T) {
	usual, application, back := play(), play("\x1b[?1h", strings.Repeat("flood\r\n", 50_000)), play("\x1b[?1h\x1b[?1l")
	for key, want := range map[string][2]string{
		"ArrowDown": {"\x1b[B", "\x1bOB"}, "Home": {"\x1b[H", "\x1bOH"}, "End": {"\x1b[F", "\x1bOF"},
		"Ctrl+ArrowLeft": {"\x1b[1;5D", "\x1b[1;5D"}, "F1": {"\x1bOP", "\x1bOP"}, "F12": {"\x1b[24~", "\x1b[24~"},
		"Alt+Shift+Delete": {"\x1b[3;4~", "\x1b[3;4~"}, "Shift+Tab": {"\x1b[Z", "\x1b[Z"}, "Enter": {"\r", "\r"},
		"Ctrl+c": {"\x03", "\x03"}, "Ctrl+" + " ": {"\x00", "\x00"}, "Alt+b": {"\x1bb", "\x1bb"}, "Alt+Backspace": {"\x1b\x7f", "\x1b\x7f"},
	} {
		in := api.TerminalInput{Key: key}
		assert.True(t, IsKey(key), key)
		assert.Equal(t, want, [2]string{string(usual.Encode(in)), string(application.Encode(in))}, key)
		assert.Equal(t, want[0], string(back.Encode(in)), key)
	}
	for _, name := range []string{"", "Up", "Ctrl+", "Ctrl+1", "Meta+a", "F13", "\x1b"} {
		assert.False(t, IsKey(name), name)
	}
}

func TestPastedTextStaysText(t *testing.T) {
	in := api.TerminalInput{Paste: "Zoë\r\n\tb\n\x1b[201~\x03"}
	assert.Equal(t, "Zoë\r\tb\r [201~ ", string(play().Encode(in)))
	assert.Equal(t, "\x1b[200~Zoë\r\tb\r [201~ \x1b[201~", string(play("\x1b[?2004h").Encode(in)))
	assert.Equal(t, "\x1b[A", string(play("\x1b[?1;2004h").Encode(api.TerminalInput{Text: "\x1b[A"})), "text goes as it is")
}
