package prose

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"anteroom/service/internal/text/merge"
)

const (
	contextLines = 3
	// A longer block is folded even beside a change.
	contextBytes = 500
	// A fold that hides less saves the reader nothing.
	minFoldBytes = 120
)

// whole writes a file that is new or deleted. Tinting all of it would only make it harder to read.
func (w *writer) whole(root *block, class string, how state) {
	w.marks += len(root.children)
	w.start(root, class, how, nil)
	w.blocks(root, how)
	w.end(root)
}

// changes writes the children of a block that both sides have.
func (w *writer) changes(old, now *block) {
	if now.kind == row {
		for i, after := range now.children {
			w.start(after, "", unchanged, nil)
			w.merged(old.children[i], after)
			w.end(after)
		}
		return
	}
	w.colour(now)
	w.colour(old)
	steps := align(old.children, now.children)
	for s, folded := range stretches(folds(steps, now.kind), 0) {
		if folded {
			w.fold(now, steps[s.Start:s.End])
		} else {
			w.steps(now, steps[s.Start:s.End])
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

// folds says which steps to fold: unchanged ones, but for some context and the
// heading that each change stands under.
func folds(steps []step, parent kind) []bool {
	reach := 1
	if parent.holdsLines() {
		reach = contextLines
	}
	folded := make([]bool, len(steps))
	section := -1
	for i, s := range steps {
		if !s.same() {
			if section >= 0 {
				folded[section] = false
			}
			continue
		}
		near := slices.ContainsFunc(steps[max(i-reach, 0):min(i+reach+1, len(steps))], func(s step) bool { return !s.same() })
		isHead := s.now.kind == row && s.now.variant != ""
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
		if size < minFoldBytes && to-from < len(steps) {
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
	case parent.kind == list:
		unit = "item"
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
		w.put(`<tbody class="pr-fold-rows"><tr><td colspan="`, parent.variant, `">`, summary, "</details></td></tr>")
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

func (w *writer) steps(parent *block, steps []step) {
	w.group(parent, func() {
		for _, s := range steps {
			w.step(s)
		}
	})
}

func (w *writer) step(s step) {
	b, how := s.now, added
	switch {
	case w.full:
	case s.same():
		w.block(b, "", unchanged, s.old)
	case s.now == nil:
		b, how = s.old, removed
		fallthrough
	case s.old == nil:
		class := how.class()
		if s.moved {
			class += " pr-moved"
		}
		w.marks++
		w.block(b, class, how, nil)
	case b.kind == line:
		w.changedLine(s.old, b)
	case b.kind.isLeaf():
		w.start(b, "pr-changed", unchanged, nil)
		w.merged(s.old, b)
		w.end(b)
	default:
		w.start(b, "", unchanged, nil)
		w.changes(s.old, b)
		w.end(b)
	}
}

func (w *writer) number(attribute string, n int32) {
	var digits [11]byte
	w.put(" ", attribute, `="`, string(strconv.AppendInt(digits[:0], int64(n), 10)), `"`)
}
