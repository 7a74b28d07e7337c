package passage

import (
	"slices"
	"sort"
	"strings"

	"anteroom/service/internal/text/merge"
)

// Fate is what has become of a passage.
type Fate int

// Each says more than the one before.
const (
	// Gone is a passage that was changed or removed.
	Gone Fate = iota
	// Reworded is one whose words are still there, in lines that have changed.
	Reworded
	// Moved is one whose lines are the same, elsewhere among the others.
	Moved
	// Kept is one that no edit has touched.
	Kept
)

// Place is where a passage is in another version. For one that is gone, it is the
// line nearest to where it was, or 0 if there are no lines.
type Place struct {
	First, Last int
	Fate        Fate
}

// Versions are two versions of a text, compared once for any number of passages.
type Versions struct {
	old, now *Text
	edits    []merge.Edit
}

// Compare prepares to follow passages of old into now.
func Compare(old, now *Text) *Versions {
	return &Versions{old, now, merge.DiffLines([]byte(old.plain), []byte(now.plain))}
}

// Follow returns the place of a span of the old text. It never takes for it another
// passage of the same words that has stayed where it was.
func (v *Versions) Follow(s Span) Place {
	first, last := v.old.Lines(s)
	was, is, touched := v.around(first, last, func(e merge.Edit) (merge.Span, merge.Span) { return e.Before, e.After })
	expected := is.Start + first - was.Start
	if !touched {
		return Place{expected, expected + last - first, Kept}
	}
	needle := wordsOf(v.old.Quote(s))
	if line := v.movedTo(first, last, expected); line > 0 && needle != "" {
		return Place{line, line + last - first, Moved}
	}
	if p, found := v.reworded(s, needle, was, is, maxPlaces); found {
		return p
	}
	if p, found := v.reworded(s, needle, merge.Span{End: v.old.Len()}, merge.Span{End: v.now.Len()}, 1); found {
		return p
	}
	line := min(expected, max(is.End, is.Start+1), v.now.Len())
	return Place{line, line, Gone}
}

// around widens some lines of one side to the edits that touch them, and gives what those are on the other.
func (v *Versions) around(first, last int, sides func(merge.Edit) (here, there merge.Span)) (here, there merge.Span, touched bool) {
	from := sort.Search(len(v.edits), func(i int) bool { s, _ := sides(v.edits[i]); return s.End >= first })
	to := sort.Search(len(v.edits), func(i int) bool { s, _ := sides(v.edits[i]); return s.Start >= last })
	shiftAfter := func(edits int) int {
		if edits == 0 {
			return 0
		}
		a, b := sides(v.edits[edits-1])
		return b.End - a.End
	}
	here = merge.Span{Start: first - 1, End: last}
	if touched = from < to; touched {
		a, _ := sides(v.edits[from])
		b, _ := sides(v.edits[to-1])
		here = merge.Span{Start: min(here.Start, a.Start), End: max(here.End, b.End)}
	}
	return here, merge.Span{Start: here.Start + shiftAfter(from), End: here.End + shiftAfter(to)}, touched
}

// isNew reports whether an edit has touched some lines of the new text.
func (v *Versions) isNew(first, last int) bool {
	_, _, touched := v.around(first, last, func(e merge.Edit) (merge.Span, merge.Span) { return e.After, e.Before })
	return touched
}

// movedTo returns the new copy of some lines that is nearest to where they are expected, or 0.
func (v *Versions) movedTo(first, last, expected int) (nearest int) {
	lines := v.old.plain[v.old.plainAt[first-1]:v.old.plainAt[last]]
	starts, all := places(v.now.plain, lines)
	for _, at := range starts {
		line := lineAt(v.now.plainAt, at)
		if all && int(v.now.plainAt[line-1]) == at && v.isNew(line, line+last-first) &&
			(nearest == 0 || max(line-expected, expected-line) < max(nearest-expected, expected-nearest)) {
			nearest = line
		}
	}
	return nearest
}

// reworded finds the words of a span if some lines have them as often as they did, and at most that often.
func (v *Versions) reworded(s Span, needle string, was, is merge.Span, most int) (Place, bool) {
	oldFrom, nowFrom := int(v.old.wordsAt[was.Start]), int(v.now.wordsAt[is.Start])
	before, _ := places(v.old.words[oldFrom:v.old.wordsAt[was.End]], needle)
	after, all := places(v.now.words[nowFrom:v.now.wordsAt[is.End]], needle)
	which, _ := slices.BinarySearch(before, v.old.inWords(s.Start)-oldFrom)
	if !all || len(before) != len(after) || len(after) > most || which >= len(after) {
		return Place{}, false
	}
	at := nowFrom + after[which]
	return Place{lineAt(v.now.wordsAt, at), lineAt(v.now.wordsAt, at+len(needle)-1), Reworded}, true
}

// Search is Follow for a quote whose version is no longer at hand. It fails if the quote could be in several places.
func (t *Text) Search(quote string) (_ Place, sure bool) {
	found := t.Find(quote, 1, t.Len())
	if len(found) != 1 {
		return Place{}, len(found) == 0 && strings.TrimSpace(quote) != ""
	}
	first, last := t.Lines(found[0])
	if t.Quote(t.Whole(first, last)) == quote {
		return Place{first, last, Moved}, true
	}
	return Place{first, last, Reworded}, true
}
