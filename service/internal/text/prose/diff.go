package prose

// whole writes a file that is new or deleted. Tinting all of it would only make it harder to read.
func (w *writer) whole(root *block, class string, how state) {
	w.marks += len(root.children)
	w.start(root, class, how, nil)
	w.blocks(root, how)
	w.end(root)
}

func (w *writer) changedDocument(old, now *block) {
	steps := align(old.children, now.children)
	cutParagraphs(steps)
	findRespelled(steps)
	w.open(now)
	w.folding(now, steps)
	w.end(now)
}

func (w *writer) steps(parent *block, steps []step) {
	w.group(parent, func() {
		for _, s := range steps {
			if parent.kind == document && !w.full {
				w.enter(s)
			}
			w.step(s)
		}
	})
}

func (w *writer) step(s step) {
	b, how := s.shown(), s.state()
	if how != unchanged {
		w.marks++
	}
	switch {
	case w.full:
	case b.kind == row:
		w.changedRow(s)
	case s.same:
		w.block(b, "", unchanged, s.old)
	case how != unchanged:
		w.block(b, s.class(), how, nil)
	case b.kind == line:
		w.changedLine(s.old, b)
	default:
		w.changedBlock(s)
	}
	if s.respelled != nil && !w.full {
		w.respelling(s.respelled, b.written)
	}
}

// changedBlock writes a block that both versions have, in another form or with other content.
func (w *writer) changedBlock(s step) {
	old, now := s.old, s.now
	if s.reformed() {
		w.replaced("pr-form", old.form(true), now.form(true))
	}
	switch {
	case now.kind.isLeaf():
		w.start(now, "pr-changed", unchanged, nil)
		w.merged(old, now)
	case now.kind == table:
		w.open(now)
		w.changedTable(old, now)
	default:
		w.start(now, "", unchanged, old)
		w.colour(now)
		w.colour(old)
		w.folding(now, align(old.children, now.children))
	}
	w.end(now)
}

// replaced marks a change to something that is not among a document's words. Either side may be empty.
func (w *writer) replaced(class, was, is string) {
	if was == is {
		return
	}
	w.marks++
	w.put(`<span class="`, class, `">`)
	if was != "" {
		w.put("<del>", was, "</del>")
	}
	if is != "" {
		w.put("<ins>", is, "</ins>")
	}
	w.put("</span>")
}
