package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/tally"
	"anteroom/service/internal/git/gitstore"
)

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
	if err := st.handle.Check(access.Accept, st.tally.Target()); err != nil {
		return nil, err
	}
	if err := st.needNoOutsideChange(); err != nil {
		return nil, err
	}
	if len(st.review.Files) == 0 {
		return nil, projection.Fail(projection.NoChange, "Everything that this proposal changes is already accepted.")
	}
	for i, f := range st.review.Files {
		switch result, _ := f.Result(); result {
		case api.Pending, api.NeedsChanges:
			return nil, st.undecided(i)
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
	return kept, cmp.Or(st.needChecksPassed(), st.needRevealedAccepted(kept), st.needNothingUnseen(kept), st.needNothingDisplaced(kept))
}

// undecided says what a file waits for, given its place in the review.
func (st *state) undecided(file int) error {
	f := &st.review.Files[file]
	if at := slices.IndexFunc(f.Decisions, tally.Decision.Objects); at >= 0 {
		return incomplete(f, "%s has decided %s on %q. That stands until everyone agrees, the file changes, or an admin dismisses it with a reason.",
			f.Decisions[at].By, f.Decisions[at].Choice(), f.Path)
	}
	need := st.tally.Needs(file)[0]
	text := fmt.Sprintf("%q is pending: it needs %d more %s from %s.", f.Path, need.Accepts, plural(need.Accepts, "accept"), spell(need.From))
	if on := st.tally.Target(); on.AuthorsUnknown && f.Accepts() > 1 {
		text += " It came through Git, which does not say for certain who wrote it, and a second person is required."
	}
	if at := slices.IndexFunc(f.Decisions, func(d tally.Decision) bool { return !d.Approves() }); at >= 0 {
		text += " " + whyIgnored(f.Decisions[at])
	}
	if len(need.People)+need.MorePeople < need.Accepts {
		text += " Too few members can give that: an admin can add one, or propose other rules."
	}
	return incomplete(f, "%s", text)
}

func whyIgnored(d tally.Decision) string {
	switch {
	case d.DismissedBy != "":
		return fmt.Sprintf("The objection of %s was dismissed.", d.By)
	case d.Ignored == api.IgnoredRemoved:
		return fmt.Sprintf("%s has been removed since accepting it.", d.By)
	case d.Ignored == api.IgnoredNotOwner:
		return fmt.Sprintf("%s does not own it.", d.By)
	case d.Ignored == api.IgnoredRole:
		return fmt.Sprintf("The role of %s is too low for it.", d.By)
	}
	return fmt.Sprintf("A second person is required, and %s wrote this proposal.", d.By)
}

func spell(from []string) string {
	return strings.NewReplacer(api.FromReviewers, "reviewers", api.FromAdmins, "admins").Replace(strings.Join(from, " or "))
}

func plural(n int, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

func incomplete(f *tally.File, format string, args ...any) error {
	return projection.Fail(projection.ReviewIncomplete, format, args...).At(f.Path)
}
