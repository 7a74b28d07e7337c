package upstream

import (
	"bytes"
	"slices"

	"anteroom/service/internal/text/lineends"
	"anteroom/service/internal/text/merge"
)

// The lines around a conflict, as editors know them.
const (
	ourMarker    = "<<<<<<< ours"
	middleMarker = "======="
	theirMarker  = ">>>>>>> upstream"
)

// mergeText merges by line. Unless the result is clean, it has markers.
func mergeText(base, ours, theirs []byte) (content []byte, clean bool, _ error) {
	result, err := merge.Lines(base, ours, theirs)
	if err != nil || len(result.Conflicts) == 0 {
		return result.Text, err == nil, err
	}
	// A side that changed the line ends seems to have changed every line.
	ends := theirs
	if hasCRLF(ours) != hasCRLF(base) {
		ends = ours
	}
	base, ours, theirs = withLF(base), withLF(ours), withLF(theirs)
	if result, err = merge.Lines(base, ours, theirs); err != nil {
		return nil, false, err
	}
	if content, clean = result.Text, len(result.Conflicts) == 0; !clean {
		// The two ways round differ only in the conflicts.
		reverse, err := merge.Lines(base, theirs, ours)
		if err != nil {
			return nil, false, err
		}
		content = mark(result.Text, reverse.Text)
	}
	return []byte(lineends.Keep(string(ends), string(content))), clean, nil
}

func hasCRLF(text []byte) bool { return bytes.Contains(text, []byte("\r\n")) }

func withLF(text []byte) []byte { return []byte(lineends.Normalize(string(text))) }

// mark puts markers around each difference.
func mark(ours, theirs []byte) []byte {
	our, their := slices.Collect(bytes.Lines(ours)), slices.Collect(bytes.Lines(theirs))
	var marked []byte
	section := func(lines [][]byte, marker string) {
		if marked = append(marked, bytes.Join(lines, nil)...); len(marked) > 0 && marked[len(marked)-1] != '\n' {
			marked = append(marked, '\n')
		}
		marked = append(marked, marker+"\n"...)
	}
	at := 0
	for _, e := range merge.DiffLines(ours, theirs) {
		section(our[at:e.Before.Start], ourMarker)
		section(our[e.Before.Start:e.Before.End], middleMarker)
		section(their[e.After.Start:e.After.End], theirMarker)
		at = e.Before.End
	}
	return append(marked, bytes.Join(our[at:], nil)...)
}
