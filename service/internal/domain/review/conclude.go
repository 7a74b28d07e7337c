package review

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

const spent gitstore.Table[use] = "review.challenges" // proposal, challenge id

// A use is what came of a challenge: the proposal's receipt, or the remote's refusal.
type use struct {
	Refusal *api.Fault `json:"refusal,omitempty"`
}

func purpose(id string, action api.Decision) string { return "review " + id + " " + string(action) }

// shown digests all that a final decision rests on.
func (st *sitting) shown() (sum [32]byte) {
	h := sha256.New()
	fmt.Fprintln(h, st.review.Head)
	for _, f := range st.review.Files {
		fmt.Fprintf(h, "%q %q %v %v %s\n", f.Path, f.OldPath, f.before(), f.after(), f.Decision)
	}
	h.Sum(sum[:0])
	return sum
}

// needFinal refuses a final decision that the caller cannot make now. A
// rejection lands nothing, so it does not mind that the accepted branch has moved.
func (st *sitting) needFinal(action api.Decision) (kept []gitstore.Change, err error) {
	if err := st.access.NeedPerson(config.Admin); err != nil {
		return nil, err
	}
	switch action {
	case api.Accept:
		landing, err := proposal.Land(st.tx, st.accepted, st.proposal)
		if err != nil {
			return nil, err
		}
		return st.acceptable(landing)
	case api.Reject:
		if st.review != nil && st.review.Head == st.proposal.Head {
			return nil, st.proposal.NeedOpen()
		}
		return nil, st.needCurrent()
	}
	return nil, projection.Fail(projection.InvalidRequest, "The action is accept or reject.").In("action")
}

// Challenge announces a final decision. It is refused if that decision would be.
func Challenge(a *repository.Access, id string, in api.CreateChallenge) (c api.Challenge, err error) {
	err = visit(a, id, func(st *sitting) error {
		if _, err := st.needFinal(in.Action); err != nil {
			return err
		}
		c = a.Repo.Set.Authority.Challenge(a.Caller, purpose(id, in.Action), st.shown())
		return nil
	})
	return c, err
}

// Conclude accepts or rejects. A challenge that was spent starts nothing: it
// gets its first outcome again.
func Conclude(ctx context.Context, a *repository.Access, id string, action api.Decision, in api.Confirm) (outcome api.Outcome, err error) {
	authority := a.Repo.Set.Authority
	err = delivery.Run(ctx, a.Repo, func(tx *gitstore.Tx, s *repository.Snapshot) (*delivery.Plan, error) {
		st, err := sit(tx, a, s, id)
		if err != nil {
			return nil, err
		}
		// The wait for the lock can outlast a token.
		if err := cmp.Or(a.NeedPerson(config.Admin), authority.Check(a.Caller)); err != nil {
			return nil, err
		}
		challenge, err := authority.ReadChallenge(a.Caller, purpose(id, action), in.Challenge)
		if err != nil {
			return nil, err
		}
		useKey := gitstore.Key(st.proposal.ID, challenge.ID)
		if earlier, err := spent.Get(tx, useKey); err != nil {
			return nil, err
		} else if earlier != nil {
			outcome, err = st.firstOutcome(earlier)
			return nil, err
		}
		kept, err := st.needFinal(action)
		switch {
		case err != nil:
			return nil, err
		case challenge.Expired:
			return nil, projection.Fail(projection.Forbidden, "The challenge has expired. Ask for a new one.").In("challenge")
		case challenge.Shown != st.shown():
			return nil, projection.Fail(projection.ReviewStale, "A decision has changed since the challenge was issued. Look again, and ask for a new one.")
		}
		plan, receipt, err := st.conclude(action, kept)
		if err != nil {
			return nil, err
		}
		outcome = outcomeOf(receipt)
		plan.Writes = append(plan.Writes, spent.Put(useKey, &use{}))
		plan.Refused = func(f *api.Fault) []gitstore.Write { return []gitstore.Write{spent.Put(useKey, &use{f})} }
		return plan, nil
	})
	return outcome, err
}

func (st *sitting) firstOutcome(earlier *use) (api.Outcome, error) {
	if earlier.Refusal != nil {
		return api.Outcome{}, repository.Refusal(earlier.Refusal)
	}
	receipt, err := receiptOf(st.tx, st.proposal.ID)
	return outcomeOf(&receipt), err
}

func outcomeOf(r *api.Receipt) api.Outcome {
	if r.Action == api.Accept {
		return api.Outcome{State: api.Accepted, Commit: r.Commit, Receipt: *r}
	}
	return api.Outcome{State: api.Rejected, Commit: r.Commit, Receipt: *r}
}

func (st *sitting) conclude(action api.Decision, kept []gitstore.Change) (*delivery.Plan, *api.Receipt, error) {
	r, rec, l := st.access.Repo, st.proposal, st.accepted.Layout
	actor, now := st.access.Caller.Actor(), r.Set.Now().UTC()
	by := gitstore.Sign(actor.Subject, now)
	receipt := st.receipt(action, now)
	next := rec.Next()
	next.State, next.ClosedBy, next.UpdatedAt = api.Rejected, &actor, now
	plan := &delivery.Plan{Kind: string(action), Subject: rec.ID}
	if action == api.Accept {
		commit, err := st.commit(kept, by, receipt.ID)
		if err != nil {
			return nil, nil, err
		}
		next.State, next.Commit = api.Accepted, commit.String()
		plan.Updates = []delivery.Update{{Ref: l.BranchRef(), Old: st.accepted.Revision, New: commit}}
	}
	closing, err := rec.Closing(st.tx, l, layout.Marker{Decision: next.State, AcceptedCommit: next.Commit, Receipt: receipt.ID}, by)
	if err != nil {
		return nil, nil, err
	}
	plan.Updates = append(plan.Updates, closing...)
	receipt.Commit = plan.Updates[0].New.String()
	audit.Sign(r.Set.Root.SigningKey(), receipt)
	entry := next.Event(string(next.State), actor)
	entry.Receipt = receipt.Signature
	plan.Writes, plan.Entries = append(proposal.Save(rec, next), audit.Receipts.Put(rec.ID, receipt)), []api.AuditEntry{entry}
	return plan, receipt, nil
}

func (st *sitting) receipt(action api.Decision, now time.Time) *api.Receipt {
	r, rec := st.access.Repo, st.proposal
	receipt := &api.Receipt{
		ID: rand.Text(), Tenant: r.Tenant.ID, Repository: r.ID, Proposal: rec.ID, Branch: rec.Branch, Review: st.id, Action: action,
		Head: rec.Head, Parent: st.accepted.Revision.String(), Author: rec.Author, DecidedBy: st.access.Caller.Subject, Time: now, Files: []api.ReceiptFile{},
	}
	for _, f := range st.review.Files {
		for _, c := range f.Changes {
			before, _ := c.Before.MarshalText() // never fails
			after, _ := c.After.MarshalText()
			receipt.Files = append(receipt.Files, api.ReceiptFile{Path: c.Path, Before: string(before), After: string(after), Decision: f.Decision, DecidedBy: f.DecidedBy})
		}
	}
	return receipt
}

// commit squashes the kept changes onto the accepted revision.
func (st *sitting) commit(kept []gitstore.Change, by gitstore.Signature, receiptID string) (id gitstore.ID, err error) {
	tx, rec := st.tx, st.proposal
	proposed := make(map[gitstore.Change]bool, len(rec.Changes))
	for _, c := range rec.Changes {
		proposed[c] = true
	}
	// A merged file was never checked, and the remote has never seen it.
	merged := slices.DeleteFunc(slices.Clone(kept), func(c gitstore.Change) bool { return proposed[c] || !c.After.Exists() })
	if err := proposal.CheckFiles(tx, st.accepted.Layout, merged); err != nil {
		return id, err
	}
	for _, c := range merged {
		content, err := tx.Blob(c.After.ID)
		if err == nil {
			_, err = tx.PutBlob(content)
		}
		if err != nil {
			return id, err
		}
	}
	tree, err := proposal.Apply(tx, st.accepted.Tree, kept)
	if err != nil {
		return id, err
	}
	note := layout.AcceptanceNote{
		Title: rec.Title, Proposal: rec.Branch, Head: rec.Head, Session: rec.Task, Project: rec.Project, ReviewedBy: by.Name, Receipt: receiptID,
	}
	if by.Email == by.Name {
		note.ReviewerEmail = by.Email
	}
	if note.Proof, err = st.proof(tree); err != nil {
		return id, err
	}
	return tx.PutCommit(tree, st.accepted.Revision, gitstore.Sign(rec.Author.Subject, by.When), by, note.Message())
}

// Receipt returns the signed word on a proposal's final decision.
func Receipt(a *repository.Access, proposalID string) (receipt api.Receipt, err error) {
	err = a.View(func(tx *gitstore.Tx, _ *repository.Snapshot) (err error) {
		if _, err = proposal.Load(tx, a, proposalID); err == nil {
			receipt, err = receiptOf(tx, proposalID)
		}
		return err
	})
	return receipt, err
}

func receiptOf(tx *gitstore.Tx, proposalID string) (api.Receipt, error) {
	receipt, err := audit.Receipts.Get(tx, proposalID)
	if receipt == nil {
		return api.Receipt{}, cmp.Or[error](err, projection.Fail(projection.NotFound, "This service has not decided that proposal, so it has no receipt."))
	}
	return *receipt, nil
}
