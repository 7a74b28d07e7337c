package prose

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"anteroom/service/internal/text/markdown"
	"anteroom/service/internal/text/merge"
)

const (
	contextLines = 3
	// A longer block is folded even beside a change.
	contextBytes = 500
	// A fold that hides less saves the reader nothing.
	minFoldBytes = 120
)

// folding writes the steps of a block's children, with what did not change folded away.
func (w *writer) folding(parent *block, steps []step) {
	for s, folded := range stretches(folds(steps, parent.kind), 0) {
		if folded {
			w.fold(parent, steps[s.Start:s.End])
		} else {
			w.steps(parent, steps[s.Start:s.End])
		}
	}
}

// stretches yields the spans of equal values, from an index on.
func stretches(folded []bool, from int) iter.Seq2[merge.Span, bool] {
	return func(yield func(merge.Span, bool) bool) {
		for to := from; from < len(folded); from = to {
			for to < len(folded) && folded[to] == folded[from] {
				to++
			}
			if !yield(merge.Span{Start: from, End: to}, folded[from]) {
				return
			}
		}
	}
}

// folds says which steps to fold: unchanged ones, but for some context, and the
// heading and the start of each frame that a change stands under.
func folds(steps []step, parent kind) []bool {
	reach := 1
	if parent.holdsLines() {
		reach = contextLines
	}
	folded := make([]bool, len(steps))
	section := -1
	var openers [markdown.MaxDepth]int
	for i, s := range steps {
		b := s.shown()
		for depth := range len(b.in.path()) - int(b.continues) {
			openers[int(b.continues)+depth] = i
		}
		if !s.same {
			for _, opener := range openers[:b.continues] {
				folded[opener] = false
			}
			if section >= 0 {
				folded[section] = false
			}
			continue
		}
		near := slices.ContainsFunc(steps[max(i-reach, 0):min(i+reach+1, len(steps))], func(s step) bool { return !s.same })
		isHead := s.now.kind == row && s.now.variant == headRow
		folded[i] = !isHead && (!near || s.now.size > contextBytes && s.now.kind != line)
		if s.now.kind == heading {
			// A heading after a change introduces nothing that is shown.
			section, folded[i] = i, true
		}
	}
	for from := 0; from < len(steps); from++ {
		to, size := from, 0
		for ; to < len(steps) && folded[to]; to++ {
			size += int(steps[to].now.size) + 1
		}
		if size < minFoldBytes && (to-from < len(steps) || parent == code || parent == hidden) {
			clear(folded[from:to])
		}
		from = to
	}
	return folded
}

func (w *writer) fold(parent *block, steps []step) {
	unit := "block"
	switch {
	case slices.ContainsFunc(steps, func(s step) bool { return s.now.kind == line && s.now.variant == cutLine }):
		unit = "piece"
	case parent.kind.holdsLines():
		unit = "line"
	case parent.kind == table:
		unit = "row"
	}
	if len(steps) > 1 {
		unit += "s"
	}
	summary := fmt.Sprintf(`<details class="pr-fold"><summary>%d unchanged %s</summary>`, len(steps), unit)
	w.folded++
	if parent.kind == table {
		// Rows cannot be inside details, so the style sheet hides them.
		w.put(`<tbody class="pr-fold-rows"><tr><td colspan="`, strconv.Itoa(len(w.columns)), `">`, summary, "</details></td></tr>")
		for _, s := range steps {
			w.step(s)
		}
		w.put("</tbody>")
	} else {
		w.put(summary)
		w.steps(parent, steps)
		w.put("</details>")
	}
	w.folded--
}
