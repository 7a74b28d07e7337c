package rules

import (
	"maps"
	"slices"

	"anteroom/config"
	"anteroom/service/internal/domain/layout"
)

// Check returns the Faults of rules that do not fit their repository or their tenant, or nil.
// Such rules cannot be proposed. Accepted ones can come to that, by a change of the tenants file.
func (r Rules) Check(l *layout.Layout, tenant *config.Tenant) error {
	var faults Faults
	l.Misfits(r.Projects, faults.add)
	for _, name := range slices.Sorted(maps.Keys(r.CheckLines)) {
		if !slices.ContainsFunc(tenant.Runs.Checks, func(c config.Check) bool { return c.Name == name }) {
			faults.add(r.CheckLines[name], "the tenant has no check named %s, so it could never pass; the operator adds checks under runs in the tenants file", name)
		}
	}
	return faults.orNil()
}

// CheckLayout is the part of Check that no change of the tenants file's projects or checks mends.
func (r Rules) CheckLayout(l *layout.Layout) error {
	var faults Faults
	if l.IsShared {
		l.Misfits(r.Projects, faults.add)
	}
	return faults.orNil()
}
