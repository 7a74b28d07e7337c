package prose

import (
	"slices"
	"strings"

	"anteroom/service/internal/text/merge"
)

// A block is a piece of a paragraph that has half of its words, and this many bytes of them.
const minPieceBytes = 12

// cutParagraphs finds the paragraphs that were split into several blocks, or joined from
// several, and cuts them to match. Otherwise all but one piece would be removed and added.
func cutParagraphs(steps []step) {
	for range 2 { // a join is a split, seen from the other side
		for i := 0; i < len(steps); i++ {
			if s := steps[i]; !s.same && s.old != nil && s.now != nil && s.old.kind == paragraph && !s.old.runsOn && !s.now.runsOn {
				i = cutOld(steps, i)
			}
		}
		for i, s := range steps {
			steps[i].old, steps[i].now = s.now, s.old
		}
	}
}

// cutOld shares out the old paragraph of one step among the blocks added around it. It
// returns the last step that got a piece.
func cutOld(steps []step, at int) int {
	isAdded := func(i int) bool { return i >= 0 && i < len(steps) && steps[i].old == nil }
	from, to := at, at+1
	for isAdded(from - 1) {
		from--
	}
	for isAdded(to) {
		to++
	}
	whole, size := steps[at].old, steps[at].old.size
	var shares []share
	for i := from; i < to; i++ {
		if b := steps[i].now; i == at || b.kind.isProse() && !steps[i].moved && b.size <= 2*whole.size {
			shares, size = append(shares, share{step: i}), size+b.size
		}
	}
	if len(shares) == 1 || size > maxMergedBytes {
		return at
	}
	shareOut(whole, steps, shares)
	shares = slices.DeleteFunc(shares, func(s share) bool { return s.step != at && (s.kept < minPieceBytes || 2*s.kept < s.size) })
	var unshown []string // pieces have no source to show
	for _, s := range shares {
		unshown = append(unshown, steps[s.step].now.unshown()...)
	}
	if len(shares) == 1 || slices.ContainsFunc(shares, func(s share) bool { return s.kept == 0 }) || !slices.Equal(unshown, whole.unshown()) {
		return at
	}
	shares[0].start = 0
	end := len(whole.text.text)
	for i, s := range slices.Backward(shares) {
		piece := whole.piece(s.start, end).sealed()
		if i > 0 {
			piece.runsOn, piece.continues = true, uint8(len(piece.in.path()))
		}
		steps[s.step], end = paired(piece, steps[s.step].now), s.start
	}
	return shares[len(shares)-1].step
}

// share is what one new block has of an old paragraph.
type share struct {
	step int
	// size counts the bytes of its words, and kept of those that the paragraph has.
	size, kept int
	// start is the offset in the paragraph at which it begins.
	start int
}

// shareOut fills in the shares, from one comparison of all their words.
func shareOut(whole *block, steps []step, shares []share) {
	type place struct{ share, word int32 }
	var (
		old, starts = withoutSpaces(whole.text)
		now         []string
		places      []place
	)
	for i, s := range shares {
		keys, _ := withoutSpaces(steps[s.step].now.text)
		for j, key := range keys {
			shares[i].size += len(key)
			now, places = append(now, key), append(places, place{int32(i), int32(j)})
		}
	}
	free := 0 // the first old word after those that are taken
	for i, j := range matches(merge.Diff(old, now), len(now)) {
		s := &shares[places[j].share]
		if s.kept == 0 {
			s.start = starts[max(i-int(places[j].word), free)]
		}
		s.kept, free = s.kept+len(now[j]), i+1
	}
}

func withoutSpaces(in inline) (keys []string, starts []int) {
	all := cutWords(in)
	keys, starts = all.keys[:0], all.starts[:0]
	for i, key := range all.keys {
		if strings.TrimSpace(key) != "" {
			keys, starts = append(keys, key), append(starts, all.starts[i])
		}
	}
	return keys, starts
}

// piece returns a leaf with only the text between two offsets.
func (b *block) piece(from, to int) *block {
	p := *b
	p.line, p.text, p.written = b.lineAt(from), inline{text: b.text.text[from:to]}, nil
	for i, end := b.text.at(from), from; end < to; i++ {
		r := b.text.runs[i]
		end = min(int(r.end), to)
		r.end = int32(end - from)
		p.text.runs = append(p.text.runs, r)
	}
	later := b.text.breaksFrom(from + 1)
	for _, next := range later[:len(later)-min(len(later), len(b.text.breaksFrom(to)))] {
		p.text.breaks = append(p.text.breaks, lineStart{next.at - int32(from), next.line})
	}
	return &p
}
