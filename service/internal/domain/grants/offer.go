package grants

import (
	"context"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// An Offer is what a person may tick of one repository.
type Offer struct {
	Tenant, Repository string
	// Projects include a Shared repository's scopes. There are none while it cannot be read.
	Projects   []api.Project
	Operations []string
}

// Offers lists all that a person could put in an agent token now. It is empty for any other caller.
func (s *Service) Offers(ctx context.Context, person *identity.Caller) (offers []Offer) {
	for _, h := range s.registry.Opener().Reachable(person) {
		if !h.May(access.ManageOwnTokens, access.Target{}) {
			continue
		}
		r := repository.Of(h)
		o := Offer{Tenant: r.TenantID, Repository: r.ID, Operations: access.Operations(s.authority.Membership(person, r.TenantID), allOperations)}
		// One that cannot be read must not keep a person from giving the others.
		_ = r.View(r.Job(ctx), func(_ *gitstore.Tx, accepted *history.Snapshot) error {
			o.Projects = slices.Concat(accepted.Layout.Projects(), accepted.Layout.Scopes())
			return nil
		})
		offers = append(offers, o)
	}
	return offers
}
