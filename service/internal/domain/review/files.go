package review

import (
	"cmp"

	"anteroom/projection"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
)

// Sides is a review's file before and after. An absent side has no Blob.
type Sides struct{ Before, After history.Document }

// Contents returns both sides of each of a review's files, by path.
func Contents(h *repository.Handle, id string) (all map[string]Sides, err error) {
	all = map[string]Sides{}
	err = read(h, id, access.ReadReview, func(st *state) error {
		if st.review == nil || st.proposal.Invalid != nil && st.proposal.Invalid.Code == projection.TooLarge {
			return nil
		}
		for _, f := range st.review.Files {
			sides, err := st.sides(&f)
			if err != nil {
				return err
			}
			all[f.Path] = sides
		}
		return nil
	})
	return all, err
}

func (st *state) sides(f *file) (sides Sides, err error) {
	if l := st.accepted.Layout; l.Hides(f.Path) || f.OldPath != "" && l.Hides(f.OldPath) {
		return sides, nil
	}
	if f.before().IsFile() {
		sides.Before, err = proposal.Show(st.tx, st.accepted.Layout, cmp.Or(f.OldPath, f.Path), f.before())
	}
	if f.after().IsFile() && err == nil {
		sides.After, err = proposal.Show(st.tx, st.accepted.Layout, f.Path, f.after())
	}
	return sides, err
}

// File returns one side of one file: "before", or by default "after".
func File(h *repository.Handle, id, path, side string) (d history.Document, err error) {
	err = read(h, id, access.ReadReview, func(st *state) error {
		if side != "" && side != "before" && side != "after" {
			return projection.Fail(projection.InvalidRequest, "A side is before or after.").In("side")
		}
		if st.review == nil || st.review.byPath()[path] == nil {
			return projection.Absent()
		}
		sides, err := st.sides(st.review.byPath()[path])
		if d = sides.After; side == "before" {
			d = sides.Before
		}
		if err == nil && d.Blob == "" {
			return projection.Absent()
		}
		return err
	})
	return d, err
}
