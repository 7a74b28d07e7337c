package access

import (
	"context"
	"slices"
	"time"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/internal/auth/directory"
	"anteroom/service/internal/auth/identity"
)

// Guard admits callers to tenants and their repositories.
type Guard struct {
	Directory *directory.Current
	// CheckToken refuses a credential that has expired or was revoked.
	CheckToken func(*identity.Caller) error
	// Membership is what a credential stands for in a tenant now, if anything.
	Membership func(caller *identity.Caller, tenant string) directory.Member
}

// Member is a person, or their agent, in one repository; or a person in a tenant as a whole.
type Member struct {
	// Caller has the subject as the tenant spells it.
	Caller *identity.Caller

	guard    *Guard
	tenant   string
	refusals *RefusalLog
}

// Admit returns nil unless the caller is a member of the tenant, or a member's
// agent whose token is for this repository. For the tenant as a whole, repository is "".
func (g *Guard) Admit(caller *identity.Caller, tenant, repository string, refusals *RefusalLog) *Member {
	if caller.HasParts() {
		// The token is good while any part is, so a part that has ended must not be found.
		if caller = caller.In(tenant, repository); g.CheckToken(caller) != nil {
			return nil
		}
	}
	listed := g.Membership(caller, tenant)
	if listed.Role == 0 || caller.IsAgent() && caller.Repository != repository {
		return nil
	}
	if listed.Subject != caller.Subject {
		respelled := *caller
		respelled.Subject, caller = listed.Subject, &respelled
	}
	return &Member{caller, g, tenant, refusals}
}

// CheckMembership returns nil while a credential is good, and opens the tenant.
func (g *Guard) CheckMembership(caller *identity.Caller, tenant string) error {
	if err := g.CheckToken(caller); err != nil {
		return err
	}
	if g.Membership(caller, tenant).Role == 0 {
		return projection.Absent()
	}
	return nil
}

// Role is for showing. To learn what it allows, ask Check or May.
func (m *Member) Role() config.Role { return m.guard.Membership(m.Caller, m.tenant).Role }

// WhileAdmitted returns a context that also ends once the member is removed, or their token
// is revoked or expires. Its cause is then what a new request would be told.
func (m *Member) WhileAdmitted(ctx context.Context, now time.Time) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	check := func() {
		if err := m.guard.CheckMembership(m.Caller, m.tenant); err != nil {
			cancel(err)
		}
	}
	stop, expiry := m.guard.Directory.Watch(check), time.AfterFunc(m.Caller.Until().Sub(now), check)
	check()
	return ctx, func() { stop(); expiry.Stop(); cancel(nil) }
}

// GrantableRoles are those that an admin may give, lowest first. Only the operator makes
// an admin, and a service account decides nothing.
func GrantableRoles(service bool) []config.Role {
	if service {
		return []config.Role{config.Reader, config.Contributor}
	}
	return []config.Role{config.Reader, config.Contributor, config.Reviewer}
}

// CheckGrant refuses a role that is not one of GrantableRoles.
func CheckGrant(role config.Role, service bool) error {
	switch {
	case slices.Contains(GrantableRoles(service), role):
		return nil
	case service:
		return projection.Fail(projection.InvalidRequest, "A service account is a reader or a contributor.").In("role")
	case role == config.Admin:
		return forbid("The role admin is given only in the tenants file. Ask the operator.").In("role")
	}
	return projection.Fail(projection.InvalidRequest, "The role is reader, contributor or reviewer.").In("role")
}
