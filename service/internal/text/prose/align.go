package prose

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"anteroom/service/internal/text/merge"
)

// step is one block of a diff. A side is nil where the block is absent.
type step struct {
	old, now *block
	// same is set if nothing changed, and moved at both places of a block that moved.
	same, moved bool
	// respelled is the old source, where the rendering hides a change to it.
	respelled *spelling
}

func paired(old, now *block) step {
	alike := old.key == now.key || old.kind == label && old.text.text == now.text.text
	return step{old: old, now: now, same: alike && old.form(true) == now.form(true)}
}

// shown returns the new block, if there is one.
func (s step) shown() *block { return cmp.Or(s.now, s.old) }

func (s step) state() state {
	switch {
	case s.old == nil:
		return added
	case s.now == nil:
		return removed
	}
	return unchanged
}

func (s step) class() string {
	if s.moved {
		return s.state().class() + " pr-moved"
	}
	return s.state().class()
}

const (
	// window bounds how many blocks of each side are compared with each other.
	window = 24
	// alike is the percentage of words that an edited block keeps. Below it, the
	// two versions read better apart.
	alike = 40
	// Shorter blocks are equal by chance.
	minMovedBytes = 24
)

// align matches the children of two blocks: equal ones first, then similar ones.
func align(before, after []*block) []step {
	edits := merge.Diff(keys(before), keys(after))
	gone, come := map[string]bool{}, map[string]bool{}
	for _, e := range edits {
		for _, b := range before[e.Before.Start:e.Before.End] {
			if b.movable() {
				gone[b.key] = true
			}
		}
		for _, b := range after[e.After.Start:e.After.End] {
			if b.movable() {
				come[b.key] = true
			}
		}
	}
	moved := func(b *block) bool { return b.movable() && gone[b.key] && come[b.key] }

	steps := make([]step, 0, len(after)+len(edits))
	old, now := 0, 0
	for i, j := range matches(edits, len(after)) {
		steps = append(pair(steps, before[old:i], after[now:j], moved), paired(before[i], after[j]))
		old, now = i+1, j+1
	}
	return pair(steps, before[old:], after[now:], moved)
}

// matches yields the indexes of the tokens that edits leave alone, given how many the second side has.
func matches(edits []merge.Edit, count int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		i, j := 0, 0
		for _, e := range append(edits, merge.Edit{After: merge.Span{Start: count}}) {
			for ; j < e.After.Start; i, j = i+1, j+1 {
				if !yield(i, j) {
					return
				}
			}
			i, j = e.Before.End, e.After.End
		}
	}
}

func (b *block) movable() bool {
	if b.kind == column {
		return b.variant == headRow
	}
	return b.kind != line && b.size >= minMovedBytes
}

func keys(blocks []*block) []string {
	all := make([]string, len(blocks))
	for i, b := range blocks {
		all[i] = b.key
	}
	return all
}

// pair finds which of some removed blocks were edited into which added ones.
func pair(steps []step, old, now []*block, moved func(*block) bool) []step {
	apart := func(i, j int) {
		for i+j > 0 {
			// What goes on in an open frame comes before what closes it.
			if j == 0 || i > 0 && old[0].continues >= now[0].continues {
				steps, old, i = append(steps, step{old: old[0], moved: moved(old[0])}), old[1:], i-1
			} else {
				steps, now, j = append(steps, step{now: now[0], moved: moved(now[0])}), now[1:], j-1
			}
		}
	}
	// A long block may stay in the window while thousands pass on the other side.
	known := bags{}
	for len(old) > 0 && len(now) > 0 {
		n, m := min(len(old), window), min(len(now), window)
		maps.DeleteFunc(known, func(b *block, _ []uint32) bool { return !slices.Contains(old[:n], b) && !slices.Contains(now[:m], b) })
		i, j := 0, 0
		for _, p := range bestPairs(old[:n], now[:m], moved, known) {
			apart(p[0]-i, p[1]-j)
			steps = append(steps, paired(old[0], now[0]))
			old, now, i, j = old[1:], now[1:], p[0]+1, p[1]+1
		}
		// What follows the last pair gets another chance, if that is progress.
		switch surplus := len(old) - len(now); {
		case i+j >= window/2:
		case surplus > window/2: // the other side's matches may be yet to come
			apart(min(n-i, surplus), 0)
		case surplus < -window/2:
			apart(0, min(m-j, -surplus))
		default:
			apart(n-i, m-j)
		}
	}
	apart(len(old), len(now))
	return steps
}

// bestPairs keeps order and maximises likeness.
func bestPairs(old, now []*block, moved func(*block) bool, known bags) (pairs [][2]int) {
	if a, b := old[0], now[0]; len(old)+len(now) == 2 && (a.kind.alwaysPairs() || a.kind == row) && sameSort(a, b) && !moved(a) && !moved(b) {
		return [][2]int{{0, 0}}
	}
	var best [window + 1][window + 1]int32
	var oldWords, nowWords [window][]uint32
	for i, a := range slices.Backward(old) {
		for j, b := range slices.Backward(now) {
			best[i][j] = max(best[i+1][j], best[i][j+1])
			if !sameSort(a, b) {
				continue
			}
			if oldWords[i] == nil {
				oldWords[i] = known.of(a)
			}
			if nowWords[j] == nil {
				nowWords[j] = known.of(b)
			}
			if score := likeness(a, b, oldWords[i], nowWords[j]); score > 0 && !moved(a) && !moved(b) {
				best[i][j] = max(best[i][j], score+best[i+1][j+1])
			}
		}
	}
	for i, j := 0, 0; best[i][j] > 0; {
		switch best[i][j] {
		case best[i+1][j]:
			i++
		case best[i][j+1]:
			j++
		default:
			pairs = append(pairs, [2]int{i, j})
			i, j = i+1, j+1
		}
	}
	return pairs
}

// sameSort reports whether one block can be an edit of the other.
func sameSort(a, b *block) bool {
	if a.kind == hidden || a.kind == label || a.kind == line {
		return a.kind == b.kind && a.variant == b.variant
	}
	return a.kind == b.kind || a.kind.isProse() && b.kind.isProse()
}

func (k kind) alwaysPairs() bool { return k == table || k == column || k == label || k.holdsLines() }

// likeness weighs the words that two blocks have in common. It is 0 if they must not pair.
func likeness(a, b *block, x, y []uint32) int32 {
	if len(x) > len(y) {
		x, y = y, x
	}
	total, shortest, common := len(x)+len(y), len(x), 0
	for len(x) > 0 && len(y) > 0 {
		switch {
		case x[0] < y[0]:
			x = x[1:]
		case x[0] > y[0] && len(y) > 8*len(x): // the shorter block sets the cost
			next, _ := slices.BinarySearch(y, x[0])
			y = y[next:]
		case x[0] > y[0]:
			y = y[1:]
		default:
			x, y, common = x[1:], y[1:], common+1
		}
	}
	percent := 200 * common / max(total, 1)
	// A sentence that grew into a paragraph is still there, and a row goes by its first cell.
	extended := common >= 3 && 4*common >= 3*shortest && a.kind == b.kind
	named := a.kind == row && a.children[0].size > 0 && a.children[0].text.text == b.children[0].text.text
	if percent >= alike || extended || named || a.kind.alwaysPairs() || a.text.text == b.text.text && a.kind.isProse() {
		return int32(1 + percent + 10*common)
	}
	return 0
}

// bags has the sorted hashes of the words in some blocks.
type bags map[*block][]uint32

func (known bags) of(b *block) []uint32 {
	if known[b] == nil {
		known[b] = b.appendWords(make([]uint32, 0, min(b.size/4, 256)))
		slices.Sort(known[b])
	}
	return known[b]
}

func (b *block) appendWords(bag []uint32) []uint32 {
	var done, start int32
	for _, r := range b.text.runs {
		if r.style&atomic != 0 {
			bag, done = append(appendWords(bag, b.text.text[done:start]), hash(b.text.text[start:r.end])), r.end
		}
		start = r.end
	}
	bag = appendWords(bag, b.text.text[done:])
	for _, child := range b.children {
		if !child.alone {
			bag = child.appendWords(bag)
		}
	}
	return bag
}

func appendWords(bag []uint32, text string) []uint32 {
	for text = strings.ToLower(text); text != ""; {
		n := wordLength(text)
		if text[0] >= utf8.RuneSelf || startsWithLetter(text) {
			bag = append(bag, hash(text[:n]))
		}
		text = text[n:]
	}
	return bag
}

// hash is FNV-1a, which the standard library has only for byte slices.
func hash(word string) uint32 {
	h := uint32(2166136261)
	for i := range len(word) {
		h = (h ^ uint32(word[i])) * 16777619
	}
	return h
}
