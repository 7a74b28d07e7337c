// Package lineends keeps a file's line ends through an edit. Browsers and models
// return LF whatever they were given, which would make every line of a CRLF
// file look changed.
package lineends

import (
	"strings"

	"anteroom/service/internal/text/merge"
)

// Normalize turns CRLF into LF. Any other CR is content, and stays.
func Normalize(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Keep returns edited with the line ends of original. A line that the edit did
// not touch keeps its own. New and changed lines get CRLF if most of the
// original's lines have it, and LF otherwise. If original has no CRLF, edited
// is returned as it is.
func Keep(original, edited string) string {
	crlf, ends := strings.Count(original, "\r\n"), strings.Count(original, "\n")
	if crlf == 0 {
		return edited
	}
	if crlf == ends && !strings.Contains(original, "\r\r\n") { // all alike, so no diff is needed
		return strings.ReplaceAll(Normalize(edited), "\n", "\r\n")
	}
	usual := "\n"
	if 2*crlf > ends {
		usual = "\r\n"
	}
	edits := merge.DiffLines(keys(original), keys(edited))
	var out strings.Builder
	out.Grow(len(edited))
	// rest is the original from its line at on, and shift leads there from a line of edited.
	rest, at, i, shift := original, 0, 0, 0
	for line := range strings.Lines(edited) {
		for len(edits) > 0 && edits[0].After.End <= i {
			shift, edits = edits[0].Before.End-edits[0].After.End, edits[1:]
		}
		was := ""
		if len(edits) == 0 || i < edits[0].After.Start {
			for ; at <= i+shift; at++ {
				_, next, _ := strings.Cut(rest, "\n")
				was, rest = rest[:len(rest)-len(next)], next
			}
		}
		if i++; same(was, line) {
			out.WriteString(was)
		} else {
			out.WriteString(strings.Replace(Normalize(line), "\n", usual, 1))
		}
	}
	return out.String()
}

// keys drops every CR before a line's LF. Normalize leaves CRLF of a line that
// ends in CR CRLF, and that must still match its original.
func keys(text string) []byte {
	keys := make([]byte, 0, len(text))
	for line := range strings.Lines(text) {
		if text, ok := strings.CutSuffix(line, "\r\n"); ok {
			keys = append(append(keys, strings.TrimRight(text, "\r")...), '\n')
		} else {
			keys = append(keys, line...)
		}
	}
	return keys
}

// same reports whether edited, normalized already or not, is the original line.
func same(original, edited string) bool {
	original = Normalize(original)
	return original == edited || original == Normalize(edited)
}
