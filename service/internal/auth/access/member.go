package access

import (
	"anteroom/config"
	"anteroom/service/internal/auth/directory"
	"anteroom/service/internal/auth/identity"
)

// Guard admits callers to repositories.
type Guard struct {
	Directory *directory.Current
	// CheckToken refuses a credential that has expired or was revoked.
	CheckToken func(*identity.Caller) error
}

// Member is a person, or their agent, in one repository.
type Member struct {
	// Caller has the subject as the tenant spells it.
	Caller *identity.Caller

	guard    *Guard
	tenant   string
	refusals *RefusalLog
}

// Admit returns nil unless the caller is a member of the tenant, or a member's
// agent whose token is for this repository.
func (g *Guard) Admit(caller *identity.Caller, tenant, repository string, refusals *RefusalLog) *Member {
	m := &Member{caller, g, tenant, refusals}
	listed := m.listed()
	if listed.Role == 0 || !caller.IsPerson() && (!caller.IsAgent() || caller.Tenant != tenant || caller.Repository != repository) {
		return nil
	}
	if listed.Subject != caller.Subject {
		respelled := *caller
		respelled.Subject, m.Caller = listed.Subject, &respelled
	}
	return m
}

// Role is for showing. To learn what it allows, ask Check or May.
func (m *Member) Role() config.Role { return m.listed().Role }

// listed is the membership that the caller's credential stands for now.
func (m *Member) listed() directory.Member {
	listed := m.guard.Directory.Load().MemberSince(m.tenant, m.Caller.Subject, m.Caller.IssuedAt)
	if listed.Service && m.Caller.IsPerson() {
		return directory.Member{}
	}
	return listed
}
