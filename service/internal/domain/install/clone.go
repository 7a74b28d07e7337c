package install

import (
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// NoteClone lists, for the inventory, a Git client that was sent a project at a revision.
func NoteClone(h *repository.Handle, project, revision string) error {
	return view(h, Selection{Projects: []string{project}, Revision: revision}, func(tx *gitstore.Tx, in *inputs) error {
		s, err := in.summary(tx)
		if err == nil {
			Checkout{}.note(h, in.snapshot.Revision, &s.holds)
		}
		return err
	})
}
