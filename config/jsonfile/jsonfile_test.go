package jsonfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/config/jsonfile"
)

func TestAFaultHasItsLineAndCause(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"{\n\"a\": 1,\n}":           "line 2 has a trailing comma",
		"{\"a\": [\r\n1,\r\n\r\n]}": "line 2 has a trailing comma",
		"{\n// why\n\"a\": 1}":      "line 2 has a comment, which JSON does not allow",
		"{\n\n'a': 1}":              `line 3 has a quote other than "`,
		"{“a”: 1}":                  `line 1 has a quote other than "`,
		"{\"a\": 1,\n\"a\": 2}":     "line 2 gives a name a second time",
		"{\n\"a\": \"caf\xe9\"}":    "line 2 is not UTF-8",
		"{\n\"a\": 1\n\n":           "line 2 ends before the JSON does",
		" ":                         "line 1 ends before the JSON does",
		"```json\n{}":               "line 1 has a Markdown fence",
		"[\nNaN]":                   "line 2 has NaN or Infinity, which are no numbers in JSON",
		"{}\n{}":                    "line 2 has something after the end of the JSON",
		"{\n\"é\": secret}":         "line 2 has an unexpected character in column 6",
	} {
		assert.EqualError(t, jsonfile.Check([]byte(text)), want, "%q", text)
	}
	assert.NoError(t, jsonfile.Check([]byte("\r\n{\"a\": [\",]\", null]}\r\n")))
}
