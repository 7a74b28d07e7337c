package proposal

import (
	"slices"

	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/excerpt"
	"anteroom/service/internal/text/opaque"
)

func markRetyped(edits []edit, paths []string) {
	for i, e := range edits {
		edits[i].retyped = e.content != nil && slices.Contains(paths, e.path)
	}
}

// needWhole refuses content that is evidently just the part of a file that a model saw.
// It comes before the edits are applied. base is the tree of the proposal's base.
func (v *amendment) needWhole(base gitstore.ID, edits []edit) error {
	for _, e := range edits {
		if !e.retyped {
			continue
		}
		was, err := v.replaced(base, e.path)
		// One file that goes and one that comes are a move.
		if gone := slices.IndexFunc(edits, func(e edit) bool { return e.remove }); err == nil && !was.Exists() && len(edits) == 2 && gone >= 0 {
			was, err = v.replaced(base, edits[gone].path)
		}
		if err == nil && was.IsFile() {
			err = v.faults.Add(e.needWhole(v.tx, was))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replaced is the version that an edit takes the place of, if the caller can read it. A refusal would tell of any other.
func (v *amendment) replaced(base gitstore.ID, path string) (was gitstore.Version, err error) {
	if l := v.accepted.Layout; !v.handle.May(access.Read, access.Target{Path: path, Layout: l}) || l.Hides(path) {
		return was, nil
	}
	if c, changed := v.rec.change(path); changed && v.before != nil && v.before.Base == v.rec.Base {
		was = c.After
	} else if was, err = v.tx.Leaf(base, path); err != nil {
		return was, err
	}
	if r, err := recall.OfContent(v.tx, v.accepted.Tree, path, was); r != nil || err != nil {
		return gitstore.Version{}, err
	}
	return was, nil
}

func (e edit) needWhole(tx *gitstore.Tx, was gitstore.Version) error {
	if oversized, err := history.Oversized(tx, was); err != nil || oversized {
		return err // no tool gives a part of it
	}
	memory := func(size int64) int64 { return excerpt.PartialMemory(max(size, int64(len(e.content)))) }
	return history.Examine(tx, memory, []gitstore.Version{was}, func(contents [][]byte) error {
		if opaque.Is(contents[0]) {
			return nil
		}
		if reason := excerpt.Partial(e.path, contents[0], e.content); reason != "" {
			return invalid("files", "The content of %q would delete the rest of the file: %s. Give replacements in its place. "+
				"If you have read all of the file and mean to drop that text, set rewrite to true.", e.path, reason).At(e.path)
		}
		return nil
	})
}
