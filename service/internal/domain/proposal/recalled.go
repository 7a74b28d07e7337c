package proposal

import (
	"cmp"
	"fmt"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/findings"
)

// withheld returns the recall that keeps one of some versions of a file from the caller, or nil.
func withheld(tx *gitstore.Tx, h *repository.Handle, s *history.Snapshot, path string, versions ...gitstore.Version) (r *recall.Record, err error) {
	for i := 0; i < len(versions) && r == nil && err == nil && recall.Withholds(h); i++ {
		r, err = recall.OfContent(tx, s.Tree, path, versions[i])
	}
	return r, err
}

// withheld is for the proposed side of a file and some more versions. What an accepted
// proposal has was merged into what landed, so it goes with that.
func (v View) withheld(tx *gitstore.Tx, path string, more ...gitstore.Version) (*recall.Record, error) {
	if !recall.Withholds(v.handle) || !recall.Any(tx) {
		return nil, nil
	}
	c, _ := v.rec.change(path)
	var landed gitstore.Version
	if commit := gitstore.Stored(v.rec.Commit); v.rec.State == api.Accepted && tx.Has(commit) {
		tree, err := history.TreeOf(tx, commit)
		if err == nil {
			landed, err = tx.Leaf(tree, path)
		}
		if err != nil {
			return nil, err
		}
	}
	return withheld(tx, v.handle, v.accepted, path, append(more, c.After, landed)...)
}

// quotesRecalled reports whether a file's findings, or an archive's entries, could quote what the caller is not served.
func (v View) quotesRecalled(tx *gitstore.Tx, path, oldPath string) (bool, error) {
	was, _ := v.rec.change(cmp.Or(oldPath, path))
	before, errBefore := withheld(tx, v.handle, v.accepted, was.Path, was.Before)
	after, errAfter := v.withheld(tx, path)
	return before != nil || after != nil, cmp.Or(errBefore, errAfter)
}

// needNoRecalledMerge keeps a rebase from merging recalled text into a file that its author can read.
func (v *amendment) needNoRecalledMerge(landing []gitstore.Change) error {
	for _, c := range landing {
		if own, _ := v.rec.change(c.Path); own.After.ID == c.After.ID {
			continue
		}
		if r, err := withheld(v.tx, v.handle, v.accepted, c.Path, c.Before); err != nil {
			return err
		} else if r != nil {
			return projection.Fail(projection.Recalled,
				"At that base %q is recalled, so nothing of it is merged. Send the file whole, or delete it. The reason: %s", c.Path, r.Reason).At(c.Path)
		}
	}
	return nil
}

// returning has, by path, the recalls whose content a proposal brings back. It is worked out
// once for a view, and never stored: a recall can come after the proposal.
type returning struct{ byPath map[string]*recall.Record }

// addRecalled puts first the finding of a file that comes back.
func (v View) addRecalled(tx *gitstore.Tx, f *api.ChangedFile) error {
	if !v.rec.State.Open() || !v.readsAccepted || !recall.Any(tx) || v.hidesSome() {
		return nil
	}
	if v.returning.byPath == nil {
		landing, err := Land(tx, v.accepted, v.rec)
		if err == nil {
			v.returning.byPath, err = recall.Returning(tx, v.accepted.Tree, landing.Changes)
		}
		if err != nil {
			return err
		}
	}
	if r := v.returning.byPath[f.Path]; r != nil {
		then := "Agents will not be served it."
		if r.Folder {
			then = "Agents will be served it again, unless the whole folder is as it was then."
		}
		message := fmt.Sprintf("This brings back what %s recalled of %q: %q. %s", r.By, r.Path, r.Reason, then)
		f.Findings = append([]api.Finding{{Code: "recalled", Severity: findings.Error, Message: message}}, f.Findings...)
	}
	return nil
}
