package review

import (
	"cmp"
	"context"
	"slices"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// Decide records a reviewer's decisions on files, all or none. Pending takes one back.
func Decide(ctx context.Context, a *repository.Access, id string, in api.Decide) (rv api.Review, err error) {
	err = delivery.Run(ctx, a.Repo, func(tx *gitstore.Tx, s *repository.Snapshot) (*delivery.Plan, error) {
		st, err := sit(tx, a, s, id)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(a.NeedPerson(config.Reviewer), st.needCurrent()); err != nil {
			return nil, err
		}
		if err := st.review.decide(in.Decisions, a.Caller.Subject); err != nil {
			return nil, err
		}
		before := st.proposal
		entry := before.Event("decided", a.Caller.Actor())
		entry.Decisions = in.Decisions
		if slices.ContainsFunc(in.Decisions, func(d api.FileDecision) bool { return d.Decision == api.NeedsChanges }) {
			entry.Kind = api.EventChangesRequested
		}
		plan := &delivery.Plan{Kind: "decide", Subject: before.ID, Writes: []gitstore.Write{st.review.save()}, Entries: []api.AuditEntry{entry}}
		if waits := slices.ContainsFunc(st.review.Files, func(f file) bool { return f.Decision == api.NeedsChanges }); waits != before.NeedsChanges {
			st.proposal = before.Next()
			st.proposal.NeedsChanges = waits
			plan.Writes = append(plan.Writes, proposal.Save(before, st.proposal)...)
		}
		rv, err = st.present()
		return plan, err
	})
	return rv, err
}

func (rv *record) decide(decisions []api.FileDecision, by string) error {
	invalid := func(format string, args ...any) *projection.Error {
		return projection.Fail(projection.InvalidRequest, format, args...).In("decisions")
	}
	if len(decisions) == 0 {
		return invalid("Give at least one decision.")
	}
	files, seen := rv.byPath(), map[string]bool{}
	for _, d := range decisions {
		f := files[d.Path]
		switch {
		case f == nil:
			return invalid("This review has no file %.200q.", d.Path)
		case seen[d.Path]:
			return invalid("%q is decided twice.", d.Path).At(d.Path)
		case d.Decision == api.Pending:
			f.Decision, f.DecidedBy = api.Pending, ""
		case d.Decision == api.Accept || d.Decision == api.Reject || d.Decision == api.NeedsChanges:
			f.Decision, f.DecidedBy = d.Decision, by
		default:
			return invalid("A decision is accept, reject or needs_changes, not %.40q.", d.Decision).At(d.Path)
		}
		seen[d.Path] = true
	}
	return nil
}

// acceptable returns what the caller's acceptance would land, or why there can be none.
func (st *sitting) acceptable(landing proposal.Landing) (kept []gitstore.Change, err error) {
	a, rec := st.access, st.proposal
	if err := cmp.Or(st.needCurrent(), repository.Refusal(rec.Flaw), landing.Refusal(), a.NeedPerson(config.Admin)); err != nil {
		return nil, err
	}
	if a.Repo.Tenant.RequireSecondPerson && rec.WrittenBy(a.Caller.Subject) {
		return nil, projection.Fail(projection.Forbidden, "This tenant requires a second person: you, or your agent, wrote this proposal.")
	}
	if len(st.review.Files) == 0 {
		return nil, projection.Fail(projection.NoChange, "Everything that this proposal changes is already accepted.")
	}
	for _, f := range st.review.Files {
		switch {
		case f.Decision == api.Pending || f.Decision == api.NeedsChanges:
			return nil, projection.Fail(projection.ReviewIncomplete, "Accepting needs every file decided accept or reject, and %q is %s.", f.Path, f.Decision).At(f.Path)
		case f.Decision == api.Accept && f.Status != api.Dependent:
			kept = append(kept, f.Changes...)
		}
	}
	if len(kept) == 0 {
		return nil, projection.Fail(projection.ReviewIncomplete, "Accepting needs at least one changed file accepted. To drop them all, reject the proposal.")
	}
	return kept, rec.Check(st.tx, st.accepted, kept)
}
