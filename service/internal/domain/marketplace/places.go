package marketplace

import (
	"maps"
	"weak"

	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

// places says where each accepted file lies in a history's newest tree. Most changes
// only edit files, and with it they need no new plan. It never changes.
type places struct {
	of    map[string][]string
	bytes int64
}

// remembered are places, with all that they depend on.
type remembered struct {
	*places
	basis basis
}

type basis struct {
	// layout stands for the repository's settings.
	layout                 weak.Pointer[layout.Layout]
	head, revision, recall string
}

type placesKey struct{ repository, project string }

func (p *places) add(source, at string) {
	const placeCost = 112
	p.of[source], p.bytes = append(p.of[source], at), p.bytes+int64(placeCost+len(source)+len(at))
}

func (a *advance) basis() basis {
	return basis{weak.Make(a.newest.Layout), a.Head, a.Revision, recall.Newest(a.tx)}
}

func (a *advance) findPlaces() {
	if known, ok := a.tx.Job().Cached(placesKey{a.repository.Tag, a.project}); ok && known.(remembered).basis == a.basis() {
		a.places = known.(remembered).places
	}
}

func (a *advance) rememberPlaces() {
	if a.places != nil {
		a.tx.Job().Cache(placesKey{a.repository.Tag, a.project}, remembered{a.places, a.basis()}, a.places.bytes)
	}
}

// edited returns the tree after a change that only edits files of it, and otherwise the zero ID.
func (a *advance) edited(before gitstore.ID, at *history.Snapshot) (tree gitstore.ID, err error) {
	tx := a.tx
	from, err := a.snapshotAt(at.Position - 1)
	if err != nil {
		return tree, err
	}
	was, err := recall.In(tx, from.Tree)
	if err != nil {
		return tree, err
	}
	if is, err := recall.In(tx, at.Tree); err != nil || !maps.Equal(was, is) {
		return tree, err
	}
	err = tx.Step(a.places.bytes, func() error {
		edits, only := map[string]gitstore.Version{}, true
		err := tx.DiffIn(from.Tree, at.Tree, a.Scope.Enters, func(c gitstore.Change) (err error) {
			if !concerns(a.Scope, c) {
				return nil
			}
			if only = a.places.of[c.Path] != nil && c.After.IsFile(); only {
				only, err = install.IsUsable(tx, c.Path, c.After)
			}
			if err == nil && !only {
				return gitstore.ErrStop
			}
			for _, place := range a.places.of[c.Path] {
				edits[place] = normal(c.After)
			}
			return err
		})
		if err == nil && only {
			tree, err = tx.Edit(before, edits)
		}
		return err
	})
	return tree, err
}
