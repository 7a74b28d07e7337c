package lineends_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/text/lineends"
)

func TestKeep(t *testing.T) {
	for name, c := range map[string]struct{ original, edited, want string }{
		"new file":             {"", "a\r\nb\n", "a\r\nb\n"},
		"LF file":              {"a\nb\n", "a\r\nB\n", "a\r\nB\n"},
		"CRLF file":            {"a\r\nb\r\n", "a\nx\r\nB\n", "a\r\nx\r\nB\r\n"},
		"mostly CRLF":          {"a\r\nb\nc\r\n", "x\na\nb\nC\n", "x\r\na\r\nb\nC\r\n"},
		"mostly LF":            {"a\nb\r\nc\n", "A\nb\nx\nc\n", "A\nb\r\nx\nc\n"},
		"as many of each":      {"a\r\nb\n", "a\nb\nx\n", "a\r\nb\nx\n"},
		"deleted line":         {"a\r\nb\nc\r\n", "b\nc\n", "b\nc\r\n"},
		"edit sent as CRLF":    {"a\nb\r\nc\n", "a\r\nb\r\nC\r\n", "a\nb\r\nC\n"},
		"no final line end":    {"a\r\nb\nc", "a\nb\nC", "a\r\nb\nC"},
		"final line end added": {"a\r\nb\r\nc\nd", "a\nb\nc\nd\n", "a\r\nb\r\nc\nd\r\n"},
		"CR inside a line":     {"a\rb\r\nc\n", "a\rb\nc\rd\n", "a\rb\r\nc\rd\n"},
		"CR before CRLF":       {"a\r\r\nb\r\n", "a\r\nB\n", "a\r\r\nB\r\n"},
		"that CR removed":      {"a\r\r\nb\r\n", "a\nb\n", "a\r\nb\r\n"},
		"emptied":              {"a\r\nb\n", "", ""},
	} {
		assert.Equal(t, c.want, lineends.Keep(c.original, c.edited), name)
	}
}

func TestKeepChangesOnlyLineEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	text := func(pieces ...string) (text string) {
		for range random.IntN(20) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 5000 {
		original, edited := text("a", "b", "\r", "\n", "\r\n"), text("a", "b", "\ra", "\n")
		require.Equal(t, original, lineends.Keep(original, original))
		require.Equal(t, original, lineends.Keep(original, lineends.Normalize(original)))
		require.Equal(t, edited, lineends.Normalize(lineends.Keep(original, edited)), "from %q", original)
	}
}

func TestUntouchedLinesKeepTheirEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var original, edited string
		var untouched []string
		for i := range 20 {
			line := fmt.Sprint("line ", i, []string{"\n", "\r\n"}[random.IntN(2)])
			original += line
			if random.IntN(4) == 0 {
				edited += strings.Repeat("new\n", random.IntN(3))
			} else {
				edited, untouched = edited+lineends.Normalize(line), append(untouched, line)
			}
		}
		got := lineends.Keep(original, edited)
		for _, line := range untouched {
			require.Contains(t, got, line)
		}
	}
}
