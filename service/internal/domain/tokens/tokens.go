// Package tokens knows which tokens there are. It makes those of members' agents, learns
// of the others when they are first used, lists them, and revokes them. A token itself
// is shown once and never stored.
//
// An agent's token has a record in its repository. A person's or a runner's can open several
// tenants, so it has one in the data root's index. A person's also has one in each
// repository where it was used, so that no tenant learns when it was used in another.
package tokens

import (
	"log/slog"
	"sync"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/git/gitstore"
)

// Service keeps the signing of tokens away from the transports that call it.
type Service struct {
	authority *identity.Authority
	registry  *registry.Registry
	index     *gitstore.Store
	log       *slog.Logger

	uses   sync.Map // useKey → *use
	stop   chan struct{}
	saving sync.WaitGroup
}

// New makes a Service, which from then on records the authority's sign-ins.
func New(authority *identity.Authority, repositories *registry.Registry, index gitstore.DB, log *slog.Logger) *Service {
	s := &Service{authority: authority, registry: repositories, index: gitstore.New(index), log: log, stop: make(chan struct{})}
	authority.SignedIn = func(person *identity.Caller) { s.see(everywhere, person, false) }
	repositories.NameTokensWith(nameOf)
	repositories.NoteUseWith(func(part *identity.Caller) { s.Used(part, "", "", "") })
	return s
}

// Me describes the caller and what they can reach.
func (s *Service) Me(caller *identity.Caller) api.Me {
	me := api.Me{Actor: caller.Actor(), ExpiresAt: caller.Until(), Tenants: []api.Membership{}, Projects: caller.Projects}
	me.Operations = s.operations(caller)
	for _, h := range s.registry.Opener().Reachable(caller) {
		tenant, id := h.Names()
		if n := len(me.Tenants); n == 0 || me.Tenants[n-1].ID != tenant {
			me.Tenants = append(me.Tenants, api.Membership{ID: tenant, Role: h.Role().String()})
		}
		last := &me.Tenants[len(me.Tenants)-1]
		last.Repositories = append(last.Repositories, id)
		if caller.IsAgent() {
			me.Parts = append(me.Parts, api.Part{Tenant: tenant, Repository: id, Projects: h.Caller.Projects, Operations: s.operations(h.Caller)})
		}
	}
	return me
}

func (s *Service) operations(agent *identity.Caller) []string {
	return access.Operations(s.authority.Member(agent.Tenant, agent.Subject), agent.Operations)
}
