package marketplace

import (
	"bytes"
	"errors"

	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// state is a record, and how it stands to the stored one.
type state struct {
	record
	// stored is the table's value that it builds on.
	stored []byte
	// unsaved is not nil if it could not be stored. It has the objects that the store lacks, and never changes.
	unsaved []gitstore.Object
	warned  bool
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

// save stores the state, or else keeps it in memory: a full disk must not stop reads.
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
		s.stored, s.unsaved, s.warned = write.Value, nil, false
		h.Job.Cache(key, nil, 0)
		return nil
	case errors.Is(err, errOvertaken), h.Job.Err() != nil:
		return err
	}
	if !s.warned {
		r.Log.Warn("a project's Git history could not be stored, and is served from memory", "project", project, "cause", err)
	}
	s.warned = true
	h.Job.Cache(key, *s, s.bytes())
	return nil
}

// bytes is about its memory.
func (s *state) bytes() int64 {
	const objectCost = 160
	size := 4 * len(s.stored)
	for _, o := range s.unsaved {
		size += objectCost + len(o.Data)
	}
	return int64(size)
}
