package registry

import (
	"cmp"
	"context"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/quota"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/host/connections"
)

// Handle is one caller in one repository. Every domain call takes one.
type Handle = repository.Handle

// Opener is the only way from a request to a repository. A tenant or a repository
// that the caller cannot reach looks like one that does not exist.
type Opener struct{ registry *Registry }

// Opener is all of the registry that a transport gets.
func (g *Registry) Opener() Opener { return Opener{g} }

// Enter counts a request of a person or an agent as a tenant's: the one that it names, by
// itself or by a review, if the caller is a member there, and otherwise the caller's home.
// For the operator, a probe, a runner or somebody who is not signed in, the visit is nil.
func (o Opener) Enter(ctx context.Context, caller *identity.Caller, tenant, review string) (*quota.Visit, error) {
	if !caller.IsPerson() && !caller.IsAgent() {
		if caller.Kind != routeallow.Anyone {
			budget.AtEnd(ctx, connections.Own(ctx, caller.Kind))
		}
		return nil, nil
	}
	running, guard := o.registry.running.Load(), o.registry.guard
	if r := running.ofReview(review); r != nil {
		tenant = r.TenantID
	}
	admitted := func() error { return guard.CheckMembership(caller, tenant) }
	switch {
	case caller.HasParts():
		tenant, admitted = o.registry.homeOf(caller), func() error { return guard.CheckToken(caller) }
	case caller.IsAgent():
		tenant = caller.Tenant
	case guard.Membership(caller, tenant).Role == 0:
		tenant, admitted = o.registry.home(caller), func() error { return guard.CheckToken(caller) }
	}
	return cmp.Or(running.quotas[tenant], o.registry.homeless).Enter(ctx, repository.MemberOf(caller), admitted)
}

// Open admits a member or their agent to a repository, and counts the request
// against the tenant's rate. Of a token with parts it opens the one there, notes its use, and
// makes the request that tenant's.
func (o Opener) Open(ctx context.Context, caller *identity.Caller, tenant, id string) (*Handle, error) {
	h, err := open(ctx, caller, o.registry.Find(tenant, id))
	if err != nil || !caller.HasParts() {
		return h, err
	}
	if err := o.Return(ctx, h); err != nil {
		return nil, err
	}
	o.registry.used(h.Caller)
	return h, nil
}

// Return makes the rest of a request, with its answer, that of the tenant of a part that it has opened.
func (o Opener) Return(ctx context.Context, h *Handle) error {
	r := repository.Of(h)
	admitted := func() error { return o.registry.guard.CheckMembership(h.Caller, r.TenantID) }
	return r.Quota.Adopt(ctx, repository.MemberOf(h.Caller), admitted)
}

// OpenReview is Open for the repository that a review's id belongs to.
func (o Opener) OpenReview(ctx context.Context, caller *identity.Caller, id string) (*Handle, error) {
	return open(ctx, caller, o.registry.running.Load().ofReview(id))
}

// OfReview returns the repository that a review's id belongs to, or nil.
func (g *Registry) OfReview(id string) *repository.Repository { return g.running.Load().ofReview(id) }

func (s *running) ofReview(id string) *repository.Repository {
	return s.byTag[id[:min(len(id), repository.TagLength)]]
}

func open(ctx context.Context, caller *identity.Caller, r *repository.Repository) (*Handle, error) {
	var h *Handle
	if r != nil {
		h = r.Admit(caller)
	}
	if h == nil {
		return nil, projection.Absent()
	}
	if err := h.CountRequest(ctx); err != nil {
		return nil, err
	}
	r.AwaitFirstSync(ctx)
	return h, nil
}

// Turn waits for the caller's turn to read. A route that is marked Reads has it already.
func (Opener) Turn(ctx context.Context, h *Handle) (done func(), err error) {
	return repository.Of(h).Quota.Turn(ctx, repository.MemberOf(h.Caller))
}

// Reachable lists what the caller could Open. It waits for nothing and counts against no rate.
func (o Opener) Reachable(caller *identity.Caller) (all []*Handle) {
	repositories := o.registry.running.Load().byTenant
	for _, t := range o.registry.guard.Directory.Load().TenantsOf(caller.Subject) {
		for _, r := range repositories[t.ID] {
			if h := r.Admit(caller); h != nil {
				all = append(all, h)
			}
		}
	}
	return all
}

// RecordRefusal notes, in an agent's own repositories, a write that the route table
// refused before any domain call could.
func (o Opener) RecordRefusal(agent *identity.Caller, operation string, cause error) {
	if !agent.IsAgent() {
		return
	}
	for _, h := range o.Reachable(agent) {
		err := access.Refuse(access.Action(operation), access.Target{}, cause)
		h.RecordRefusal(&err)
	}
}
