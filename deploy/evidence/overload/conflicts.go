package overload

import (
	"context"
	"fmt"
	"math/rand/v2"

	"anteroom/service/api"
	"anteroom/service/client"
)

const (
	conflicting = 100
	pricesPath  = "docs/prices.txt"
)

// prices is one version of a list. Versions differ in every line of its first four fifths.
func prices(version, size int) api.FileEdit {
	random := rand.New(rand.NewPCG(2, uint64(version)))
	var text []byte
	for line := 0; len(text) < size; line++ {
		price := line
		if len(text) < size*4/5 {
			price = random.IntN(1e8)
		}
		text = fmt.Appendf(text, "Article %06d of the catalogue costs %08d cents, delivery included.\n", line, price)
	}
	return client.Edit(pricesPath, text)
}

func conflictList(ctx context.Context, s *Sender) (round, error) {
	r, size := s.admin.Repository(busyTenant(busyTenants-1), "conflicts"), s.size(1e6)
	if err := s.land(ctx, r, prices(0, size)); err != nil {
		return nil, err
	}
	for i := range conflicting {
		if _, err := propose(ctx, r, prices(2+i, size)); err != nil {
			return nil, err
		}
	}
	return repeat(1, func(ctx context.Context) error { return listConflicts(ctx, r) }), s.land(ctx, r, prices(1, size))
}

func listConflicts(ctx context.Context, r client.Repository) error {
	found := map[string]bool{}
	for proposal, err := range client.All(func(page api.Page) ([]api.Proposal, string, error) {
		page.Limit = conflicting
		list, err := r.Proposals(ctx, client.ProposalFilter{State: api.Conflicted}, page)
		return list.Proposals, list.Next, err
	}) {
		if err != nil {
			return err
		}
		if proposal.State != api.Conflicted || len(proposal.Conflicts) != 1 || proposal.Conflicts[0].Path != pricesPath {
			return fmt.Errorf("a proposal is listed as %q, without its one conflict", proposal.State)
		}
		found[proposal.ID] = true
	}
	if len(found) != conflicting {
		return fmt.Errorf("the list has %d of %d proposals", len(found), conflicting)
	}
	return nil
}
