package gitpack

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing"

	"anteroom/service/internal/git/gitstore"
)

// Connected returns nil if the store holds everything that tips need, and
// gitstore.ErrMissing if not. known are commits that passed this check before,
// such as the current refs; the cost is that of what lies beyond them.
func Connected(tx *gitstore.Tx, tips, known []ID) error {
	return Reachable(tx, tips, known, func(ID) error { return nil })
}

// Reachable calls visit once for each object that tips need, having checked
// that it is present. It leaves out most of what the known commits need too;
// with none, the walk is exact. Zero IDs are ignored.
func Reachable(tx *gitstore.Tx, tips, known []ID, visit func(ID) error) error {
	return Successions(tx, tips, known, func(s gitstore.Succession) error { return visit(s.After) })
}

// Successions is Reachable, with what was in the place of each file or folder in a
// commit next to its own. That was visited earlier, or is known. visit may be called inside a step.
func Successions(tx *gitstore.Tx, tips, known []ID, visit func(gitstore.Succession) error) error {
	defer tx.Private()()
	w := &walk{tx: tx, visit: visit}
	h := newHistory(tx, known)
	for _, tip := range tips {
		if err := w.start(h, tip); err != nil {
			return err
		}
	}
	commits, err := h.unknown()
	if err != nil {
		return err
	}
	var line []link
	return inSteps(tx, func() bool { return len(commits)+len(line) > 0 }, func() error {
		if len(line) == 0 {
			line, commits = h.line(commits[0]), commits[1:]
			return nil
		}
		next := line[0]
		line = line[1:]
		if _, err := w.meet(next.id, ID{}, plumbing.CommitObject); err != nil {
			return err
		}
		return w.tree(next.tree, next.complete)
	})
}

// inSteps calls next while there is more. A short walk, as after most fetches, waits for no turn.
func inSteps(tx *gitstore.Tx, more func() bool, next func() error) error {
	run := func(n int) (err error) {
		for ; err == nil && n > 0 && more(); n-- {
			err = next()
		}
		return err
	}
	err := run(nearby)
	for err == nil && more() {
		err = tx.Step(maxNonFileBytes, func() error { return run(256) })
	}
	return err
}

type walk struct {
	tx    *gitstore.Tx
	visit func(gitstore.Succession) error
	seen  gitstore.Marks // as which type
}

// start follows tags to what they name, and hands commits to h.
func (w *walk) start(h *history, id ID) error {
	for !id.IsZero() && !h.known[id] && !w.seen.Has(w.tx, id) {
		kind, _, err := w.tx.Stat(id)
		switch {
		case err != nil:
			return err
		case kind == plumbing.CommitObject:
			return h.reach(id, false)
		case kind == plumbing.TreeObject:
			return w.tree(id, ID{})
		}
		if _, err := w.meet(id, ID{}, kind); err != nil || kind == plumbing.BlobObject {
			return err
		}
		_, data, err := w.tx.Get(id)
		if err != nil {
			return err
		}
		line, _, _ := bytes.Cut(data, []byte("\n"))
		target, ok := gitstore.ParseID(string(bytes.TrimPrefix(line, []byte("object "))))
		if !ok {
			return fmt.Errorf("%w: tag %s", gitstore.ErrMalformed, id)
		}
		id = target
	}
	return nil
}

// meet visits an object unless it was met before.
func (w *walk) meet(id, before ID, kind plumbing.ObjectType) (first bool, err error) {
	seen := w.seen.Of(w.tx, id)
	if seen == nil {
		return false, fmt.Errorf("%w: %s %s", gitstore.ErrMissing, kind, id)
	}
	switch was := plumbing.ObjectType(*seen); {
	case was == kind:
		return false, nil
	case was != plumbing.InvalidObject:
		return false, fmt.Errorf("%w: %s is named as a %s and as a %s", gitstore.ErrMalformed, id, was, kind)
	}
	*seen = byte(kind)
	return true, w.visit(gitstore.Succession{Before: before, After: id})
}

// tree walks root, except for what it shares with a tree that is complete.
func (w *walk) tree(root, complete ID) error {
	for todo := [][2]ID{{root, complete}}; len(todo) > 0; {
		now, before := todo[len(todo)-1][0], todo[len(todo)-1][1]
		todo = todo[:len(todo)-1]
		if now == before && !now.IsZero() {
			continue
		}
		first, err := w.meet(now, before, plumbing.TreeObject)
		if err == nil && first {
			err = w.changes(now, before, func(e, old entry) (err error) {
				switch e.kind() {
				case plumbing.TreeObject:
					todo = append(todo, [2]ID{e.id(), old.idOf(plumbing.TreeObject)})
				case plumbing.BlobObject:
					_, err = w.meet(e.id(), old.idOf(plumbing.BlobObject), plumbing.BlobObject)
				}
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// changes calls fn for each entry of now that before lacks, with before's entry
// of that name if there is one. It asks for no order, which old histories break:
// disorder only makes it report more.
func (w *walk) changes(now, before ID, fn func(e, old entry) error) error {
	rest, err := w.treeData(now)
	if err != nil {
		return err
	}
	olds, err := w.treeData(before)
	if err != nil {
		return err
	}
	for len(rest) > 0 {
		e := firstEntry(rest)
		if e == nil {
			return fmt.Errorf("%w: tree %s", gitstore.ErrMalformed, now)
		}
		rest = rest[len(e):]
		if bytes.HasPrefix(olds, e) {
			olds = olds[len(e):]
			continue
		}
		old := firstEntry(olds)
		for ; old != nil && bytes.Compare(old.name(), e.name()) < 0; old = firstEntry(olds) {
			olds = olds[len(old):]
		}
		if old != nil && bytes.Equal(old.name(), e.name()) {
			olds = olds[len(old):]
		} else {
			old = nil
		}
		if !bytes.Equal(e, old) {
			if err := fn(e, old); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walk) treeData(id ID) ([]byte, error) {
	if id.IsZero() {
		return nil, nil
	}
	return w.tx.Typed(id, plumbing.TreeObject)
}

// entry is a tree's entry as Git stores it: mode, space, name, NUL, id. A walk
// of all history passes millions, and decodes only those that changed.
type entry []byte

func firstEntry(tree []byte) entry {
	end := bytes.IndexByte(tree, 0) + 1 + len(ID{})
	if end <= len(ID{}) || end > len(tree) {
		return nil
	}
	return tree[:end]
}

func (e entry) id() ID { return ID(e[len(e)-len(ID{}):]) }

func (e entry) name() []byte {
	_, name, _ := bytes.Cut(e[:len(e)-len(ID{})-1], []byte(" "))
	return name
}

// kind is CommitObject for a submodule, whose commit is in another repository.
func (e entry) kind() plumbing.ObjectType {
	mode, _, _ := bytes.Cut(e, []byte(" "))
	bits, _ := strconv.ParseUint(string(mode), 8, 32) // what is no mode names no folder
	switch gitstore.Mode(bits) & 0o170000 {
	case gitstore.Folder:
		return plumbing.TreeObject
	case gitstore.Submodule:
		return plumbing.CommitObject
	}
	return plumbing.BlobObject
}

// idOf is zero for no entry, or one of another kind.
func (e entry) idOf(kind plumbing.ObjectType) ID {
	if e == nil || e.kind() != kind {
		return ID{}
	}
	return e.id()
}
