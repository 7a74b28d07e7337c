// Package review is where people decide.
//
// A review is one exact head against one accepted revision. It holds the merged
// result of every file, a decision binds to both sides of one, and [Conclude]
// writes those blobs and no others. It goes stale when the head, or a path that
// it looked at, moves; the next review keeps the decisions that still hold.
//
// Every call that decides anything refuses an agent, whatever door it came through.
package review

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

const records gitstore.Table[record] = "review.records" // proposal, generation

type record struct {
	Proposal   string `json:"proposal"`
	Generation uint64 `json:"generation"`
	Head       string `json:"head"`
	Revision   string `json:"revision"`
	Files      []file `json:"files"`
	// Seen is the accepted version of every path that the result depends on.
	Seen map[string]gitstore.Version `json:"seen"`
}

type file struct {
	api.ReviewFile
	// Changes are what a decision binds to: two for a rename, and for a
	// dependent one that changes nothing.
	Changes []gitstore.Change `json:"changes"`
}

func (rv *record) save() gitstore.Write { return records.Put(key(rv.Proposal, rv.Generation), rv) }

func key(proposalID string, generation uint64) string {
	return gitstore.Key(proposalID, gitstore.SeqKey(generation))
}

// Locate admits a person to the repository that a review's id leads to.
func Locate(ctx context.Context, set *repository.Set, caller *identity.Caller, id string) (*repository.Access, error) {
	return set.OpenTag(ctx, caller, id)
}

// A sitting is a review with everything that it is judged against.
type sitting struct {
	tx       *gitstore.Tx
	access   *repository.Access
	accepted *repository.Snapshot
	id       string
	proposal *proposal.Record
	// generation is the id's. review is nil until somebody has opened it.
	generation uint64
	review     *record
}

func sit(tx *gitstore.Tx, a *repository.Access, s *repository.Snapshot, id string) (*sitting, error) {
	const prefix = repository.TagLength + proposal.IDLength
	if len(id) <= prefix || id[:repository.TagLength] != a.Repo.Tag {
		return nil, projection.Absent()
	}
	rec, err := proposal.Load(tx, a, id[repository.TagLength:prefix])
	if err != nil {
		return nil, err
	}
	generation, _ := strconv.ParseUint(id[prefix:], 16, 64) // a failure is caught by spelling it again
	if generation == 0 || generation > rec.Generation || strconv.FormatUint(generation, 16) != id[prefix:] {
		return nil, projection.Absent()
	}
	review, err := records.Get(tx, key(rec.ID, generation))
	return &sitting{tx, a, s, id, rec, generation, review}, err
}

// latest returns the newest review of a proposal below a generation, or nil.
func latest(tx *gitstore.Tx, proposalID string, below uint64) (*record, error) {
	for _, value := range tx.ScanBack(gitstore.Bucket(records), gitstore.Key(proposalID, ""), gitstore.SeqKey(below)) {
		return records.Decode(value)
	}
	return nil, nil
}

// moved lists the paths that the accepted branch has changed under the review.
func (st *sitting) moved() (paths []string, err error) {
	if st.review == nil || st.review.Revision == st.accepted.Revision.String() || !st.proposal.State.Open() {
		return nil, nil
	}
	for _, path := range slices.Sorted(maps.Keys(st.review.Seen)) {
		now, err := st.tx.Leaf(st.accepted.Tree, path)
		if err != nil {
			return nil, err
		}
		if now != st.review.Seen[path] {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// needCurrent refuses a review on which nothing can be decided any more.
func (st *sitting) needCurrent() error {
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
		return projection.Fail(projection.ReviewStale, "%q has changed on the accepted branch. Open a new review; unchanged files keep their decisions.", moved[0]).At(moved[0])
	}
	return err
}
