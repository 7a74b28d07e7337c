// Package access answers "may this caller do this action on this path?", and
// records the writes that it refuses.
//
// [Member.Check] is the one function that decides, from the table of rules in
// actions.go. No other package compares roles. It reads the directory and the
// revocations each time, so a request that has waited is judged as things stand now.
package access

import (
	"slices"
	"strings"

	"anteroom/config"
	"anteroom/config/names"
	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/auth/pathset"
)

// Layout says which paths belong to which projects.
type Layout interface {
	All() pathset.Set
	Readable(projects []string) pathset.Set
}

// Target is what an action is done to. Its zero value is the repository.
type Target struct {
	Project string
	// Path is an accepted file, which is judged by Layout.
	Path   string
	Layout Layout
	// Proposal is the id of the proposal, or of the run's proposal.
	Proposal string
	// Owner is the member who started the proposal or the run, if a member did.
	Owner string
	// Private keeps the owner's own agents out as well.
	Private bool
	// Authors are all who wrote a version of the proposal, themselves or through an agent. The first started it.
	Authors []string
	// AuthorsUnknown is set if a version came through Git, where anyone can claim any name.
	AuthorsUnknown bool
	// Files has the terms of the paths that the proposal changes, and Dependents of the others in its review.
	Files, Dependents []*Terms
}

func (t Target) writtenBy(subject string) bool {
	return slices.ContainsFunc(t.Authors, func(author string) bool { return strings.EqualFold(author, subject) })
}

// Check returns nil if the member may do an action. What they may not know of is
// not_found, and anything else forbidden.
func (m *Member) Check(action Action, on Target) error {
	if err := m.guard.CheckToken(m.Caller); err != nil {
		return err
	}
	switch err := m.check(rules[action], on); {
	case err == nil:
		return nil
	case err.Code == projection.NotFound:
		return err // recording it would take longer than for what really is absent
	default:
		return Refuse(action, on, err)
	}
}

func (m *Member) check(r rule, on Target) *projection.Error {
	caller, members, listed := m.Caller, m.guard.Directory.Load(), m.guard.Membership(m.Caller, m.tenant)
	role := listed.Role
	owns := names.Fold(on.Owner) == names.Fold(caller.Subject) && (caller.IsPerson() || !on.Private)
	switch {
	case role == 0, on.Project != "" && !m.SeesProject(on.Project):
		return projection.Absent()
	case r.role == 0:
		return forbid("No rule allows this.")
	case r.person && !caller.IsPerson():
		return forbid("Only a person may do this; an agent token cannot.")
	case role < r.role && r.owner == nil:
		return forbid("This takes the role %s, and %s is a %s here.", r.role, caller.Subject, role)
	case role < r.role && !r.owner.is(listed, on):
		return forbid("This takes the role %s, and %s is a %s here, and no owner of %s.", r.role, caller.Subject, role, r.owner.of)
	case r.operation != "" && caller.IsAgent() && !slices.Contains(caller.Operations, r.operation):
		return forbid("This agent token lacks the operation %s.", r.operation)
	case on.Layout != nil && !m.Readable(on.Layout).Contains(on.Path):
		return projection.Absent()
	case r.own && !owns:
		return forbid("Only whoever wrote this may change it, and no agent may change what a person wrote.")
	case r.others != 0 && !owns && !caller.IsPerson():
		return forbid("An agent may do this only to its owner's proposals, and to the runs that their agents requested.")
	case r.others != 0 && !owns && role < r.others:
		return forbid("This is somebody else's, so it takes the role %s, and %s is a %s here.", r.others, caller.Subject, role)
	case r.secondPerson && members.Tenant(m.tenant).RequireSecondPerson && on.writtenBy(caller.Subject):
		return forbid("This tenant requires a second person: you, or your agent, wrote this proposal.")
	}
	return nil
}

// May is Check for an answer that says what the caller could do.
func (m *Member) May(action Action, on Target) bool { return m.Check(action, on) == nil }

// Allowed lists those of some actions that the member may do.
func (m *Member) Allowed(on Target, actions ...Action) api.Actions {
	allowed := api.Actions{}
	for _, action := range actions {
		if m.May(action, on) {
			allowed = append(allowed, string(action))
		}
	}
	return allowed
}

// SeesAllProjects is false for an agent, whose token names its projects.
func (m *Member) SeesAllProjects() bool { return m.Caller.IsPerson() }

// SeesProject reports whether a project and its proposals exist for the member.
func (m *Member) SeesProject(project string) bool {
	return m.SeesAllProjects() || slices.Contains(m.Caller.Projects, project)
}

// Readable is the accepted paths that exist for the member.
func (m *Member) Readable(l Layout) pathset.Set {
	if m.SeesAllProjects() {
		return l.All()
	}
	return l.Readable(m.Caller.Projects)
}

// CheckOperator refuses everyone but the operator, whatever the route table says.
func CheckOperator(caller *identity.Caller) error {
	if caller.Kind != routeallow.Operator {
		return forbid("Only the operator may do this.")
	}
	return nil
}

// RunsFor reports whether the caller is a runner that may take a tenant's runs.
func RunsFor(caller *identity.Caller, tenant string) bool {
	return caller.Kind == routeallow.Runner && slices.Contains(caller.Tenants, tenant)
}

// RunApprovers lists, in order, those whose approval would count now.
func RunApprovers(t *config.Tenant) (subjects []string) {
	for _, m := range t.Members {
		if m.Role >= rules[ApproveRun].role {
			subjects = append(subjects, m.Subject)
		}
	}
	slices.Sort(subjects)
	return subjects
}

// MayApproveRuns reports whether a subject's approval would count now. A run can
// wait long after the request in which it was approved.
func MayApproveRuns(t *config.Tenant, subject string) bool {
	return slices.Contains(RunApprovers(t), subject)
}

func forbid(format string, args ...any) *projection.Error {
	return projection.Fail(projection.Forbidden, format, args...)
}
