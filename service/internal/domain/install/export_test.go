package install

import (
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// Build makes a plan anew, inside around. It returns the memory that its step asks for, and that it keeps.
func Build(h *repository.Handle, around func(build func())) (asked, kept int64, err error) {
	err = view(h, Selection{}, func(tx *gitstore.Tx, in *inputs) error {
		e, err := in.measure(tx)
		if err != nil {
			return err
		}
		var p *plan
		if around(func() { p, err = in.build(tx) }); err == nil {
			asked, kept = e.cost(), p.bytes
		}
		return err
	})
	return asked, kept, err
}
