package maintenance

import (
	"context"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/runs"
	"anteroom/service/internal/domain/tally"
	"anteroom/service/internal/git/gitstore"
)

// Purge takes a rejected or withdrawn proposal's content out of the data root, and its
// refs off the remote. After an interruption, the same request finishes it.
func Purge(ctx context.Context, h *repository.Handle, id string) (result api.Purged, err error) {
	defer h.RecordRefusal(&err)
	r := repository.Of(h)
	err = repository.View(h, func(tx *gitstore.Tx, _ *history.Snapshot) error {
		_, err := proposal.LoadFor(tx, h, id, access.Purge)
		return err
	})
	if err == nil {
		err = delivery.Sync(ctx, r) // somebody may have pushed the branch again
	}
	if err != nil {
		return result, err
	}
	err = delivery.Run(ctx, r, func(tx *gitstore.Tx, s *history.Snapshot) (*delivery.Plan, error) {
		rec, err := proposal.LoadFor(tx, h, id, access.Purge)
		if err != nil {
			return nil, err
		}
		plan, err := rec.PlanPurge(tx, r, s, h.Actor())
		if err != nil {
			return nil, err
		}
		outputs, err := runs.Purge(tx, id)
		plan.Writes = slices.Concat(plan.Writes, tally.Purge(tx, id), outputs)
		return plan, err
	})
	if err == nil {
		// A comment that was written during the push is not in the plan, and may quote a file.
		err = r.Store.Update(func(tx *gitstore.Tx) error { return tx.Apply(proposal.PurgeComments(tx, id)...) })
	}
	if err == nil {
		err = r.Files.RemoveWorktree(id)
	}
	if err == nil {
		// Freed pages keep their bytes until the file is copied.
		_, err = reclaim(context.WithoutCancel(ctx), r, h.Actor())
	}
	if err != nil {
		return result, err
	}
	err = r.Store.Update(func(tx *gitstore.Tx) (err error) {
		result.Remains, err = proposal.FinishPurge(tx, id)
		return err
	})
	if err == nil {
		result.Proposal, err = proposal.Get(h, id)
	}
	return result, err
}
