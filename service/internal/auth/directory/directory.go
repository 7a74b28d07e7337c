// Package directory says which tenants there are, and who has which role in them.
//
// A [Directory] never changes. The service reads it through [Current], so that
// replacing it changes every tenant and member in one step.
package directory

import (
	"sync/atomic"

	"anteroom/config"
)

// Directory is the tenants file at one moment.
type Directory struct {
	tenants     map[string]*config.Tenant
	roles       map[membership]config.Role
	memberships map[string][]*config.Tenant
}

type membership struct{ tenant, subject string }

// New indexes valid tenants. The caller must not change them afterwards.
func New(tenants []config.Tenant) *Directory {
	d := &Directory{tenants: map[string]*config.Tenant{}, roles: map[membership]config.Role{}, memberships: map[string][]*config.Tenant{}}
	for i := range tenants {
		t := &tenants[i]
		d.tenants[t.ID] = t
		for _, m := range t.Members {
			d.roles[membership{t.ID, m.Subject}] = m.Role
			d.memberships[m.Subject] = append(d.memberships[m.Subject], t)
		}
	}
	return d
}

// Tenant returns the tenant with that id, or nil.
func (d *Directory) Tenant(id string) *config.Tenant { return d.tenants[id] }

// Role is zero for somebody who is not a member of the tenant.
func (d *Directory) Role(tenant, subject string) config.Role {
	return d.roles[membership{tenant, subject}]
}

// TenantsOf lists the tenants that a subject is a member of, in the file's order.
func (d *Directory) TenantsOf(subject string) []*config.Tenant { return d.memberships[subject] }

// Current holds the directory that is in force.
type Current struct{ atomic.Pointer[Directory] }

// NewCurrent starts with the given tenants.
func NewCurrent(tenants []config.Tenant) *Current {
	c := &Current{}
	c.Store(New(tenants))
	return c
}
