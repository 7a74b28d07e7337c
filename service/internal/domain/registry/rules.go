package registry

import (
	"context"

	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/git/gitstore"
)

// RulesFaults counts the repositories whose accepted rules need mending, or is nil.
func (g *Registry) RulesFaults(ctx context.Context) *api.RulesFaults {
	var faults api.RulesFaults
	for _, r := range g.All() {
		// One that cannot be read is counted by its state.
		_ = r.View(r.Job(ctx), func(_ *gitstore.Tx, s *history.Snapshot) error {
			if s.RulesFault != nil {
				faults.Invalid++
			} else if s.Rules.Check(s.Layout, r.Tenant()) != nil {
				faults.Unmet++
			}
			return nil
		})
	}
	if faults == (api.RulesFaults{}) {
		return nil
	}
	return &faults
}
