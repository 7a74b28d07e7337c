package review

import (
	"cmp"
	"context"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/domain/runs"
	"anteroom/service/internal/git/gitstore"
)

// Open returns the current review of a head, and reports whether it is new. If
// the accepted branch has made the last one stale, it starts the next.
func Open(ctx context.Context, a *repository.Access, proposalID string, in api.OpenReview) (rv api.Review, fresh bool, err error) {
	var id string
	err = delivery.Run(ctx, a.Repo, func(tx *gitstore.Tx, s *repository.Snapshot) (*delivery.Plan, error) {
		rec, err := proposal.Load(tx, a, proposalID)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(a.NeedPerson(config.Reviewer), rec.NeedOpen(), rec.NeedHead(in.Head)); err != nil {
			return nil, err
		}
		if rec.State == api.Draft {
			return nil, projection.Fail(projection.ReviewIncomplete, "A draft cannot be reviewed. Its author publishes it first.")
		}
		id = rec.ReviewID(a.Repo)
		st, err := sit(tx, a, s, id)
		if err != nil {
			return nil, err
		}
		moved, err := st.moved()
		if fresh = st.review == nil || len(moved) > 0; len(moved) == 0 {
			return nil, err
		}
		next := rec.Next()
		next.Generation++
		id = next.ReviewID(a.Repo)
		return &delivery.Plan{Kind: "review", Subject: rec.ID, Writes: proposal.Save(rec, next)}, nil
	})
	if err != nil {
		return rv, false, err
	}
	rv, err = Get(a, id)
	return rv, fresh, err
}

// Get returns a review to any member who is a person. The first reading fixes
// the accepted revision that it is against.
func Get(a *repository.Access, id string) (rv api.Review, err error) {
	err = visit(a, id, func(st *sitting) (err error) {
		rv, err = st.present()
		return err
	})
	return rv, err
}

// visit runs fn on a review, having built it if it is the current one.
func visit(a *repository.Access, id string, fn func(*sitting) error) error {
	if err := a.NeedPerson(config.Reader); err != nil {
		return err
	}
	unbuilt := func(st *sitting) bool { return st.review == nil && st.generation == st.proposal.Generation }
	done := false
	err := a.View(func(tx *gitstore.Tx, s *repository.Snapshot) error {
		st, err := sit(tx, a, s, id)
		if err != nil || unbuilt(st) && st.proposal.State.Open() {
			return err
		}
		if done = true; unbuilt(st) {
			if err := st.build(); err != nil {
				return err
			}
		}
		return fn(st)
	})
	if err != nil || done {
		return err
	}
	var st *sitting
	err = a.Repo.Store.Update(func(tx *gitstore.Tx) error {
		s, err := a.Repo.Snapshot(tx)
		if err == nil {
			st, err = sit(tx, a, s, id)
		}
		if err != nil || !unbuilt(st) {
			return err
		}
		if err := st.build(); err != nil {
			return err
		}
		return tx.Apply(st.review.save())
	})
	if err != nil {
		return err
	}
	return a.View(func(tx *gitstore.Tx, _ *repository.Snapshot) error {
		st.tx = tx
		return fn(st)
	})
}

func (st *sitting) present() (api.Review, error) {
	a := st.access
	p, landing, err := st.proposal.Assess(st.tx, a, st.accepted, true)
	if err != nil {
		return api.Review{}, err
	}
	rv := api.Review{ID: st.id, Tenant: a.Repo.Tenant.ID, Repository: a.Repo.ID, Proposal: p, Files: []api.ReviewFile{}}
	if st.review != nil {
		rv.Head, rv.Revision = st.review.Head, st.review.Revision
		for _, f := range st.review.Files {
			rv.Files = append(rv.Files, f.ReviewFile)
		}
	}
	if rv.Runs, err = runs.OfHead(st.tx, p.ID, rv.Head); err != nil {
		return rv, err
	}
	if rv.Moved, err = st.moved(); err != nil {
		return rv, err
	}
	rv.Stale = st.generation != st.proposal.Generation || len(rv.Moved) > 0
	_, err = st.acceptable(landing)
	if rv.Blocked = repository.FaultOf(err); rv.Blocked == nil {
		return rv, err
	}
	return rv, nil
}

// Sides is a review's file before and after. An absent side has no Blob.
type Sides struct{ Before, After repository.Document }

// Contents returns both sides of each of a review's files, by path.
func Contents(a *repository.Access, id string) (all map[string]Sides, err error) {
	all = map[string]Sides{}
	err = visit(a, id, func(st *sitting) error {
		if st.review == nil || st.proposal.Flaw != nil && st.proposal.Flaw.Code == projection.TooLarge {
			return nil
		}
		for _, f := range st.review.Files {
			sides, err := st.read(&f)
			if err != nil {
				return err
			}
			all[f.Path] = sides
		}
		return nil
	})
	return all, err
}

func (st *sitting) read(f *file) (sides Sides, err error) {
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
func File(a *repository.Access, id, path, side string) (d repository.Document, err error) {
	err = visit(a, id, func(st *sitting) error {
		if side != "" && side != "before" && side != "after" {
			return projection.Fail(projection.InvalidRequest, "A side is before or after.").In("side")
		}
		if st.review == nil || st.review.byPath()[path] == nil {
			return projection.Absent()
		}
		sides, err := st.read(st.review.byPath()[path])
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

// LastDecided returns the id of the newest earlier review, of another head, in
// which the caller decided a file; or "". It is what "since my last review" means.
func LastDecided(a *repository.Access, id string) (earlierID string, err error) {
	err = visit(a, id, func(st *sitting) error {
		for below := st.generation; st.review != nil; {
			earlier, err := latest(st.tx, st.proposal.ID, below)
			if earlier == nil {
				return err
			}
			for _, f := range earlier.Files {
				if f.DecidedBy == a.Caller.Subject && earlier.Head != st.review.Head {
					earlierID = (&proposal.Record{ID: earlier.Proposal, Generation: earlier.Generation}).ReviewID(a.Repo)
					return nil
				}
			}
			below = earlier.Generation
		}
		return nil
	})
	return earlierID, err
}

// Feedback gathers what reviewers have said about a proposal, for its author.
func Feedback(a *repository.Access, proposalID string) (api.Feedback, error) {
	feedback := api.Feedback{Decisions: []api.FileDecision{}}
	err := a.View(func(tx *gitstore.Tx, s *repository.Snapshot) error {
		rec, err := proposal.Load(tx, a, proposalID)
		if err != nil {
			return err
		}
		p, _, err := rec.Assess(tx, a, s, false)
		if err != nil {
			return err
		}
		feedback.State, feedback.Head, feedback.NeedsChanges = p.State, p.Head, p.NeedsChanges
		rv, err := latest(tx, rec.ID, rec.Generation+1)
		if rv == nil {
			return err
		}
		feedback.ReviewedHead = rv.Head
		for _, f := range rv.Files {
			if f.Decision != api.Pending {
				feedback.Decisions = append(feedback.Decisions, api.FileDecision{Path: f.Path, Decision: f.Decision})
			}
		}
		return nil
	})
	if err != nil {
		return feedback, err
	}
	conversation, err := proposal.Comments(a, proposalID, api.Page{Limit: min(proposal.MaxComments, paging.Small.Most)})
	feedback.Comments = conversation.Comments
	return feedback, err
}
