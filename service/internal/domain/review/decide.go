package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// MaxReason bounds the characters of a dismissal's reason.
const MaxReason = 500

// Decide records the caller's own decisions on files, all or none. Pending takes one back.
func Decide(ctx context.Context, h *repository.Handle, id string, in api.Decide) (api.Review, error) {
	return change(ctx, h, id, access.Decide, func(rv *record, entry *audit.Entry) error {
		if len(in.Decisions) == 0 {
			return invalid("decisions", "Give at least one decision.")
		}
		entry.Kind = "decided"
		files, seen := rv.byPath(), map[string]bool{}
		for _, d := range in.Decisions {
			switch {
			case files[d.Path] == nil:
				return invalid("decisions", "This review has no file %.200q.", d.Path)
			case seen[d.Path]:
				return invalid("decisions", "%q is decided twice.", d.Path).At(d.Path)
			case d.Decision == api.NeedsChanges:
				entry.Kind = api.EventChangesRequested
			case d.Decision != api.Accept && d.Decision != api.Reject && d.Decision != api.Pending:
				return invalid("decisions", "A decision is accept, reject or needs_changes, not %.40q.", d.Decision).At(d.Path)
			}
			f := files[d.Path]
			f.Decisions, seen[d.Path] = f.Decisions.with(h.Caller.Subject, d.Decision), true
			entry.Decisions = append(entry.Decisions, audit.FileDecision(d))
		}
		return nil
	})
}

// Dismiss sets another person's objection to a file aside. The objection and the
// reason stay in the review, and so reach the receipt.
func Dismiss(ctx context.Context, h *repository.Handle, id string, in api.Dismiss) (api.Review, error) {
	return change(ctx, h, id, access.Dismiss, func(rv *record, entry *audit.Entry) error {
		f, reason := rv.byPath()[in.Path], strings.TrimSpace(in.Reason)
		if f == nil {
			return invalid("path", "This review has no file %.200q.", in.Path)
		}
		at := f.Decisions.indexOf(in.By)
		switch {
		case at < 0 || !objects(f.Decisions[at]):
			return invalid("by", "%.300q has no objection to %q that stands.", in.By, in.Path).At(in.Path)
		case in.By == h.Caller.Subject:
			return invalid("by", "That objection is your own. Change your decision instead.").At(in.Path)
		case reason == "" || utf8.RuneCountInString(reason) > MaxReason || strings.ContainsFunc(reason, unicode.IsControl):
			return invalid("reason", "Give the reason in one line of 1 to %d characters.", MaxReason)
		}
		if err := proposal.CheckText("reason", reason); err != nil {
			return err
		}
		d := &f.Decisions[at]
		d.DismissedBy, d.Reason = h.Caller.Subject, reason
		entry.Kind, entry.Detail = "objection_dismissed", fmt.Sprintf("%s of %s by %s: %s", d.Decision, f.Path, d.By, reason)
		return nil
	})
}

func invalid(field, format string, args ...any) *projection.Error {
	return projection.Fail(projection.InvalidRequest, format, args...).In(field)
}

// change lets edit alter the decisions of a current review, and fill in its audit entry.
func change(ctx context.Context, h *repository.Handle, id string, action access.Action, edit func(*record, *audit.Entry) error) (rv api.Review, err error) {
	defer h.RecordRefusal(&err)
	err = delivery.Run(ctx, repository.Of(h), func(tx *gitstore.Tx, s *history.Snapshot) (*delivery.Plan, error) {
		st, err := load(tx, h, s, id, action)
		if err != nil {
			return nil, err
		}
		if err := st.needCurrent(); err != nil {
			return nil, err
		}
		before := st.proposal
		entry := before.Event("", h.Actor())
		if err := edit(st.review, &entry); err != nil {
			return nil, err
		}
		st.review.weigh(h, before)
		plan := &delivery.Plan{Kind: string(action), Subject: before.ID, Entries: []audit.Entry{entry}}
		if plan.Writes, err = st.saveAll(); err != nil {
			return nil, err
		}
		if waits := slices.ContainsFunc(st.review.Files, func(f file) bool { return f.decision() == api.NeedsChanges }); waits != before.NeedsChanges {
			st.proposal = before.Next()
			st.proposal.NeedsChanges = waits
			plan.Writes = append(plan.Writes, proposal.Save(before, st.proposal)...)
		}
		rv, err = st.present()
		return plan, err
	})
	return rv, err
}

// acceptable returns what the caller's acceptance would land, or why there can be none.
func (st *state) acceptable(landing proposal.Landing) (kept []gitstore.Change, err error) {
	if err := st.needCurrent(); err != nil {
		return nil, err
	}
	if err := st.proposal.Invalid.Err(); err != nil {
		return nil, err
	}
	if err := landing.Err(); err != nil {
		return nil, err
	}
	if err := st.handle.Check(access.Accept, st.proposal.Target()); err != nil {
		return nil, err
	}
	if err := st.needNoOutsideChange(); err != nil {
		return nil, err
	}
	if len(st.review.Files) == 0 {
		return nil, projection.Fail(projection.NoChange, "Everything that this proposal changes is already accepted.")
	}
	for _, f := range st.review.Files {
		switch f.decision() {
		case api.Pending, api.NeedsChanges:
			return nil, f.undecided()
		case api.Accept:
			kept = append(kept, f.Changes...)
		}
	}
	if kept = slices.DeleteFunc(kept, func(c gitstore.Change) bool { return c.Before == c.After }); len(kept) == 0 {
		return nil, projection.Fail(projection.ReviewIncomplete, "Accepting needs at least one changed file accepted. To drop them all, reject the proposal.")
	}
	if err := st.view().Check(st.tx, kept); err != nil {
		return nil, err
	}
	return kept, cmp.Or(st.needRevealedAccepted(kept), st.needNothingUnseen(kept))
}

func (f *file) undecided() error {
	if at := slices.IndexFunc(f.Decisions, objects); at >= 0 {
		return projection.Fail(projection.ReviewIncomplete,
			"%s has decided %s on %q. That stands until everyone agrees, the file changes, or an admin dismisses it with a reason.",
			f.Decisions[at].By, f.Decisions[at].Decision, f.Path).At(f.Path)
	}
	if f.accepts() > 1 {
		return projection.Fail(projection.ReviewIncomplete,
			"This came through Git, which does not say for certain who wrote it, and this tenant requires a second person. So %q needs the accept of %d different people who are not its authors, and it has %d.",
			f.Path, f.accepts(), f.Decisions.approvals()).At(f.Path)
	}
	if at := slices.IndexFunc(f.Decisions, func(d stored.Decision) bool { return d.Own }); at >= 0 {
		return projection.Fail(projection.ReviewIncomplete,
			"This tenant requires a second person, and %s wrote this proposal, so somebody else has to decide %q.", f.Decisions[at].By, f.Path).At(f.Path)
	}
	return projection.Fail(projection.ReviewIncomplete, "Accepting needs every file decided accept or reject, and %q is pending.", f.Path).At(f.Path)
}
