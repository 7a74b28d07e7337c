package runs

import (
	"context"
	"fmt"

	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
)

// whyOvertaken says why nothing is to run on a head any more, or "".
func whyOvertaken(p *proposal.Record, head string) string {
	switch why := api.FaultOf(runnable(p, head)); {
	case why == nil:
		return ""
	case !p.State.Open():
		return fmt.Sprintf("The proposal was %s.", p.State)
	case p.Head != head:
		return fmt.Sprintf("The proposal moved on to head %.8s, and a run is for one head.", p.Head)
	default:
		return why.Detail
	}
}

// killIfOvertaken ends a run once its proposal has another head or is closed. It reads the
// record and not the events, so it does not matter how that came about. It returns when ctx ends.
func killIfOvertaken(ctx context.Context, repo *repository.Repository, r record, c *console) {
	for {
		changed, reason := repo.Changed(), ""
		logFailure(repo, repo.Store.View(func(tx *gitstore.Tx) error {
			p, err := glanceAt(tx, r.Proposal)
			if err == nil {
				reason = whyOvertaken(p, r.Head)
			}
			return err
		}))
		if reason != "" {
			c.kill(ending{reason: reason, overtaken: true})
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
