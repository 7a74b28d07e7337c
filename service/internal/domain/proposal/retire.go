package proposal

import (
	"context"
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
)

const (
	// recent is how many closed proposals keep their refs. Twice as many are worth a push.
	recent = 16
	// A forge may run a program for each ref of a push, and a push that can never end in time
	// would hold up all others. So batches start small, and grow while they are quick.
	firstBatch, smallestBatch, largestBatch = 8, 4, 256
)

// A leftover is the refs that a closed proposal still has.
type leftover struct {
	// refs start with the one that has the marker.
	refs []string
	// unlogged is its marker, unless the log has that or there is none.
	unlogged gitstore.ID
	when     time.Time
}

// RetireRefs replaces the refs of all but the newest closed proposals with the log of
// decisions, in as many pushes as that takes. Git sends every ref before every push, so
// each one that stays would slow all work for good.
func RetireRefs(ctx context.Context, r *repository.Repository) error {
	var plan *delivery.Plan
	least, batch := 2*recent, firstBatch
	planner := func(tx *gitstore.Tx, s *history.Snapshot) (*delivery.Plan, error) {
		found, err := leftovers(tx, r, s.Layout, 2*recent+batch)
		if plan = nil; err == nil && len(found) >= least {
			plan, err = planRetirement(tx, r, s.Layout, found, batch)
		}
		return plan, err
	}
	for ; ; least = recent + 1 {
		began := time.Now()
		task, end := budget.Begin(ctx)
		// The first look takes no lock, as it mostly finds nothing.
		err := r.View(r.Job(task), func(tx *gitstore.Tx, s *history.Snapshot) error { _, err := planner(tx, s); return err })
		if err == nil && plan != nil {
			err = delivery.Run(task, r, planner)
		}
		if end(); err != nil || plan == nil {
			return err
		}
		if plan.LeftOut {
			return projection.Fail(projection.RemoteRefused, "The remote has kept refs that it was asked to delete.")
		}
		batch = nextBatch(batch, time.Since(began), r.RemoteTimeout)
	}
}

func nextBatch(batch int, took, timeout time.Duration) int {
	switch {
	case took < timeout/8:
		return min(2*batch, largestBatch)
	case took > timeout/4:
		return max(batch/2, smallestBatch)
	}
	return batch
}

// planRetirement names at most batch refs beside the log's. It deletes only those whose
// marker an earlier push has logged, as Git's "atomic" can leave a ref out.
func planRetirement(tx *gitstore.Tx, r *repository.Repository, l *layout.Layout, found []leftover, batch int) (*delivery.Plan, error) {
	slices.SortStableFunc(found, func(a, b leftover) int { return a.when.Compare(b.when) })
	var markers []gitstore.ID
	var updates []delivery.Update
	for _, left := range found[:len(found)-recent] {
		if len(updates)+len(left.refs) > batch {
			break
		}
		if !left.unlogged.IsZero() {
			// The guard keeps out what another instance has just purged.
			markers, updates = append(markers, left.unlogged), append(updates, delivery.Move(tx, left.refs[0], left.unlogged))
			continue
		}
		for _, ref := range left.refs {
			updates = append(updates, delivery.Move(tx, ref, gitstore.ID{}))
		}
	}
	log, err := delivery.AddToLog(tx, r, l, markers)
	return &delivery.Plan{Kind: "retire", Updates: append([]delivery.Update{log}, updates...)}, err
}

// leftovers stops once it has found most.
func leftovers(tx *gitstore.Tx, r *repository.Repository, l *layout.Layout, most int) (found []leftover, err error) {
	if l.LogRef() == "" {
		return nil, nil
	}
	branches := map[string]string{} // by state ref
	for ref := range tx.RefsWith(l.ProposalRefPrefix()) {
		if branch, _, ok := l.ParseProposalRef(ref); ok {
			branches[l.StateRef(branch)] = branch
		}
	}
	for _, prefix := range []string{l.StateRefPrefix(), layout.AdoptionRef("")} {
		for ref, id := range tx.RefsWith(prefix) {
			branch := branches[ref]
			if position, _ := history.Position(tx, id); position == 0 && branch != "" && tx.Ref(l.ProposalRef(branch)) == id {
				continue // it is open
			}
			c, err := tx.Commit(id)
			if err != nil {
				continue // not ours
			}
			left := leftover{when: c.Committer.When}
			if left.refs, err = closedRefs(tx, r, l, ref, branch, c); err != nil {
				return nil, err
			}
			if delivery.MarkerRef(l, c) == ref && !slices.Contains(delivery.Logged(tx, ref), id) {
				left.unlogged = id
			}
			if len(left.refs) > 0 {
				found = append(found, left)
			}
			if len(found) == most {
				return found, nil
			}
		}
	}
	return found, nil
}

// closedRefs returns the refs that can go with the one that is at c: none, unless its
// proposal is closed. branch is empty if that has gone already.
func closedRefs(tx *gitstore.Tx, r *repository.Repository, l *layout.Layout, ref, branch string, c *gitstore.Commit) ([]string, error) {
	m, isMarker := layout.ParseMarker(c.Message)
	head := c.ID
	switch named := delivery.MarkerRef(l, c) == ref; {
	case named && isMarker:
		branch, head = m.Proposal, c.FirstParent()
	case named || l.IsStateRef(ref) && branch == "":
		return []string{ref}, nil // an adoption, or the last head of a deleted branch
	case branch == "":
		return nil, nil
	}
	rec, err := Lookup(tx, ID(r, branch))
	if rec == nil || rec.State.Open() || rec.Vanished || head == c.ID && (rec.State != api.Accepted || rec.Head != head.String()) {
		return nil, err
	}
	refs := []string{ref}
	for _, other := range []string{l.ProposalRef(branch), l.ArchiveRef(branch, head.String())} {
		// What somebody has pushed on top is theirs, and no marker keeps it.
		if tx.Ref(other) == head {
			refs = append(refs, other)
		}
	}
	return refs, nil
}
