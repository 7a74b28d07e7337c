package marketplace

import (
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// ForgetPlaces makes the next change take a new plan.
func ForgetPlaces(h *repository.Handle, project string) {
	h.Job.Cache(placesKey{repository.Of(h).Tag, project}, remembered{}, 0)
}

// SetLength spares a test the making of that many commits.
func SetLength(store *gitstore.Store, project string, length int) error {
	return store.Update(func(tx *gitstore.Tx) error {
		r, err := records.Get(tx, project)
		if err != nil {
			return err
		}
		r.Length = length
		return tx.Apply(records.Put(project, r))
	})
}
