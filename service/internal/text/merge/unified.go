package merge

import (
	"bytes"
	"fmt"
	"strings"
)

// Unified gives the hunks of a unified diff with three lines of context. If they would
// take more than most bytes, it gives none, and reports that they do not fit.
func Unified(before, after []byte, most int) (hunks string, fits bool) {
	const context = 3
	var out strings.Builder
	old, fresh, oldLines := lineReader{rest: before}, lineReader{rest: after}, countLines(before)
	write := func(mark byte, r *lineReader, start, end int) {
		for r.at < end && out.Len() <= most {
			if line := r.next(); r.at > start {
				out.WriteByte(mark)
				if out.Write(line); !bytes.HasSuffix(line, []byte("\n")) {
					out.WriteString("\n\\ No newline at end of file\n")
				}
			}
		}
	}
	for edits := DiffLines(before, after); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].Before.Start-edits[n-1].Before.End <= 2*context {
			n++
		}
		first, last := edits[0], edits[n-1]
		lead, trail := min(context, first.Before.Start), min(context, oldLines-last.Before.End)
		at := first.Before.Start - lead
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", hunkRange(at, last.Before.End+trail), hunkRange(first.After.Start-lead, last.After.End+trail))
		for _, e := range edits[:n] {
			write(' ', &old, at, e.Before.Start)
			write('-', &old, e.Before.Start, e.Before.End)
			write('+', &fresh, e.After.Start, e.After.End)
			at = e.Before.End
		}
		if write(' ', &old, at, at+trail); out.Len() > most {
			return "", false
		}
		edits = edits[n:]
	}
	return out.String(), true
}

// hunkRange names an empty range by the line before it.
func hunkRange(start, end int) string { return fmt.Sprintf("%d,%d", min(start+1, end), end-start) }

// A lineReader has passed at lines of a text.
type lineReader struct {
	rest []byte
	at   int
}

func (r *lineReader) next() (line []byte) {
	n := bytes.IndexByte(r.rest, '\n') + 1
	if n == 0 {
		n = len(r.rest)
	}
	line, r.rest, r.at = r.rest[:n], r.rest[n:], r.at+1
	return line
}
