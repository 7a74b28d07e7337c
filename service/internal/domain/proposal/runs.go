package proposal

import (
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// LoadWhole is Load for a caller who is about to see what the proposal holds, as
// the output of a run may show it.
func LoadWhole(tx *gitstore.Tx, a *repository.Access, id string) (*Record, error) {
	rec, err := Load(tx, a, id)
	if err == nil && !rec.showsContent(a) {
		return nil, projection.Fail(projection.Forbidden, "An agent reaches the runs of its owner's proposals only: it reads nothing else that is not accepted.")
	}
	return rec, err
}

// Published lists the ids of the published proposals.
func Published(tx *gitstore.Tx) (ids []string) {
	for key, value := range tx.Scan(lists, gitstore.Key(listOpen, ""), "") {
		if e := readEntry(key, value); e.state == api.Published {
			ids = append(ids, e.id)
		}
	}
	return ids
}

// Room refuses a tenant whose storage is full. Call it outside any transaction.
func Room(r *repository.Repository) error {
	elsewhere := usageElsewhere(r)
	return r.Store.View(func(tx *gitstore.Tx) error { return elsewhere.admit(tx, r, 0, nil) })
}

// WalkScope visits the regular files of the head that the proposal changes or may
// change. The scope is the accepted one, so no head can widen it. tx must be staging.
func (rec *Record) WalkScope(tx *gitstore.Tx, r *repository.Repository, s *repository.Snapshot, visit func(string, gitstore.Version) error) error {
	if err := rec.stage(tx, r); err != nil {
		return err
	}
	base, err := tx.Commit(gitstore.Stored(rec.Base))
	if err != nil {
		return err
	}
	keep := func(path string, v gitstore.Version) error {
		// A catalog's entries may name other remotes.
		if !v.IsFile() || s.Layout.IsCatalog(path) {
			return nil
		}
		return visit(path, v)
	}
	for _, c := range rec.Changes {
		if err := keep(c.Path, c.After); err != nil {
			return err
		}
	}
	scope, changed := s.Layout.Writable(rec.Project), versions(rec.Changes)
	return tx.Walk(base.Tree, "", scope.Enters, func(path string, v gitstore.Version) error {
		if _, done := changed[path]; done || !scope.Contains(path) {
			return nil
		}
		return keep(path, v)
	})
}
