package proposal

import (
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// LoadWhole is Load for a caller who is about to see what the proposal and its
// project hold, as the output of a run may show it.
func LoadWhole(tx *gitstore.Tx, h *repository.Handle, id string) (*Record, error) {
	rec, err := LoadFor(tx, h, id, access.ReadProposed)
	if err != nil {
		return nil, err
	}
	return rec, h.Check(access.Read, rec.Target())
}

// WalkScope visits the regular files of the head that the proposal changes or may
// change, but for recalled ones. The scope is the accepted one, so no head can widen it. tx must be staging.
func (rec *Record) WalkScope(tx *gitstore.Tx, r *repository.Repository, s *history.Snapshot, visit func(string, gitstore.Version) error) error {
	if err := rec.stage(tx, r, rec.Changes); err != nil {
		return err
	}
	base, err := history.TreeOf(tx, gitstore.Stored(rec.Base))
	if err != nil {
		return err
	}
	keep := func(path string, v gitstore.Version) error {
		// A catalog's entries may name other remotes.
		if !v.IsFile() || s.Layout.IsCatalog(path) {
			return nil
		}
		if r, err := recall.OfContent(tx, s.Tree, path, v); r != nil || err != nil {
			return err
		}
		return visit(path, v)
	}
	scope, changed := s.Layout.Writable(rec.Project), versions(rec.Changes)
	_, outOfScope := rec.checkScope(tx, s)
	if outOfScope != nil && stored.ErrorOf(outOfScope) == nil {
		return outOfScope
	}
	for _, c := range rec.Changes {
		if outOfScope != nil && !scope.Contains(c.Path) {
			continue // another writer pushed it
		}
		if err := keep(c.Path, c.After); err != nil {
			return err
		}
	}
	return tx.Walk(base, "", scope.Enters, func(path string, v gitstore.Version) error {
		if _, done := changed[path]; done || !scope.Contains(path) {
			return nil
		}
		return keep(path, v)
	})
}
