package library

import (
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// Located is an accepted file that has not been read, and the revision that it is in.
type Located struct {
	blob.Ref
	api.Snapshot
}

// Locate is File without the content.
func Locate(h *repository.Handle, path, revision string) (l Located, err error) {
	err = read(h, revision, func(tx *gitstore.Tx, s *history.Snapshot) error {
		if err := h.Check(access.Read, access.Target{Path: path, Layout: s.Layout}); err != nil {
			return err
		}
		v, err := tx.Lookup(s.Tree, path)
		if err != nil {
			return err
		} else if !v.IsFile() {
			return projection.Absent()
		}
		l.Snapshot = repository.Of(h).Stamp(s.Revision)
		l.Ref, err = blob.Accepted(tx, path, v)
		return err
	})
	return l, err
}
