package marketplace

import (
	"bytes"
	"errors"
	"slices"

	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

const records gitstore.Table[record] = "marketplace.histories" // by project

// record is a project's history. Its zero value is one that has not begun.
type record struct {
	Head   string `json:"head"`
	Length int    `json:"length"`
	Files  int    `json:"files"`
	// It was made from the accepted revisions at the positions From to Position, the last of which is Revision.
	From     uint64 `json:"from"`
	Position uint64 `json:"position"`
	Revision string `json:"revision"`
	// Scope is what the project could read at Revision. That covers all that it could before.
	Scope pathset.Set `json:"scope"`
	// Recalls is the newest recall that the history is known to be free of.
	Recalls string `json:"recalls,omitempty"`
}

func (r *record) head() gitstore.ID { return gitstore.Stored(r.Head) }

func scopeOf(l *layout.Layout, project string) pathset.Set {
	return slices.Compact(slices.Sorted(slices.Values(l.Readable([]string{project}))))
}

func covers(outer, inner pathset.Set) bool {
	return slices.Equal(outer, inner) || !slices.ContainsFunc(inner, func(path string) bool { return !outer.Contains(path) })
}

// isAccepted is false once a rewrite of the accepted branch has dropped what the history was made from.
func (r *record) isAccepted(tx *gitstore.Tx) bool {
	return history.CommitAt(tx, r.Position).String() == r.Revision
}

func (r *record) isCurrent(tx *gitstore.Tx, newest *history.Snapshot, project string) bool {
	return r.Revision == newest.Revision.String() && r.Recalls == recall.Newest(tx) &&
		slices.Equal(r.Scope, scopeOf(newest.Layout, project)) && tx.Has(r.head())
}

// stands reports whether all of the history may still be served, and notes the recalls that it has looked at.
func (r *record) stands(tx *gitstore.Tx, now *layout.Layout, project string) (bool, error) {
	if !tx.Has(r.head()) || !r.isAccepted(tx) || !covers(scopeOf(now, project), r.Scope) {
		return false, nil
	}
	later, err := recall.After(tx, r.Recalls)
	if err != nil {
		return false, err
	}
	later = slices.DeleteFunc(later, func(recalled *recall.Record) bool { return !recalled.Concerns(r.Scope) })
	for position := r.Position; len(later) > 0 && position >= max(r.From, 1); position-- {
		if found, err := hasAny(tx, position, later); found || err != nil {
			return false, err
		}
	}
	r.Recalls = recall.Newest(tx)
	return true, nil
}

func hasAny(tx *gitstore.Tx, position uint64, recalls []*recall.Record) (found bool, err error) {
	err = tx.Step(0, func() error {
		tree, err := history.TreeOf(tx, history.CommitAt(tx, position))
		for i := 0; i < len(recalls) && err == nil && !found; i++ {
			var v gitstore.Version
			v, err = tx.Lookup(tree, recalls[i].Path)
			found = v.ID == gitstore.Stored(recalls[i].Version)
		}
		return err
	})
	return found, err
}

// state is a record, and how it stands to the stored one.
type state struct {
	record
	// stored is the table's value that it builds on.
	stored []byte
	// unsaved is not nil if it could not be stored. It has the objects that the store lacks, and never changes.
	unsaved []gitstore.Object
}

type unsavedKey struct{ repository, project string }

// load prefers what a full disk kept from being stored, so that a history goes on meanwhile.
func load(tx *gitstore.Tx, r *repository.Repository, project string) (s state, err error) {
	stored := tx.Value(gitstore.Bucket(records), project)
	if known, ok := tx.Job().Cached(unsavedKey{r.Tag, project}); ok && known != nil && bytes.Equal(known.(state).stored, stored) {
		return known.(state), nil
	}
	if stored == nil {
		return s, nil
	}
	found, err := records.Decode(stored)
	if err != nil {
		return s, err
	}
	return state{record: *found, stored: bytes.Clone(stored)}, nil
}

var errOvertaken = errors.New("the history that this one builds on is gone")

// save stores the state, or else keeps it in memory: reading must not take room on the disk.
func (s *state) save(h *repository.Handle, project string) error {
	r := repository.Of(h)
	write, key := records.Put(project, &s.record), unsavedKey{r.Tag, project}
	err := r.Store.For(h.Job).Update(func(tx *gitstore.Tx) error {
		// Compaction may have taken the objects of either.
		if !bytes.Equal(tx.Value(gitstore.Bucket(records), project), s.stored) || !s.isAccepted(tx) {
			return errOvertaken
		}
		return errors.Join(tx.Keep(s.unsaved), tx.Apply(write))
	})
	switch {
	case err == nil:
		s.stored, s.unsaved = write.Value, nil
		h.Job.Cache(key, nil, 0)
		return nil
	case errors.Is(err, errOvertaken), h.Job.Err() != nil:
		return err
	}
	r.Log.Warn("a project's Git history could not be stored, and is served from memory", "project", project, "cause", err)
	size := int64(len(write.Value))
	for _, o := range s.unsaved {
		size += int64(objectCost + len(o.Data))
	}
	h.Job.Cache(key, *s, size)
	return h.Job.Keep(size)
}

// objectCost is the memory of a staged object, beside its bytes.
const objectCost = 160

// Objects names the commits that compaction must keep. A history that a rewrite has
// ended keeps nothing, as it would keep the dropped files.
func Objects(tx *gitstore.Tx, keep func(...gitstore.ID)) error {
	return records.Each(tx, func(r *record) {
		if r.isAccepted(tx) {
			keep(r.head())
		}
	})
}
