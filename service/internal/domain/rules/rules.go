// Package rules is a repository's own say in who accepts what: the file
// .anteroom/rules.yaml on its accepted branch. It is pure.
package rules

import (
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
)

// Rules is a valid rules file. It never changes. Its zero value has no rules.
type Rules struct {
	// Groups maps a name, without "group:", to subjects.
	Groups map[string][]string
	// List is in the file's order.
	List []Rule
	// Projects are in the file's order.
	Projects []layout.Definition
	// CheckLines has each check that a rule requires, with the first line that names it.
	CheckLines map[string]int

	index *index
}

// Rule says what some files need before they are accepted.
type Rule struct {
	// Line is where the rule starts in the file.
	Line int
	// Paths are as written, but "" for the whole repository. One without a final slash is a file or a folder.
	Paths pathset.Set
	// OnlyExecutable leaves out the files that nothing runs.
	OnlyExecutable bool
	// Owners are subjects, and names of groups after GroupPrefix.
	Owners []string
	// Approvals is at least 1.
	Approvals int
	Checks    []string
}

// GroupPrefix marks an owner that is a group.
const GroupPrefix = "group:"
