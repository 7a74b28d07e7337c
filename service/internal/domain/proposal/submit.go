package proposal

import (
	"context"

	"anteroom/projection"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/quota"
	"anteroom/service/internal/git/gitstore"
)

// A request is a creation or an update that has been read. It is submitted, or rehearsed.
type request interface {
	// setUsage tells it what the tenant's other repositories hold.
	setUsage(elsewhere quota.Usage)
	plan(*gitstore.Tx, *history.Snapshot) (*delivery.Plan, error)
	// record is the proposal as the last plan leaves it.
	record() *Record
}

// submit carries out a request, and first starts an empty Shared repository.
func submit(ctx context.Context, h *repository.Handle, base string, req request) error {
	empty, err := prepare(ctx, h, base, req)
	if err == nil && empty {
		err = delivery.Run(ctx, repository.Of(h), seed(h))
	}
	if err != nil {
		return err
	}
	return delivery.Run(ctx, repository.Of(h), req.plan)
}

// prepare looks at the remote if the author has seen a revision that we have not.
func prepare(ctx context.Context, h *repository.Handle, base string, req request) (emptyShared bool, err error) {
	var behind bool
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		_, err := s.At(tx, base, "base")
		emptyShared, behind = s.Layout.IsShared && s.Revision.IsZero(), projection.CodeOf(err) == projection.NotFound
		return nil
	})
	r := repository.Of(h)
	if err == nil && behind {
		err = delivery.Sync(ctx, r)
	}
	req.setUsage(r.UsageElsewhere(r))
	return emptyShared, err
}
