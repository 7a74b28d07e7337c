package gitpack

import (
	"io"

	"anteroom/service/internal/git/gitstore"
)

// Write writes a pack of exactly these stored objects, each in a step of its own.
// w is a buffer or a file: it must not wait.
func Write(w io.Writer, tx *gitstore.Tx, ids []ID) error {
	e, err := newEncoder(w, len(ids))
	if err != nil {
		return err
	}
	for _, id := range ids {
		size, err := tx.ObjectSize(id)
		if err != nil {
			return err
		}
		err = tx.Step(size, func() error {
			kind, data, err := tx.Get(id)
			if err != nil {
				return err
			}
			return e.add(kind, data)
		})
		if err != nil {
			return err
		}
	}
	return e.finish()
}
