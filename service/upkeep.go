package service

import (
	"context"
	"errors"
	"time"

	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/proposal"
)

// scheduleUpkeep has every remote followed on its own, so that a slow one
// delays no other, and every repository tidied in turn.
func (in *instance) scheduleUpkeep() {
	for _, r := range in.set.All() {
		if r.Remote != nil {
			in.background = append(in.background, func(ctx context.Context) { delivery.Follow(ctx, r) })
		}
	}
	in.background = append(in.background, in.tidy)
}

func (in *instance) tidy(ctx context.Context) {
	const patience = 10 * time.Second // for one repository's lock
	ticker := time.NewTicker(min(10*time.Minute, max(in.config.DraftTTL/4, 250*time.Millisecond)))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, r := range in.set.All() {
			if ctx.Err() != nil || r.State() == api.RepositoryDamaged {
				continue
			}
			turn, cancel := context.WithTimeout(ctx, patience)
			if err := errors.Join(proposal.Tidy(turn, r), r.IndexHistory(turn)); err != nil && turn.Err() == nil {
				r.Log.Warn("upkeep failed", "cause", err)
			}
			cancel()
		}
	}
}
