package review

import (
	"cmp"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/runs"
	"anteroom/service/internal/domain/tally"
)

// checkStates says how the tenant's checks stand on a head.
type checkStates map[string]api.CheckState

// checks reads the runs only if some file requires one.
func (st *state) checks() (checkStates, error) {
	if !slices.ContainsFunc(st.review.Files, func(f tally.File) bool { return len(f.Checks) > 0 }) {
		return nil, nil
	}
	return runs.Checks(st.tx, repository.Of(st.handle).Tenant(), st.proposal.ID, st.review.Head)
}

func (states checkStates) of(f *tally.File) (checks []api.RequiredCheck) {
	for _, name := range f.Checks {
		checks = append(checks, api.RequiredCheck{Name: name, State: cmp.Or(states[name], api.CheckMissing)})
	}
	return checks
}

// needChecksPassed refuses landing a file whose required checks have not passed on this head.
func (st *state) needChecksPassed() error {
	states, err := st.checks()
	if err != nil {
		return err
	}
	for _, f := range st.review.Files {
		for _, name := range f.Checks {
			switch state, configured := states[name]; {
			case !f.Is(api.Accept), state == api.CheckPassed:
			case !configured:
				return incomplete(&f, "%q needs the check %s, which this tenant does not have. The operator can add it, or an admin propose other rules.", f.Path, name)
			case state == api.CheckFailed:
				return incomplete(&f, "%q needs the check %s, which has failed on this head. Update the proposal, or restart the check.", f.Path, name)
			default:
				return incomplete(&f, "%q needs the check %s, which has not ended on this head yet.", f.Path, name)
			}
		}
	}
	return nil
}
