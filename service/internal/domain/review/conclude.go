package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

const usedChallenges gitstore.Table[use] = "review.challenges" // proposal, challenge id

// A use is what came of a challenge: the proposal's receipt, or the remote's refusal.
type use struct {
	Error *stored.Error `json:"refusal,omitempty"`
}

func purpose(id string, action api.Decision) string { return "review " + id + " " + string(action) }

// shown digests all that a final decision rests on.
func (st *state) shown() (sum [32]byte) {
	h := sha256.New()
	fmt.Fprintln(h, st.review.Head)
	for _, f := range st.review.Files {
		fmt.Fprintf(h, "%q %q %v %v %#v %#v\n", f.Path, f.OldPath, f.Before(), f.After(), f.Weight, f.Decisions.Stored())
	}
	h.Sum(sum[:0])
	return sum
}

// Outcome is api.Outcome with the receipt's stored bytes.
type Outcome struct {
	State   api.State           `json:"state"`
	Commit  string              `json:"commit"`
	Receipt audit.SignedReceipt `json:"receipt"`
}

// View marks an answer.
func (Outcome) View() {}

func actionOf(final api.Decision) access.Action {
	if final == api.Accept {
		return access.Accept
	}
	return access.Reject
}

// needFinal refuses a final decision that the caller cannot make now. A
// rejection lands nothing, so it does not mind that the accepted branch has moved;
// that of an outside change does put files back.
func (st *state) needFinal(action api.Decision) (kept []gitstore.Change, err error) {
	switch action {
	case api.Accept:
		landing, err := proposal.Land(st.tx, st.accepted, st.proposal)
		if err != nil {
			return nil, err
		}
		return st.acceptable(landing)
	case api.Reject:
		if st.review != nil && st.review.Head == st.proposal.Head && !st.proposal.Outside {
			return nil, st.proposal.NeedOpen()
		}
		return nil, st.needCurrent()
	}
	return nil, projection.Fail(projection.InvalidRequest, "The action is accept or reject.").In("action")
}

// Challenge announces a final decision. It is refused if that decision would be.
func Challenge(h *repository.Handle, id string, in api.CreateChallenge) (c api.Challenge, err error) {
	defer h.RecordRefusal(&err)
	err = read(h, id, actionOf(in.Action), func(st *state) error {
		if _, err := st.needFinal(in.Action); err != nil {
			return err
		}
		c = repository.Of(h).Challenges.Challenge(h.Caller, purpose(id, in.Action), st.shown())
		return nil
	})
	return c, err
}

// Conclude accepts or rejects. A challenge that was used starts nothing: it
// gets its first outcome again.
func Conclude(ctx context.Context, h *repository.Handle, id string, action api.Decision, in api.Confirm) (outcome Outcome, err error) {
	defer h.RecordRefusal(&err)
	var oldRules *history.Snapshot // set if the acceptance replaces them
	err = delivery.Run(ctx, repository.Of(h), func(tx *gitstore.Tx, s *history.Snapshot) (*delivery.Plan, error) {
		oldRules = nil
		st, err := load(tx, h, s, id, actionOf(action))
		if err != nil {
			return nil, err
		}
		challenge, err := repository.Of(h).Challenges.ReadChallenge(h.Caller, purpose(id, action), in.Challenge)
		if err != nil {
			return nil, access.Refuse(actionOf(action), st.proposal.Target(), err)
		}
		useKey := gitstore.Key(st.proposal.ID, challenge.ID)
		if earlier, err := usedChallenges.Get(tx, useKey); err != nil {
			return nil, err
		} else if earlier != nil {
			outcome, err = st.firstOutcome(earlier, strings.TrimSpace(in.Reason))
			return nil, err
		}
		kept, err := st.needFinal(action)
		// A decision that has changed since is the better explanation of an incomplete review.
		changed := st.review != nil && challenge.Shown != st.shown()
		switch {
		case err != nil && (!changed || projection.CodeOf(err) != projection.ReviewIncomplete):
			return nil, err
		case challenge.Expired:
			expired := projection.Fail(projection.Forbidden, "The challenge has expired. Ask for a new one.").In("challenge")
			return nil, access.Refuse(actionOf(action), st.proposal.Target(), expired)
		case changed:
			return nil, projection.Fail(projection.ReviewStale, "A decision has changed since the challenge was issued. Look again, and ask for a new one.")
		}
		plan, receipt, err := st.conclude(action, kept, in.Reason)
		if err != nil {
			return nil, err
		}
		if outcome = outcomeOf(receipt); slices.Contains(proposal.Paths(kept), layout.RulesFile) {
			oldRules = s
		}
		plan.Writes = append(plan.Writes, usedChallenges.Put(useKey, &use{}))
		plan.Refused = func(f *stored.Error) []gitstore.Write { return []gitstore.Write{usedChallenges.Put(useKey, &use{f})} }
		return plan, nil
	})
	if err == nil && oldRules != nil {
		if err := proposal.Announce(h, oldRules); err != nil {
			repository.Of(h).Log.Warn("some of those whom the new rules need got no event", "cause", err)
		}
	}
	return outcome, err
}

func (st *state) firstOutcome(earlier *use, reason string) (Outcome, error) {
	if earlier.Error != nil {
		return Outcome{}, earlier.Error.Err()
	}
	if reason != "" && reason != st.proposal.ClosedReason {
		return Outcome{}, projection.Fail(projection.ProposalClosed, "The proposal is already %s, so this reason was not saved.", st.proposal.State).In("reason")
	}
	receipt, err := receiptOf(st.tx, st.proposal.ID)
	if err != nil {
		return Outcome{}, err
	}
	return outcomeOf(receipt), nil
}

func stateAfter(action api.Decision) api.State {
	if action == api.Accept {
		return api.Accepted
	}
	return api.Rejected
}

func outcomeOf(r audit.SignedReceipt) Outcome {
	return Outcome{State: stateAfter(r.Action), Commit: r.Commit, Receipt: r}
}

func (st *state) conclude(action api.Decision, kept []gitstore.Change, reason string) (_ *delivery.Plan, signed audit.SignedReceipt, err error) {
	r, rec := repository.Of(st.handle), st.proposal
	actor, now := st.handle.Actor(), r.Now().UTC()
	receipt, err := st.receipt(action, now)
	if err != nil {
		return nil, signed, err
	}
	next, err := rec.Closed(stateAfter(action), actor, now, reason)
	if err != nil {
		return nil, signed, err
	}
	plan := &delivery.Plan{Kind: string(action), Subject: rec.ID}
	if plan.Updates, err = st.land(next, kept, gitstore.NewIdent(actor.Subject, now), receipt.ID); err != nil {
		return nil, signed, err
	}
	receipt.Commit = cmp.Or(next.Commit, plan.Updates[0].New.String())
	signed = r.Sign(receipt)
	entry := next.Event(string(next.State), actor)
	entry.Receipt = receipt.Signature
	plan.Writes, plan.Entries = append(proposal.Save(rec, next), audit.Receipts.Put(rec.ID, receipt)), []audit.Entry{entry}
	if !st.tally.Changed {
		return plan, signed, nil
	}
	weighed, err := st.save()
	plan.Writes = append(plan.Writes, weighed...)
	return plan, signed, err
}

// land returns the ref updates of a final decision, and sets next.Commit if it makes a revision.
func (st *state) land(next *proposal.Record, kept []gitstore.Change, by gitstore.Ident, receiptID string) (updates []delivery.Update, err error) {
	if next.Outside {
		revision, updates, err := st.settleOutside(kept, by, receiptID)
		next.Commit = revision.String()
		return updates, err
	}
	l := st.accepted.Layout
	if next.State == api.Accepted {
		commit, err := st.commit(kept, by, receiptID)
		if err != nil {
			return nil, err
		}
		next.Commit, updates = commit.String(), []delivery.Update{{Ref: l.BranchRef(), Old: st.accepted.Revision, New: commit}}
	}
	closing, err := next.Closing(st.tx, repository.Of(st.handle), l, layout.Marker{Decision: next.State, AcceptedCommit: next.Commit, Receipt: receiptID}, by)
	return append(updates, closing...), err
}
