package prose

import (
	"slices"
	"strings"
	"unicode/utf8"

	"anteroom/service/internal/text/merge"
)

// step is one block of a diff. A side is nil where the block is absent.
type step struct {
	old, now *block
	moved    bool
}

func (s step) same() bool { return s.old != nil && s.now != nil && s.old.key == s.now.key }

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
	i, j := 0, 0
	for _, e := range append(edits, merge.Edit{After: merge.Span{Start: len(after), End: len(after)}}) {
		for ; j < e.After.Start; i, j = i+1, j+1 {
			steps = append(steps, step{old: before[i], now: after[j]})
		}
		steps = pair(steps, before[e.Before.Start:e.Before.End], after[e.After.Start:e.After.End], moved)
		i, j = e.Before.End, e.After.End
	}
	return steps
}

func (b *block) movable() bool { return b.kind != line && b.size >= minMovedBytes }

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
		for _, b := range old[:i] {
			steps = append(steps, step{old: b, moved: moved(b)})
		}
		for _, b := range now[:j] {
			steps = append(steps, step{now: b, moved: moved(b)})
		}
		old, now = old[i:], now[j:]
	}
	for len(old) > 0 && len(now) > 0 {
		n, m := min(len(old), window), min(len(now), window)
		i, j := 0, 0
		for _, p := range bestPairs(old[:n], now[:m], moved) {
			apart(p[0]-i, p[1]-j)
			steps = append(steps, step{old: old[0], now: now[0]})
			old, now, i, j = old[1:], now[1:], p[0]+1, p[1]+1
		}
		// What follows the last pair gets another chance, if that is progress.
		if i+j < window/2 {
			apart(n-i, m-j)
		}
	}
	apart(len(old), len(now))
	return steps
}

// bestPairs keeps order and maximises likeness.
func bestPairs(old, now []*block, moved func(*block) bool) (pairs [][2]int) {
	if a, b := old[0], now[0]; len(old)+len(now) == 2 && a.kind.alwaysPairs() && sameSort(a, b) && !moved(a) && !moved(b) {
		return [][2]int{{0, 0}}
	}
	var best [window + 1][window + 1]int16
	var oldWords, nowWords [window][]uint32
	for i, a := range slices.Backward(old) {
		for j, b := range slices.Backward(now) {
			best[i][j] = max(best[i+1][j], best[i][j+1])
			if !sameSort(a, b) {
				continue
			}
			if oldWords[i] == nil {
				oldWords[i] = a.words()
			}
			if nowWords[j] == nil {
				nowWords[j] = b.words()
			}
			if score := likeness(a.kind, oldWords[i], nowWords[j]); score > 0 && !moved(a) && !moved(b) {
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

func sameSort(a, b *block) bool { return a.kind == b.kind && a.variant == b.variant }

func (k kind) alwaysPairs() bool { return k == list || k == table || k.holdsLines() }

// likeness is the percentage of words in common, or 0 for blocks that must not pair.
func likeness(k kind, x, y []uint32) int16 {
	total, shortest, common := len(x)+len(y), min(len(x), len(y)), 0
	for len(x) > 0 && len(y) > 0 {
		switch {
		case x[0] < y[0]:
			x = x[1:]
		case x[0] > y[0]:
			y = y[1:]
		default:
			x, y, common = x[1:], y[1:], common+1
		}
	}
	score := int16(200 * common / max(total, 1))
	// A sentence that grew into a paragraph is still there.
	extended := common >= 3 && 4*common >= 3*shortest
	if score >= alike || extended || k.alwaysPairs() {
		return max(score, 1)
	}
	return 0
}

// words returns the sorted hashes of the words in a block.
func (b *block) words() []uint32 {
	bag := b.appendWords(make([]uint32, 0, min(b.size/4, 256)))
	slices.Sort(bag)
	return bag
}

func (b *block) appendWords(bag []uint32) []uint32 {
	for text := strings.ToLower(b.text.text); text != ""; {
		n := wordLength(text)
		if text[0] >= utf8.RuneSelf || startsWithLetter(text) {
			bag = append(bag, hash(text[:n]))
		}
		text = text[n:]
	}
	for _, child := range b.children {
		bag = child.appendWords(bag)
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
