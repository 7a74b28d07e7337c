package review

import (
	"crypto/rand"
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
)

func (st *state) receipt(action api.Decision, now time.Time) (*audit.Receipt, error) {
	r, rec := repository.Of(st.handle), st.proposal
	receipt := &audit.Receipt{
		ID: rand.Text(), Tenant: r.TenantID, Repository: r.ID, Proposal: rec.ID, Branch: rec.Branch, Review: st.id, Action: action,
		Outside: rec.Outside, Head: rec.Head, Parent: st.accepted.Revision.String(), Author: rec.Author, DecidedBy: st.handle.Caller.Subject, Time: now, Files: []audit.ReceiptFile{},
	}
	checks, err := st.checks()
	for i, f := range st.review.Files {
		kept := audit.ReceiptFile{Decisions: f.Decisions.Stored(), AcceptsRequired: f.Accepts(), Owners: f.Owners}
		kept.Decision, kept.DecidedBy = f.Result()
		needs, err := st.needs(i)
		if err != nil {
			return nil, err
		}
		for _, need := range needs {
			kept.Needs = append(kept.Needs, audit.ReceiptNeed(need))
		}
		for _, check := range checks.of(&f) {
			kept.Checks = append(kept.Checks, audit.ReceiptCheck(check))
		}
		for _, c := range f.Changes {
			kept.Path, kept.Before, kept.After = c.Path, c.Before, c.After
			receipt.Files = append(receipt.Files, kept)
		}
	}
	return receipt, err
}

// Receipt returns the signed record of a proposal's final decision. Nothing can be
// left out of one, so it is absent if it names a path that the caller may not know of.
func Receipt(h *repository.Handle, proposalID string) (receipt audit.SignedReceipt, err error) {
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := proposal.Load(tx, h, proposalID)
		if err != nil {
			return err
		}
		found, err := receiptOf(tx, proposalID)
		if err != nil {
			return err
		}
		if view := rec.ViewFor(h, s); slices.ContainsFunc(found.Files, func(f audit.ReceiptFile) bool { return !view.Lists(f.Path) }) {
			return projection.Absent()
		}
		receipt = found
		return nil
	})
	return receipt, err
}

func receiptOf(tx *gitstore.Tx, proposalID string) (audit.SignedReceipt, error) {
	receipt, err := audit.ReceiptOf(tx, proposalID)
	switch {
	case err != nil:
		return audit.SignedReceipt{}, err
	case receipt == nil:
		return audit.SignedReceipt{}, projection.Fail(projection.NotFound, "This service has not decided that proposal, so it has no receipt.")
	}
	return *receipt, nil
}
