package proposal

import (
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/domain/tally"
	"anteroom/service/internal/git/gitstore"
)

// Weigh judges one of the proposal's reviews by the accepted rules, never by its own.
// Given nil, it judges the proposal as it is before anybody has decided anything.
func (rec *Record) Weigh(r *repository.Repository, s *history.Snapshot, rv *tally.Review) *tally.Tally {
	if rv == nil {
		rv = &tally.Review{}
		rv.Files = tally.Bind(rec.Files, rec.Changes)
	}
	return tally.Weigh(rv, rec.Files, s.Rules, r.Quorum(rec.Target()))
}

// Standing weighs the proposal with the decisions that still hold. landing may be nil.
func (rec *Record) Standing(tx *gitstore.Tx, r *repository.Repository, s *history.Snapshot, landing []gitstore.Change) (*tally.Tally, error) {
	rv, err := tally.Foresee(tx, rec.ID, rec.Head, rec.Files, rec.Changes, landing)
	if err != nil {
		return nil, err
	}
	return rec.Weigh(r, s, rv), nil
}

// WaitsFor lists the people whom a published proposal waits for: its author after a
// setback, and otherwise those whom its review needs.
func (rec *Record) WaitsFor(t *tally.Tally, conflicts bool) []string {
	if (rec.NeedsChanges || conflicts) && !rec.Outside {
		return t.Author()
	}
	return t.Needed()
}

// WaitsForAuthor reports whether a proposal has had a setback that its author must mend.
func WaitsForAuthor(p api.Proposal) bool {
	return (p.NeedsChanges || p.State == api.Conflicted) && !p.Outside
}

// addTurn says whom a published proposal waits for, and what the caller may do about it.
func (v View) addTurn(tx *gitstore.Tx, p *api.Proposal, landing Landing) (err error) {
	t, h := v.Tally, v.handle
	if t == nil {
		if t, err = v.rec.Standing(tx, repository.Of(h), v.accepted, landing.Changes); err != nil {
			return err
		}
	}
	people := v.rec.WaitsFor(t, len(landing.Conflicts) > 0)
	p.May = append(p.May, h.Allowed(t.Target(), access.Decide, access.Dismiss, access.Accept, access.Reject)...)
	// An agent can mend its owner's proposal, but never decide for them.
	acts := h.Caller.IsPerson() || WaitsForAuthor(*p) && h.May(access.Propose, t.Target())
	p.YourTurn = acts && slices.Contains(people, h.Caller.Subject)
	p.Needed, p.MoreNeeded = stored.FirstPeople(people)
	return nil
}
