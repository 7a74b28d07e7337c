package settings

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAnAdditionIsLaidOutLikeTheFile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, value, after string }{
		"empty":                    {"", `1`, "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"},
		"only a comment":           {"// mine", `1`, "// mine\n{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"},
		"one line":                 {`{"n":12345678901234567890.10}`, `1`, `{"n":12345678901234567890.10,"a":{"b":1}}`},
		"tabs, CRLF and a mark":    {"\ufeff{\r\n\t\"z\": 1\r\n}", `1`, "\ufeff{\r\n\t\"z\": 1,\r\n\t\"a\": {\r\n\t\t\"b\": 1\r\n\t}\r\n}"},
		"a comment stays in place": {"{\n \"a\": {\n  \"z\": 1 // z \n\n }\n}", `1`, "{\n \"a\": {\n  \"z\": 1, // z \n  \"b\": 1\n\n }\n}"},
		"trailing commas":          {"{\n \"a\": {\n  \"z\": 1,\n },\n}", `1`, "{\n \"a\": {\n  \"z\": 1,\n  \"b\": 1,\n },\n}"},
		"an empty object":          {"{\n    \"a\": {}\n}", `1`, "{\n    \"a\": {\n        \"b\": 1\n    }\n}"},
		"an escaped key":           {`{"\u0061":{"A":0}}`, `1`, `{"\u0061":{"A":0,"b":1}}`},
		"a list":                   {"{\"a\": {\"b\": [\n  0\n]}}", `[{"c":1}]`, "{\"a\": {\"b\": [\n  0,\n  {\n    \"c\": 1\n  }\n]}}"},
	} {
		after, err := addJSON([]byte(c.before), []string{"a", "b"}, c.value)
		require.NoError(t, err, name)
		assert.Equal(t, c.after, string(after), name)
	}
}

// anyJSON draws a value with white space, comments and trailing commas wherever they may be.
func anyJSON(t *rapid.T, kind byte, depth int) string {
	gap := func() string {
		return rapid.SampledFrom([]string{"", "", " ", "\n", "\r\n\t", "\n\n  ", "/* } , */", " // \"x\": ] \n", "//\r\n", "/*\n*/ "}).Draw(t, "gap")
	}
	if kind == 0 {
		return rapid.SampledFrom([]string{`1e400`, `9007199254740993`, `"// \u00e9 }"`, `null`}).Draw(t, "literal")
	}
	var items []string
	for _, key := range []string{"x", "a", "y", "b", "z"} {
		if depth > 2 || rapid.Bool().Draw(t, "absent") {
			continue
		}
		inner := rapid.SampledFrom([]byte{0, '{', '['}).Draw(t, "kind")
		if fixed, ok := map[string]byte{"a": '{', "b": '['}[key]; ok {
			inner = fixed
		}
		item := gap() + anyJSON(t, inner, depth+1) + gap()
		if kind == '{' {
			item = gap() + `"` + key + `"` + gap() + ":" + item
		}
		items = append(items, item)
	}
	text := strings.Join(items, ",")
	if items != nil && rapid.Bool().Draw(t, "comma") {
		text += ","
	}
	return string(kind) + text + gap() + string(map[byte]rune{'{': '}', '[': ']'}[kind])
}

func TestAnAdditionKeepsEveryByteAndEveryOtherValue(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		before := anyJSON(t, '{', 0)
		after, err := addJSON([]byte(before), []string{"a", "b"}, `[{"new":true}]`)
		require.NoError(t, err)

		rest := string(after)
		for i := range len(before) {
			var found bool
			_, rest, found = strings.Cut(rest, before[i:i+1])
			require.True(t, found, "a byte is lost in %q", after)
		}
		want, err := decodeJSON([]byte(before))
		require.NoError(t, err)
		if want["a"] == nil {
			want["a"] = table{}
		}
		list, _ := lookup(want, "a", "b").([]any)
		want["a"].(table)["b"] = append(list, table{"new": true})
		got, err := decodeJSON(after)
		require.NoError(t, err, "%q", after)
		require.Equal(t, want, got)
		require.Equal(t, json.Valid([]byte(before)), json.Valid(after), "%q", after)
	})
}
