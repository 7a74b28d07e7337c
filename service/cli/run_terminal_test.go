package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/api"
)

func TestCursorKeysAndPastesAreLeftForTheServiceToEncode(t *testing.T) {
	var keys keyboard
	assert.Equal(t, []api.TerminalInput{{Text: "a"}, {Key: "ArrowDown"}, {Key: "Home"}, {Text: "\x1b[3~"}, {Paste: "one\x1b[A"}}, keys.read("a\x1b[B\x1bOH\x1b[3~\x1b[200~one\x1b[A"))
	assert.Equal(t, []api.TerminalInput{{Paste: "two"}, {Text: "\r"}}, keys.read("two\x1b[201~\r"))
}

func TestAPipeGetsALineThatWasDrawnOverOnALineOfItsOwn(t *testing.T) {
	var out strings.Builder
	f := &follower{app: &app{stdout: &out}}
	for _, text := range []string{"ok\n1", "ok\n1.3", "ok\n1.", "ok\n1.2.3\n"} {
		f.output = []byte(text)
		f.print()
	}
	assert.Equal(t, "ok\n1.3\n1.2.3\n", out.String())
}
