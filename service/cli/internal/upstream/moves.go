package upstream

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"anteroom/service/internal/text/merge"
)

const (
	// alike is the similarity from which Git, too, calls a file renamed.
	alike = 50
	// maxCompared bounds the bytes that a search for moves reads. A move
	// that it misses is a deletion, which conflicts with any edit.
	maxCompared = 256 << 20
)

// moves finds where a side moved those of the base's files that the other side changed or
// removed. For any other file, a deletion and an addition come to the same.
func moves(base, side, other Files) map[string]string {
	gone, added := missingFrom(side, base), missingFrom(base, side)
	room := maxCompared
	score := func(from, to string) int {
		a, b := base[from].Content, side[to].Content
		similarity := 0
		switch {
		case len(a) == 0 || min(len(a), len(b))*100 < max(len(a), len(b))*alike:
		case bytes.Equal(a, b):
			similarity = 100
		case room > 0:
			room -= len(a) + len(b)
			similarity = merge.Similarity(a, b)
		}
		if similarity < alike {
			return 0
		}
		// Skills hold copies of one file, which only their paths tell apart.
		return similarity<<8 + min(sharedNames(from, to), 255)
	}
	found, taken := map[string]string{}, map[string]bool{}
	for _, from := range gone {
		if kept, ok := other[from]; ok && kept.Equal(base[from]) {
			continue
		}
		to := best(added, func(to string) int { return score(from, to) })
		if to != "" && !taken[to] && best(gone, func(rival string) int { return score(rival, to) }) == from {
			found[from], taken[to] = to, true
		}
	}
	return found
}

// missingFrom lists the paths of b that a lacks.
func missingFrom(a, b Files) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b)), func(name string) bool { _, ok := a[name]; return ok })
}

// best returns the one name with the highest score above zero. It does not guess between equals.
func best(names []string, score func(string) int) (winner string) {
	highest := 0
	for _, name := range names {
		if s := score(name); s > highest {
			winner, highest = name, s
		} else if s == highest {
			winner = ""
		}
	}
	return winner
}

// sharedNames counts the names that two paths have in common at their starts and ends.
func sharedNames(a, b string) (n int) {
	x, y := strings.Split(a, "/"), strings.Split(b, "/")
	for i := 0; i < min(len(x), len(y)) && x[i] == y[i]; i++ {
		n++
	}
	for i := 1; i <= min(len(x), len(y)) && x[len(x)-i] == y[len(y)-i]; i++ {
		n++
	}
	return n
}

// dropClashingMoves forgets a move to a path at which the other side has an unrelated file.
func dropClashingMoves(ourMoves, theirMoves map[string]string, ours, theirs Files) {
	drop := func(moved, otherMoved map[string]string, other Files) {
		maps.DeleteFunc(moved, func(from, to string) bool {
			_, taken := other[to]
			return taken && otherMoved[from] != to
		})
	}
	drop(ourMoves, theirMoves, theirs)
	drop(theirMoves, ourMoves, ours)
}
