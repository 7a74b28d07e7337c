package review

import (
	"cmp"
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/tally"
)

// Sides is a review's file before and after. Neither exists if the file is not shown.
type Sides struct {
	Status        api.Status
	Before, After blob.Ref
	// These describe each side that is opaque, without an archive's entries.
	OpaqueBefore, OpaqueAfter *api.Opaque
}

// Contents says what a review's page compares, without reading any file.
type Contents struct {
	// Revision is the accepted one that the review is against.
	Proposal, Revision string
	// Paths are all of the review's files, in order, and Sides has those that may be read.
	Paths []string
	Sides map[string]Sides
}

// Locate returns a review's Contents. With a path, Sides has only that file.
func Locate(h *repository.Handle, id, only string) (c Contents, err error) {
	err = read(h, id, access.ReadReview, func(st *state) error {
		if c.Proposal = st.proposal.ID; st.review == nil {
			return nil
		}
		c.Revision, c.Sides = st.review.Revision, map[string]Sides{}
		tooLarge := st.proposal.Invalid != nil && st.proposal.Invalid.Code == projection.TooLarge
		for _, f := range st.review.Files {
			if c.Paths = append(c.Paths, f.Path); tooLarge || only != "" && only != f.Path {
				continue
			}
			if c.Sides[f.Path], err = st.sides(&f); err != nil {
				return err
			}
		}
		return nil
	})
	return c, err
}

func (st *state) sides(f *tally.File) (sides Sides, err error) {
	sides.Status = f.Status
	if l := st.accepted.Layout; l.Hides(f.Path) || f.OldPath != "" && l.Hides(f.OldPath) {
		return sides, nil
	}
	sides.OpaqueBefore, sides.OpaqueAfter = f.OpaqueBefore.Wire(), f.OpaqueAfter.Wire()
	if sides.Before, err = blob.Proposed(st.tx, st.accepted, cmp.Or(f.OldPath, f.Path), f.Before()); err == nil {
		sides.After, err = blob.Proposed(st.tx, st.accepted, f.Path, f.After())
	}
	return sides, err
}

// File returns one side of one file: "before", or by default "after".
func File(h *repository.Handle, id, path, side string) (d history.Download, err error) {
	err = read(h, id, access.ReadReview, func(st *state) error {
		if side != "" && side != "before" && side != "after" {
			return projection.Fail(projection.InvalidRequest, "A side is before or after.").In("side")
		}
		if st.review == nil {
			return projection.Absent()
		}
		at := slices.IndexFunc(st.review.Files, func(f tally.File) bool { return f.Path == path })
		if at < 0 {
			return projection.Absent()
		}
		sides, err := st.sides(&st.review.Files[at])
		ref := sides.After
		if side == "before" {
			ref = sides.Before
		}
		if err == nil {
			d, err = proposal.Show(st.tx, st.accepted.Layout, ref.Path(), ref.Version())
		}
		return err
	})
	return d, err
}
