package registry

import (
	"fmt"

	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/directory"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/stored"
)

// Guard admits callers. It is for a request about a tenant as a whole.
func (g *Registry) Guard() *access.Guard { return g.guard }

// CountRequest counts a request that opens no repository against a tenant's rate.
func (g *Registry) CountRequest(tenant string) error {
	if q := g.running.Load().quotas[tenant]; q != nil {
		return q.CountRequest()
	}
	return nil
}

// Note writes to the audit log of each of a tenant's repositories. If it has none,
// or is gone, the service's log gets the entries instead.
func (g *Registry) Note(tenant string, entries ...audit.Entry) {
	repositories := g.running.Load().byTenant[tenant]
	for _, r := range repositories {
		r.Note(entries...)
	}
	if len(repositories) == 0 {
		for _, e := range entries {
			g.log.Info("an audit entry has no repository", "tenant", tenant, "kind", e.Kind, "actor", e.Actor.Subject, "detail", e.Detail)
		}
	}
}

// NoteMemberChanges follows every change of members.
func (g *Registry) NoteMemberChanges() {
	g.guard.Directory.Report(func(changes []directory.Change) {
		byTenant := map[string][]audit.Entry{}
		for _, c := range changes {
			byTenant[c.Tenant] = append(byTenant[c.Tenant], memberEntry(c))
		}
		for tenant, entries := range byTenant {
			g.Note(tenant, entries...)
		}
	})
}

func memberEntry(c directory.Change) audit.Entry {
	e := audit.Entry{Actor: stored.Actor{Subject: c.By}}
	if c.By == "" {
		e.Actor = stored.Operator
	}
	switch {
	case c.Before.Role == 0:
		e.Kind, e.Detail = "member_added", fmt.Sprintf("%s: %s", c.After.Subject, standing(c.After))
	case c.After.Role == 0:
		e.Kind, e.Detail = "member_removed", fmt.Sprintf("%s: was %s", c.Before.Subject, standing(c.Before))
	default:
		e.Kind, e.Detail = "member_changed", fmt.Sprintf("%s: %s, was %s", c.After.Subject, standing(c.After), standing(c.Before))
	}
	return e
}

func standing(m directory.Member) string {
	switch {
	case m.Service:
		return m.Role.String() + " (service account)"
	case m.Listed:
		return m.Role.String() + " (tenants file)"
	}
	return m.Role.String()
}
