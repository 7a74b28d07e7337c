package registry

import (
	"context"
	"errors"
	"time"

	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
)

// tidyTimeout bounds one repository's turn, so that a busy one delays no other for long.
const tidyTimeout = 10 * time.Second

func (g *Registry) startWorkers(r *repository.Repository) {
	if r.Remote != nil {
		r.Go(delivery.Follow)
	}
	r.Go(g.keepTidy)
}

func (g *Registry) keepTidy(ctx context.Context, r *repository.Repository) {
	for interval := min(10*time.Minute, max(r.DraftTTL/4, 250*time.Millisecond)); ; {
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
		select {
		case g.tidying <- struct{}{}:
			tidy(ctx, r)
			<-g.tidying
		case <-ctx.Done():
			return
		}
	}
}

// tidy ends expired drafts, and brings the index of files' history up to date.
func tidy(ctx context.Context, r *repository.Repository) {
	if r.State() == api.RepositoryDamaged {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tidyTimeout)
	defer cancel()
	if err := errors.Join(proposal.Tidy(ctx, r), history.IndexFiles(ctx, r.Store)); err != nil && ctx.Err() == nil {
		r.Log.Warn("upkeep failed", "cause", err)
	}
}
