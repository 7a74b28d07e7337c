// Package merge compares and merges text by line.
//
// [Diff] is the one differ, for lines and for words. [Lines] merges three ways
// on top of it and agrees with git merge-file, which means choosing the same
// diff as Git where several are equally short. Nothing here looks at a clock:
// the same input always gives the same answer, at a cost that grows with its size.
//
// The differ is our own because sergi/go-diff (v1.4.5) is quadratic, and its only
// bound is a timeout, which makes the answer depend on load. In CPU time, with
// no timeout:
//
//	Lines                            go-diff   Diff
//	400 of prose, a few edits        27 µs     34 µs
//	40,000 unrelated                 8.4 s     14 ms
//	20,000 shuffled                  4.1 s     22 ms
//	20,000 of one letter (40 KB)     1.1 s     51 ms
//	40,000 of one letter (80 KB)     4.4 s     70 ms
//	2,000,000 of one letter (4 MB)   not run   2.2 s
//
// Dropping the lines that one side lacks helps it with unrelated lines only. And
// of 3,000 random merges, 21 differ from git merge-file with go-diff and the
// same sliding, 9 of them by missing a conflict; with Diff, none does.
package merge

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// Span is the tokens from Start up to, but without, End.
type Span struct{ Start, End int }

// Len counts the tokens of a span.
func (s Span) Len() int { return s.End - s.Start }

// Edit replaces a span of the first sequence with a span of the second. Either
// may be empty.
type Edit struct{ Before, After Span }

// Diff returns the edits that turn before into after, in order and with at
// least one equal token between two of them. On huge, repetitive input the
// edits are correct but may be longer than they need be.
func Diff(before, after []string) []Edit {
	token := func(i int) string {
		if i < len(before) {
			return before[i]
		}
		return after[i-len(before)]
	}
	hash := func(i int) uint64 { return maphash.String(seed, token(i)) }
	return diff(number(len(before)+len(after), hash, func(i, j int) bool { return token(i) == token(j) }), len(before))
}

// diff compares the first n of some numbered tokens with the rest.
func diff(tokens []int32, n int) []Edit {
	a, b := side{tokens[:n], make([]bool, n)}, side{tokens[n:], make([]bool, len(tokens)-n)}
	head, tail := commonEnds(a.tokens, b.tokens)
	counts := make([]int32, len(tokens))
	search(a.candidates(b, counts, head, tail), b.candidates(a, counts, head, tail))
	a.slide(b)
	b.slide(a)

	edits := func(yield func(Edit) bool) {
		for i, j := 0, 0; i <= n; {
			e := Edit{a.runAt(i), b.runAt(j)}
			if e.Before.Len()+e.After.Len() > 0 && !yield(e) {
				return
			}
			i, j = e.Before.End+1, e.After.End+1
		}
	}
	count := 0
	for range edits {
		count++
	}
	return slices.AppendSeq(slices.Grow([]Edit(nil), count), edits)
}

// side is one of the two sequences, with equal tokens numbered alike.
type side struct {
	tokens  []int32
	changed []bool
}

func commonEnds[T comparable](a, b []T) (head, tail int) {
	most := min(len(a), len(b))
	for head < most && a[head] == b[head] {
		head++
	}
	for head+tail < most && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// candidates marks the tokens that are not worth matching as changed, and
// returns the rest: a token that the other side lacks cannot match, and a
// common one, such as a blank line, should not tie two unrelated passages.
func (s side) candidates(other side, counts []int32, head, tail int) sequence {
	clear(counts)
	for _, token := range other.tokens {
		counts[token]++
	}
	common := int32(min(1024, 1<<((bits.Len(uint(len(s.tokens)))+1)/2)))
	middle := s.tokens[head : len(s.tokens)-tail]
	// around counts the unmatched and the common tokens next to i, in one direction.
	around := func(i, step int) (unmatched, frequent int) {
		const window = 100
		for k := i + step; k >= max(0, i-window) && k <= min(len(middle)-1, i+window); k += step {
			switch n := counts[middle[k]]; {
			case n == 0:
				unmatched++
			case n >= common:
				frequent++
			default:
				return unmatched, frequent
			}
		}
		return unmatched, frequent
	}
	isolated := func(i int) bool {
		above, frequentAbove := around(i, -1)
		if above == 0 {
			return false
		}
		below, frequentBelow := around(i, 1)
		return below > 0 && 3*(frequentAbove+frequentBelow+2) < above+below
	}
	kept := sequence{make([]int32, 0, len(middle)), make([]int32, 0, len(middle)), s.changed}
	for i, token := range middle {
		if n := counts[token]; n == 0 || n >= common && isolated(i) {
			s.changed[head+i] = true
		} else {
			kept.tokens, kept.places = append(kept.tokens, token), append(kept.places, int32(head+i))
		}
	}
	return kept
}

// runAt is the run of changed tokens that starts at i, and may be empty.
func (s side) runAt(i int) Span {
	end := i
	for end < len(s.changed) && s.changed[end] {
		end++
	}
	return Span{i, end}
}

// runBefore is the run of changed tokens that ends at i, and may be empty.
func (s side) runBefore(i int) Span {
	start := i
	for start > 0 && s.changed[start-1] {
		start--
	}
	return Span{start, i}
}

// slide moves each run of changes that could sit in several places: next to a
// change of the other side if it can, or else as far down as it goes.
// Two people who made the same edit then get the same diff.
func (s side) slide(other side) {
	run, opposite := s.runAt(0), other.runAt(0)
	up := func() bool {
		if run.Start == 0 || s.tokens[run.Start-1] != s.tokens[run.End-1] {
			return false
		}
		s.changed[run.Start-1], s.changed[run.End-1] = true, false
		run = Span{s.runBefore(run.Start - 1).Start, run.End - 1}
		opposite = other.runBefore(opposite.Start - 1)
		return true
	}
	down := func() bool {
		if run.End == len(s.tokens) || s.tokens[run.Start] != s.tokens[run.End] {
			return false
		}
		s.changed[run.Start], s.changed[run.End] = false, true
		run = Span{run.Start + 1, s.runAt(run.End).End}
		opposite = other.runAt(opposite.End + 1)
		return true
	}
	for {
		aligned := false
		// Runs that meet become one, which may then slide further.
		for size := 0; size != run.Len(); {
			size = run.Len()
			for moved := true; moved; {
				moved = up()
			}
			aligned = opposite.Len() > 0
			for down() {
				aligned = aligned || opposite.Len() > 0
			}
		}
		for aligned && opposite.Len() == 0 {
			up()
		}
		if run.End == len(s.tokens) {
			return
		}
		run, opposite = s.runAt(run.End+1), other.runAt(opposite.End+1)
	}
}
