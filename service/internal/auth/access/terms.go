package access

import (
	"slices"

	"anteroom/config"
	"anteroom/config/names"
	"anteroom/service/internal/auth/directory"
)

// Terms are what a repository's rules say of one path.
type Terms struct {
	// Approvals is the highest that a rule asks for, and at least 1.
	Approvals int
	// Owners has those of each rule that names some.
	Owners []Owners
	// Governs marks the rules themselves, which only an admin accepts.
	Governs bool
}

// Owners are the people whom one rule names.
type Owners struct {
	// Names are as the rule spells them. Subjects are whom they stand for, folded and in order.
	Names, Subjects []string
	Approvals       int
}

func (o Owners) include(m directory.Member) bool {
	_, named := slices.BinarySearch(o.Subjects, names.Fold(m.Subject))
	return named && CanOwn(m)
}

// CanOwn reports whether naming a member as an owner makes them one.
func CanOwn(m directory.Member) bool { return m.Role >= config.Contributor && !m.Service }

func (t *Terms) ownedBy(m directory.Member) bool {
	return slices.ContainsFunc(t.Owners, func(o Owners) bool { return o.include(m) })
}

// allOwners joins the owners of every rule.
func (t *Terms) allOwners() (all Owners) {
	named := map[string]bool{}
	for _, o := range t.Owners {
		for _, name := range o.Names {
			if !named[name] {
				all.Names, named[name] = append(all.Names, name), true
			}
		}
		all.Subjects = append(all.Subjects, o.Subjects...)
	}
	slices.Sort(all.Subjects)
	all.Subjects = slices.Compact(all.Subjects)
	return all
}

// An ownership is a test of a member against the files of a Target, and its words in a refusal.
type ownership struct {
	is func(directory.Member, Target) bool
	of string
}

var (
	ownerOfSome = &ownership{ownsSome, "these files"}
	ownerOfAll  = &ownership{ownsAll, "every file"}
)

func ownsSome(m directory.Member, on Target) bool {
	owns := func(t *Terms) bool { return t.ownedBy(m) }
	return slices.ContainsFunc(on.Files, owns) || slices.ContainsFunc(on.Dependents, owns)
}

func ownsAll(m directory.Member, on Target) bool {
	return len(on.Files) > 0 && !slices.ContainsFunc(on.Files, func(t *Terms) bool { return t.Governs || !t.ownedBy(m) })
}
