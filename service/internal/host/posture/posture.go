// Package posture says what the service can and cannot do to a machine, in the
// vocabulary of package api.
//
// Diagnostics, the refusal of direct execution, status and doctor all take their
// words from the one table here, so they cannot disagree. The package also turns
// the configuration into the rules of package confine.
package posture

import (
	"os"
	"slices"

	"anteroom/config"
	"anteroom/routeallow"
	"anteroom/service/api"
)

// rule says when a family of actions is available: never, if it has a deniedReason, or
// else as an approved run on a runner that passed one probe of each group in needs.
type rule struct {
	deniedReason api.Reason
	needs        [][]api.Probe
}

var sandboxes = []api.Probe{api.ProbeDocker, api.ProbeBubblewrap}

var rules = map[api.Family]rule{
	api.FamilyLocalAction: {deniedReason: api.ReasonLocalOnly},
	api.FamilyFile:        {deniedReason: api.ReasonProposalsOnly},
	api.FamilyGit:         {deniedReason: api.ReasonProposalsOnly},
	api.FamilyTerminal:    {needs: [][]api.Probe{sandboxes, {api.ProbePTY}}},
	api.FamilyContainer:   {needs: [][]api.Probe{sandboxes}},
	api.FamilyRemote:      {deniedReason: api.ReasonNoRemoteShell},
	api.FamilyHosted:      {deniedReason: api.ReasonStartsNoProcess},
}

// Families returns the posture of every family.
func Families(execution api.Execution) []api.FamilyPosture {
	var all []api.FamilyPosture
	for _, family := range api.Families() {
		r := rules[family]
		p := api.FamilyPosture{Family: family, State: api.Unavailable, Consent: api.ConsentAdmin, Audit: api.AuditJournal}
		switch {
		case r.deniedReason != "":
			p.State, p.Reason, p.Consent, p.Audit = api.Denied, r.deniedReason, api.ConsentImpossible, api.AuditRequestLog
		case !execution.Enabled:
			p.Reason = api.ReasonExecutionOff
		case execution.Runners == 0:
			p.Reason = api.ReasonNoRunner
		case !r.metBy(execution.Probes):
			p.Reason = api.ReasonNoSandbox
		default:
			p.State, p.Reason = api.Guarded, api.ReasonApprovalRequired
		}
		all = append(all, p)
	}
	return all
}

func (r rule) metBy(probes []api.Capability) bool {
	for _, group := range r.needs {
		passed := func(c api.Capability) bool { return c.State == api.Available && slices.Contains(group, c.Probe) }
		if !slices.ContainsFunc(probes, passed) {
			return false
		}
	}
	return true
}

// Refusal returns the reason that a request for direct execution is given. Anyone
// may ask, so it follows from the configuration and tells nothing of the runners.
func Refusal(cfg *config.Config) func(family string) string {
	return func(family string) string {
		if deniedReason := rules[api.Family(family)].deniedReason; deniedReason != "" {
			return string(deniedReason)
		}
		if !cfg.RunnerSecret.IsSet() {
			return string(api.ReasonExecutionOff)
		}
		return string(api.ReasonApprovalRequired)
	}
}

// Execution sums up the probes of the connected runners, one list a runner. A runner's
// probe or reason is passed on only if package api defines it.
func Execution(cfg *config.Config, runners [][]api.Capability) api.Execution {
	execution := api.Execution{Enabled: cfg.RunnerSecret.IsSet(), Runners: len(runners)}
	untried := api.ReasonNotConfigured
	if !execution.Enabled {
		untried = api.ReasonExecutionOff
	} else if len(runners) == 0 {
		untried = api.ReasonNoRunner
	}
	reported := slices.Concat(runners...)
	for _, probe := range api.Probes() {
		best := api.Capability{Probe: probe, State: api.Unavailable, Reason: untried}
		for _, c := range reported {
			switch {
			case c.Probe != probe:
			case c.State == api.Available:
				best = api.Capability{Probe: probe, State: api.Available}
			case best.Reason == untried && c.Reason.Explain() != "":
				best.Reason = c.Reason
			}
		}
		execution.Probes = append(execution.Probes, best)
	}
	return execution
}

// Diagnose assembles the diagnostics of a running service.
func Diagnose(cfg *config.Config, reach Reach, file api.FileState, repositories map[api.RepositoryState]int, execution api.Execution) api.Diagnostics {
	return api.Diagnostics{
		Profiles:     []string{string(routeallow.Hub), string(routeallow.Review)},
		Routes:       len(routeallow.Table()),
		Tenants:      len(cfg.Tenants),
		Repositories: repositories,
		Remotes:      len(remotes(cfg)),
		NonRoot:      os.Geteuid() != 0,
		Confinement:  reach.Confinement,
		Readable:     reach.Readable,
		Reload:       reach.Reload(),
		TenantsFile:  file,
		Families:     Families(execution),
		Execution:    execution,
		Redacted:     api.Redactions(),
	}
}

func remotes(cfg *config.Config) (all []*config.Remote) {
	for _, tenant := range cfg.Tenants {
		for _, repository := range tenant.Repositories {
			if repository.Remote != nil {
				all = append(all, repository.Remote)
			}
		}
	}
	return all
}
