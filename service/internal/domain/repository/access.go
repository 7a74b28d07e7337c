package repository

import (
	"slices"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/git/gitstore"
)

// Access is one caller in one repository.
type Access struct {
	Caller *identity.Caller
	// Role is the member's role now, which also caps their agents.
	Role config.Role
	Repo *Repository
}

// Need refuses a caller below a role, and an agent whose token lacks the operation.
func (a *Access) Need(role config.Role, operation string) error {
	switch {
	case a.Role < role:
		return projection.Fail(projection.Forbidden, "This takes the role %s, and %s is a %s here.", role, a.Caller.Subject, a.Role)
	case !a.Caller.May(operation):
		return projection.Fail(projection.Forbidden, "This agent token lacks the operation %s.", operation)
	}
	return nil
}

// NeedPerson refuses every agent, and a person below a role.
func (a *Access) NeedPerson(role config.Role) error {
	if !a.Caller.IsPerson() {
		return projection.Fail(projection.Forbidden, "Only a person may do this; an agent token cannot.")
	}
	return a.Need(role, "")
}

// SeesProject reports whether a project and its proposals exist for the caller.
func (a *Access) SeesProject(project string) bool {
	return !a.Caller.IsAgent() || slices.Contains(a.Caller.Projects, project)
}

// Readable is the accepted paths that exist for the caller.
func (a *Access) Readable(s *Snapshot) pathset.Set {
	if a.Caller.IsAgent() {
		return s.Layout.Readable(a.Caller.Projects)
	}
	return s.Layout.All()
}

// View runs fn on the accepted revision. Objects that fn puts stay in memory.
func (a *Access) View(fn func(*gitstore.Tx, *Snapshot) error) error { return a.Repo.View(fn) }
