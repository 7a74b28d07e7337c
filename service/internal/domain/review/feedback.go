package review

import (
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/tally"
	"anteroom/service/internal/git/gitstore"
)

// Feedback gathers what reviewers have said about a proposal, for its author.
func Feedback(h *repository.Handle, proposalID string) (api.Feedback, error) {
	feedback := api.Feedback{Decisions: []api.FileDecision{}}
	err := repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := proposal.Load(tx, h, proposalID)
		if err != nil {
			return err
		}
		view := rec.ViewFor(h, s)
		if feedback.State, err = view.State(tx); err != nil {
			return err
		}
		feedback.Head, feedback.NeedsChanges, feedback.ClosedReason = rec.Head, rec.NeedsChanges && rec.State.Open(), rec.ClosedReason
		rv, err := tally.Latest(tx, rec.ID, rec.Generation+1)
		if rv == nil {
			return err
		}
		if rec.State.Open() {
			rec.Weigh(tx, repository.Of(h), s, rv)
		}
		feedback.ReviewedHead = rv.Head
		for _, f := range rv.Files {
			if !view.Lists(f.Path) {
				continue
			}
			if decision, _ := f.Result(); decision != api.Pending {
				feedback.Decisions = append(feedback.Decisions, api.FileDecision{Path: f.Path, Decision: decision})
			}
			for _, d := range f.Decisions {
				if d.Objects() {
					feedback.Objections = append(feedback.Objections, api.Objection{Path: f.Path, By: d.By, Decision: d.Choice()})
				}
			}
		}
		return nil
	})
	if err != nil {
		return feedback, err
	}
	conversation, err := proposal.Comments(h, proposalID, api.Page{Limit: min(proposal.MaxComments, paging.Small.Most)})
	feedback.Comments = conversation.Comments
	return feedback, err
}
