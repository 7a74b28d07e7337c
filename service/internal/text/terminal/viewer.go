package terminal

import (
	"slices"
	"strings"
	"unicode/utf8"

	"anteroom/service/api"
)

// Changes returns what a viewer who has seen one screen needs to see another, or
// nil if that is nothing.
func Changes(seen, now *api.Screen) *api.Screen {
	if seen == nil || now == nil || seen.TerminalSize != now.TerminalSize {
		return now
	}
	changes := &api.Screen{TerminalSize: now.TerminalSize, Cursor: now.Cursor, Lines: []api.ScreenLine{}}
	for row, line := range now.Lines {
		if !slices.Equal(line.Spans, seen.Lines[row].Spans) {
			changes.Lines = append(changes.Lines, line)
		}
	}
	sameCursor := seen.Cursor == now.Cursor || seen.Cursor != nil && now.Cursor != nil && *seen.Cursor == *now.Cursor
	if len(changes.Lines) == 0 && sameCursor {
		return nil
	}
	return changes
}

// pieceBytes bounds how much of a long transcript is copied at once.
const pieceBytes = 32 << 10

// Reader follows a transcript for one viewer. The zero value is at its start.
type Reader struct {
	// The viewer has so many bytes of the final text, and then recent.
	final  int
	recent string
}

// Next returns what the viewer must take off the end of its text, from the start of a
// line on, and what it must then add. It says whether there is more to come at once.
func (r *Reader) Next(t *Terminal) (erased, added string, more bool) {
	final, recent := t.Text()
	final = final[r.final:]
	if cut := len(r.recent) + pieceBytes; len(final) > cut {
		for !utf8.RuneStart(final[cut]) {
			cut--
		}
		final, recent, more = final[:cut], "", true
	}
	now := final + recent
	kept := Unchanged(r.recent, now)
	erased, added = r.recent[kept:], now[kept:]
	r.final, r.recent = r.final+len(final), recent
	return erased, added, more
}

// Unchanged is the length of old if now only continues it, and otherwise that of the
// whole lines with which both begin.
func Unchanged(old, now string) int {
	if strings.HasPrefix(now, old) {
		return len(old)
	}
	same := 0
	for same < len(now) && old[same] == now[same] {
		same++
	}
	return strings.LastIndexByte(old[:same], '\n') + 1
}
