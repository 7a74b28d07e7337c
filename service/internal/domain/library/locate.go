package library

import (
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// Located is an accepted file that has not been read, and the revision that it is in.
type Located struct {
	blob.Ref
	Source
}

// Locate is Open for a caller who will compute with the content.
func Locate(h *repository.Handle, path, revision string) (l Located, err error) {
	l.Source, err = findFile(h, path, revision, func(tx *gitstore.Tx, v gitstore.Version) (err error) {
		l.Ref, err = blob.Accepted(tx, path, v)
		return err
	})
	return l, err
}
