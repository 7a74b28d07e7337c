package registry

import (
	"context"

	"anteroom/projection"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/internal/repository"
)

// Handle is one caller in one repository. Every domain call takes one.
type Handle = repository.Handle

// Opener is the only way from a request to a repository. A tenant or a repository
// that the caller cannot reach looks like one that does not exist.
type Opener struct{ registry *Registry }

// Opener is all of the registry that a transport gets.
func (g *Registry) Opener() Opener { return Opener{g} }

// Open admits a member or their agent to a repository, and counts the request
// against the tenant's rate.
func (o Opener) Open(ctx context.Context, caller *identity.Caller, tenant, id string) (*Handle, error) {
	return open(ctx, caller, o.registry.Find(tenant, id))
}

// OpenReview is Open for the repository that a review's id belongs to.
func (o Opener) OpenReview(ctx context.Context, caller *identity.Caller, id string) (*Handle, error) {
	return open(ctx, caller, o.registry.running.Load().byTag[id[:min(len(id), repository.TagLength)]])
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

// RecordRefusal notes, in an agent's own repository, a write that the route table
// refused before any domain call could.
func (o Opener) RecordRefusal(agent *identity.Caller, operation string, cause error) {
	if r := o.registry.Find(agent.Tenant, agent.Repository); r != nil {
		if h := r.Admit(agent); h != nil {
			err := access.Refuse(access.Action(operation), access.Target{}, cause)
			h.RecordRefusal(&err)
		}
	}
}
