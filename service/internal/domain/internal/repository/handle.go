package repository

import (
	"context"

	"anteroom/config/names"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/quota"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
)

// Handle is one caller in one repository. Every domain call takes one, and asks
// its Member what the caller may do.
type Handle struct {
	*access.Member
	// Job is the request's part of the budget.
	Job *budget.Job
	// Followed is how much text the request has searched for the places of comments.
	Followed int64
	repo     *Repository
}

// Of returns a handle's repository. It is no method, so that a transport, which
// holds handles but cannot import this package, has no way to the store.
func Of(h *Handle) *Repository { return h.repo }

// View runs fn on the accepted revision, as the caller's work.
func View(h *Handle, fn func(*gitstore.Tx, *history.Snapshot) error) error {
	return h.repo.View(h.Job, fn)
}

// Admit returns nil for a caller who cannot reach the repository.
func (r *Repository) Admit(caller *identity.Caller) *Handle {
	if m := r.guard.Admit(caller, r.TenantID, r.ID, &r.refusals); m != nil {
		return &Handle{Member: m, Job: r.Job(r.life), repo: r}
	}
	return nil
}

// Names returns the ids of the tenant and of the repository.
func (h *Handle) Names() (tenant, repository string) { return h.repo.TenantID, h.repo.ID }

// Actor is the caller as records name them.
func (h *Handle) Actor() stored.Actor { return stored.Actor(h.Caller.Actor()) }

// CountRequest counts a request against the tenant's rate, and makes it the handle's Job.
func (h *Handle) CountRequest(ctx context.Context) error {
	h.Job = h.repo.Job(ctx)
	return h.repo.Quota.CountRequest()
}

// Hold comes before every wait and stream, and counts it against the caller's
// share of them. Its context is that of Watch.
func (h *Handle) Hold(ctx context.Context) (held context.Context, release func(), err error) {
	giveBack, err := h.repo.Quota.Hold(MemberOf(h.Caller))
	if err != nil {
		return nil, nil, err
	}
	held, stop := h.Watch(ctx)
	return held, func() { stop(); giveBack() }, nil
}

// Await holds the request, and looks now and after each change until a look is the last. It looks
// once more when the wait ends, as the caller's loss of access may be what ended it.
func (h *Handle) Await(ctx context.Context, look func() (last bool, err error)) error {
	ctx, release, err := h.Hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	for {
		changed, ended := h.repo.Changed(), ctx.Err() != nil
		if last, err := look(); last || err != nil || ended {
			return err
		}
		select {
		case <-changed:
			_ = h.repo.Quota.Pace(ctx) // it fails only once ctx has ended
		case <-ctx.Done():
		}
	}
}

// Watch returns a context that also ends when the repository stops, and when the
// caller is removed or their token ends.
func (h *Handle) Watch(ctx context.Context) (_ context.Context, stop func()) {
	ctx, release := h.WhileAdmitted(ctx, h.repo.Now())
	unhook := context.AfterFunc(h.repo.life, release)
	return ctx, func() { unhook(); release() }
}

// MemberOf is whose places a caller's requests take.
func MemberOf(caller *identity.Caller) quota.Member {
	return quota.Member{Subject: names.Fold(caller.Subject), Tenant: caller.Tenant, Agents: caller.IsAgent()}
}
