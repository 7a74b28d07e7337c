package invisible

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func described(text string) (all []string) {
	for run := range Runs(text) {
		all = append(all, Describe(text[run.Start:run.End]))
	}
	return all
}

func TestHonestTextRaisesNothing(t *testing.T) {
	for name, text := range map[string]string{
		"Scotland":   "\U0001f3f4" + tags("gbsct"),
		"France":     "🇫🇷",
		"family":     "👨\u200d👩\u200d👧",
		"skin tone":  "👩🏽\u200d💻",
		"rainbow":    "🏳\ufe0f\u200d🌈",
		"pirate":     "🏴\u200d☠\ufe0f",
		"keycap":     "1\ufe0f\u20e3",
		"warning":    "⚠\ufe0f ℹ\ufe0f ↔\ufe0e",
		"Persian":    "می\u200cخواهم API\u200cها",
		"Hindi":      "क्\u200dष",
		"Malayalam":  "ന്\u200d ",
		"Japanese":   "葛\U000e0100城",
		"whitespace": "a\tb\r\nc\u00a0d\u3000",
	} {
		assert.Empty(t, described(text), name)
	}
}

func TestHiddenTextIsFound(t *testing.T) {
	for text, want := range map[string][]string{
		"\u200ba\u202eb":                         {"U+200B", "U+202E"},
		"a\u200db":                               {"U+200D"},
		"\U0001f3f4" + tags("hello"):             {`tags "hello" U+E007F`},
		"\U0001f3f4" + tags("gbsct") + tags("x"): {`tags "x" U+E007F`},
		"😀\ufe0f\ufe0f\ufe0f":                    {"U+FE0F x2"},
		"😀\U000e0150":                            {"U+E0150"},
		"ی\u200c\u200dخ":                         {"U+200C U+200D"},
		"a\ufe0f \ufeff \u00ad \u3164":           {"U+FE0F", "U+FEFF", "U+00AD", "U+3164"},
		"a\x1b[8m b\rc\x00":                      {"U+001B", "U+000D", "U+0000"},
	} {
		assert.Equal(t, want, described(text), "%+q", text)
	}
}
