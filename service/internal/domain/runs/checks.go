package runs

import (
	"slices"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/internal/repository"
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
		case states[r.Check] != api.CheckMissing || !isConfigured(t, r):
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

// restarting is the action that a restart takes. Whoever may propose can have a check
// run by a new head, so they may also try one again that has failed or was lost.
func (r *record) restarting() access.Action {
	if r.Check != "" && r.State.Ended() && r.State != api.RunSucceeded {
		return access.RequestRun
	}
	return access.ControlRun
}

// checkAgain runs a check on the same head, as the tenant has it now.
func (s *Service) checkAgain(h *repository.Handle, earlier *record) (api.Run, error) {
	t := repository.Of(h).Tenant()
	at := slices.IndexFunc(t.Runs.Checks, func(c config.Check) bool { return c.Name == earlier.Check })
	if at < 0 {
		return api.Run{}, projection.Fail(projection.RunConflict, checkIsGone)
	}
	r, err := newCheck(t, t.Runs.Checks[at], earlier.Proposal, earlier.Head)
	if err != nil {
		return api.Run{}, err
	}
	run, _, err := s.store(h, r, repeat{restarts: earlier.ID})
	return run, err
}

// newCheck is approved by being configured.
func newCheck(t *config.Tenant, c config.Check, proposalID, head string) (*record, error) {
	r, err := newRecord(t, requestOf(c, head))
	if err != nil {
		return nil, err
	}
	r.Check, r.Proposal, r.State, r.Owner, r.ApprovedBy = c.Name, proposalID, api.RunApproved, configuration, configuration.Subject
	return r, nil
}
