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

func TestFromBrowserRestoresWhatATextFieldForgets(t *testing.T) {
	for name, c := range map[string]struct{ original, typed, want string }{
		"LF":                      {"a\nb\n", "a\nB\n", "a\nB\n"},
		"CRLF":                    {"a\r\nb\r\n", "a\nx\nB\n", "a\r\nx\r\nB\r\n"},
		"CR":                      {"a\rb\r", "a\nx\nb\n", "a\rx\rb\r"},
		"a CR within a line":      {"10%\r20%\nend\n", "10%\n20%\nEnd\n", "10%\r20%\nEnd\n"},
		"CR before CRLF":          {"a\r\r\nb\r\n", "a\n\nB\n", "a\r\r\nB\r\n"},
		"a changed line":          {"a\nb\r\nc\n", "a\nB\nc\n", "a\nB\r\nc\n"},
		"no last line end":        {"a\r\nb", "A\nb", "A\r\nb"},
		"a line after the last":   {"a\r\nb", "a\nb\nc", "a\r\nb\r\nc"},
		"typed at the very start": {"\uFEFFa\n", "x\na\n", "\uFEFFx\na\n"},
		"an empty line after CR":  {"a\rb\n\nc\n", "a\n\nc\n", "a\r\rc\n"},
	} {
		assert.Equal(t, c.want, lineends.FromBrowser(c.original, c.typed), name)
	}
}

func TestFromBrowserChangesOnlyWhatWasTyped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(of ...string) string { return of[random.IntN(len(of))] }
	for range 2000 {
		original, typed := pick("", "\uFEFF"), ""
		var untouched []string
		for i := range random.IntN(12) {
			line := fmt.Sprint("line ", i, ".", pick("\n", "\r\n", "\r"))
			if original += line; random.IntN(4) == 0 {
				typed += strings.Repeat(pick("new\n", "\n"), random.IntN(3))
			} else {
				typed, untouched = typed+lineends.ForBrowser(line), append(untouched, line)
			}
		}
		unedited := original + pick("", "last", "\r\r\n\n")
		require.Equal(t, unedited, lineends.FromBrowser(unedited, lineends.ForBrowser(unedited)))
		got := lineends.FromBrowser(original, typed)
		require.Equal(t, typed, lineends.ForBrowser(got), "from %q", original)
		for _, line := range untouched {
			require.Contains(t, got, line)
		}
	}
}
