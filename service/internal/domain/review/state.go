// Package review is where people decide.
//
// A review is one exact head against one accepted revision. It holds the merged
// result of every file, a decision binds to both sides of one, and [Conclude]
// writes those blobs and no others. It goes stale when the head, or a path that
// it looked at, moves; the next review keeps the decisions that still hold.
//
// Each person's decisions are kept apart: package tally says what they come to.
package review

import (
	"maps"
	"slices"
	"strconv"

	"anteroom/projection"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/domain/tally"
	"anteroom/service/internal/git/gitstore"
)

// A state is a review with everything that it is judged against.
type state struct {
	tx       *gitstore.Tx
	handle   *repository.Handle
	accepted *history.Snapshot
	id       string
	proposal *proposal.Record
	// generation is the id's. review is nil until somebody has opened it.
	generation uint64
	review     *tally.Review
	// tally is of the review, or if that is unopened or closed, of the proposal's files alone.
	tally *tally.Tally
}

// load returns a review to a caller who may do an action on its proposal.
func load(tx *gitstore.Tx, h *repository.Handle, s *history.Snapshot, id string, action access.Action) (*state, error) {
	const prefix = repository.TagLength + proposal.IDLength
	if len(id) <= prefix || id[:repository.TagLength] != repository.Of(h).Tag {
		return nil, projection.Absent()
	}
	rec, err := proposal.Load(tx, h, id[repository.TagLength:prefix])
	if err != nil {
		return nil, err
	}
	generation, _ := strconv.ParseUint(id[prefix:], 16, 64) // a failure is caught by spelling it again
	if generation == 0 || generation > rec.Generation || strconv.FormatUint(generation, 16) != id[prefix:] {
		return nil, projection.Absent()
	}
	st, err := stateOf(tx, h, s, id, rec, generation)
	if err != nil {
		return nil, err
	}
	return st, h.Check(action, st.tally.Target())
}

func stateOf(tx *gitstore.Tx, h *repository.Handle, s *history.Snapshot, id string, rec *proposal.Record, generation uint64) (*state, error) {
	review, err := tally.Get(tx, rec.ID, generation)
	if err != nil {
		return nil, err
	}
	st := &state{tx: tx, handle: h, accepted: s, id: id, proposal: rec, generation: generation, review: review}
	st.weigh()
	return st, tx.Job().Keep(review.Bytes())
}

// weigh leaves a closed proposal's review as it was weighed last.
func (st *state) weigh() {
	open := st.review
	if !st.proposal.State.Open() {
		open = nil
	}
	st.tally = st.proposal.Weigh(st.tx, repository.Of(st.handle), st.accepted, open)
}

func (st *state) save() ([]gitstore.Write, error) { return st.review.Save(st.tx, st.proposal.Files) }

func (st *state) outdated(f stored.ChangedFile) bool { return proposal.Outdated(st.accepted.Layout, f) }

func (st *state) view() proposal.View { return st.proposal.ViewFor(st.handle, st.accepted) }

// moved lists the paths that the accepted branch has changed under the review.
func (st *state) moved() (paths []string, err error) {
	if st.review == nil || st.review.Revision == st.accepted.Revision.String() || !st.proposal.State.Open() {
		return nil, nil
	}
	seen := st.review.Versions()
	for _, path := range slices.Sorted(maps.Keys(seen)) {
		now, err := st.tx.Leaf(st.accepted.Tree, path)
		if err != nil {
			return nil, err
		}
		if now != seen[path] {
			paths = append(paths, path)
		}
	}
	for _, f := range st.review.Files {
		if st.outdated(f.ChangedFile) && !slices.Contains(paths, f.Path) {
			paths = append(paths, f.Path)
		}
	}
	revealed, err := st.revealed(st.review.Changes())
	for _, path := range slices.Sorted(maps.Keys(revealed)) {
		if _, known := seen[path]; !known {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// needCurrent refuses a review on which nothing can be decided any more.
func (st *state) needCurrent() error {
	if err := st.proposal.NeedOpen(); err != nil {
		return err
	}
	switch {
	case st.review != nil && st.review.Head != st.proposal.Head:
		return projection.Fail(projection.ReviewStale, "The proposal has a new head, %s. Open its review; unchanged files keep their decisions.", st.proposal.Head)
	case st.generation != st.proposal.Generation:
		return projection.Fail(projection.ReviewStale, "A newer review has replaced this one.")
	case st.review == nil:
		return projection.Fail(projection.ReviewIncomplete, "Nobody has opened this review yet. Read it first.")
	}
	moved, err := st.moved()
	if len(moved) > 0 {
		return projection.Fail(projection.ReviewStale, "%q has changed on the accepted branch, or where it is installed has. Open a new review; unchanged files keep their decisions.", moved[0]).At(moved[0])
	}
	return err
}
