package registry

import (
	"fmt"

	"anteroom/config"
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
			g.log.Warn("an audit entry has no repository", "tenant", tenant, "kind", e.Kind, "actor", e.Actor.Subject, "detail", e.Detail)
		}
	}
}

// withdraw puts in force only the removals and the lowered roles of a tenants file. What it
// grants has to wait for the repositories' settings, which may show less than they do now.
func (g *Registry) withdraw(next []config.Tenant) {
	now := g.guard.Directory.Load()
	var narrowed []config.Tenant
	for _, t := range next {
		before := now.Tenant(t.ID)
		if before == nil {
			continue
		}
		kept := *before
		kept.Members = nil
		for _, m := range t.Members {
			if was := now.Member(t.ID, m.Subject); was.Listed {
				kept.Members = append(kept.Members, config.Member{Subject: was.Subject, Role: min(was.Role, m.Role)})
			}
		}
		narrowed = append(narrowed, kept)
	}
	if err := g.guard.Directory.Apply(narrowed); err != nil {
		g.log.Error("the members that the tenants file drops could not be removed yet", "cause", err)
		return
	}
	g.log.Info("the reload waits for a write; its removals and lowered roles are in force already")
	g.NoteMemberChanges()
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
