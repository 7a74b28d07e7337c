package runs

import (
	"slices"

	"anteroom/config"
	"anteroom/service/api"
	"anteroom/service/internal/git/gitstore"
)

// Checks says how each of a tenant's checks stands on one head, by its newest run. A run
// counts only if it is the check as the tenant has it now.
func Checks(tx *gitstore.Tx, t *config.Tenant, proposalID, head string) (map[string]api.CheckState, error) {
	states := map[string]api.CheckState{}
	for _, c := range t.Runs.Checks {
		states[c.Name] = api.CheckMissing
	}
	for id, itsHead := range tx.ScanBack(byProposal, gitstore.Key(proposalID, ""), "") {
		if string(itsHead) != head {
			continue
		}
		r, err := load(tx, id)
		if err != nil {
			return nil, err
		}
		switch {
		case states[r.Check] != api.CheckMissing || !slices.ContainsFunc(t.Runs.Checks, func(c config.Check) bool { return describes(c, r) }):
		case r.State == api.RunSucceeded:
			states[r.Check] = api.CheckPassed
		case r.State.Ended():
			states[r.Check] = api.CheckFailed
		default:
			states[r.Check] = api.CheckRunning
		}
	}
	return states, nil
}
