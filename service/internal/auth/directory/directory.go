// Package directory says which tenants there are, and who has which role in them.
//
// A [Directory] never changes. The service reads it through [Current], so that
// replacing it changes every tenant and member in one step.
package directory

import (
	"sync/atomic"
	"time"

	"anteroom/config"
	"anteroom/config/names"
)

// Directory is the tenants and their members at one moment.
type Directory struct {
	tenants     map[string]*config.Tenant
	members     map[membership]Member
	lists       map[string][]Member
	memberships map[string][]*config.Tenant
}

type membership struct{ tenant, subject string }

// Member is a subject in one tenant. Its zero value is somebody who is not a member.
type Member struct {
	// Subject is as the tenant spells it.
	Subject string
	Role    config.Role
	// Service marks an account that holds agent tokens and never signs in.
	Service bool
	// RemovedAt is when an earlier membership ended, if one did.
	RemovedAt time.Time
}

// New indexes valid tenants. The caller must not change them afterwards.
func New(tenants []config.Tenant) *Directory {
	d := &Directory{tenants: map[string]*config.Tenant{}, members: map[membership]Member{}, lists: map[string][]Member{}, memberships: map[string][]*config.Tenant{}}
	for i := range tenants {
		t := &tenants[i]
		d.tenants[t.ID] = t
		for _, listed := range t.Members {
			m, folded := Member{Subject: listed.Subject, Role: listed.Role}, names.Fold(listed.Subject)
			d.members[membership{t.ID, folded}], d.lists[t.ID] = m, append(d.lists[t.ID], m)
			d.memberships[folded] = append(d.memberships[folded], t)
		}
	}
	return d
}

// Tenant returns the tenant with that id, or nil.
func (d *Directory) Tenant(id string) *config.Tenant { return d.tenants[id] }

// Member finds a subject in a tenant, in any spelling.
func (d *Directory) Member(tenant, subject string) Member {
	return d.members[membership{tenant, names.Fold(subject)}]
}

// MemberSince is Member for what a subject did at some time, such as getting a token
// or deciding a file. A removal since then has ended that for good.
func (d *Directory) MemberSince(tenant, subject string, then time.Time) Member {
	if m := d.Member(tenant, subject); m.RemovedAt.IsZero() || then.After(m.RemovedAt) {
		return m
	}
	return Member{}
}

// Members lists a tenant's members. The slice is shared.
func (d *Directory) Members(tenant string) []Member { return d.lists[tenant] }

// Role is zero for somebody who is not a member of the tenant.
func (d *Directory) Role(tenant, subject string) config.Role { return d.Member(tenant, subject).Role }

// TenantsOf lists the tenants that a subject is a member of, in the file's order.
func (d *Directory) TenantsOf(subject string) []*config.Tenant {
	return d.memberships[names.Fold(subject)]
}

// Current holds the directory that is in force.
type Current struct{ atomic.Pointer[Directory] }

// NewCurrent starts with the given tenants.
func NewCurrent(tenants []config.Tenant) *Current {
	c := &Current{}
	c.Store(New(tenants))
	return c
}

// Apply puts a tenants file in force, or on an error changes nothing.
func (c *Current) Apply(tenants []config.Tenant) error {
	c.Store(New(tenants))
	return nil
}
