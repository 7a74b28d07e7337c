package rules

import (
	"fmt"
	"slices"
	"strings"

	"anteroom/config/names"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
)

// Match is all that the rules say of one path.
type Match struct {
	access.Terms
	// Rules are the places in Rules.List of those that apply, in order.
	Rules []int
	// Checks must have passed. They are in order.
	Checks []string
}

// Matcher finds the rules of paths, at a cost that follows a path's depth and not
// the number of rules. It is for one goroutine.
type Matcher struct {
	rules Rules
	// byPath has the rules that name a file, or a folder with its final slash.
	byPath  map[string][]int
	matches map[string]*Match
	owners  map[int]access.Owners
}

// Matcher indexes the rules.
func (r Rules) Matcher() *Matcher {
	m := &Matcher{rules: r, byPath: map[string][]int{}, matches: map[string]*Match{}, owners: map[int]access.Owners{}}
	for i, rule := range r.List {
		for _, p := range rule.Paths {
			p = layout.Opened(p)
			if m.byPath[p] = append(m.byPath[p], i); !pathset.IsFolder(p) {
				m.byPath[p+"/"] = append(m.byPath[p+"/"], i)
			}
		}
	}
	return m
}

// For returns the same Match for all files to which the same rules apply. A path is
// taken as some checkout would open it, so that no other spelling of a folder escapes
// its owners. A rule for the whole repository leaves the rules file to the admins.
func (m *Matcher) For(file string, executable bool) *Match {
	file = layout.Opened(file)
	governs := pathset.IsOwn(file)
	found := slices.Clone(m.byPath[file])
	if !governs {
		found = append(found, m.byPath[""]...)
	}
	for i := range len(file) {
		if file[i] == '/' {
			found = append(found, m.byPath[file[:i+1]]...)
		}
	}
	slices.Sort(found)
	found = slices.DeleteFunc(slices.Compact(found), func(i int) bool { return m.rules.List[i].OnlyExecutable && !executable })
	key := fmt.Sprint(governs, found)
	if m.matches[key] == nil {
		m.matches[key] = m.join(found, governs)
	}
	return m.matches[key]
}

func (m *Matcher) join(found []int, governs bool) *Match {
	match := &Match{Terms: access.Terms{Approvals: 1, Governs: governs}, Rules: found}
	for _, i := range found {
		rule := m.rules.List[i]
		match.Approvals, match.Checks = max(match.Approvals, rule.Approvals), append(match.Checks, rule.Checks...)
		if len(rule.Owners) > 0 {
			match.Owners = append(match.Owners, m.OwnersOf(i))
		}
	}
	slices.Sort(match.Checks)
	match.Checks = slices.Compact(match.Checks)
	return match
}

// OwnersOf puts the members of its groups in place of a rule's owners.
func (m *Matcher) OwnersOf(rule int) access.Owners {
	owners, known := m.owners[rule]
	if known {
		return owners
	}
	owners = access.Owners{Names: m.rules.List[rule].Owners, Approvals: m.rules.List[rule].Approvals}
	for _, name := range owners.Names {
		subjects := []string{name}
		if group, ok := strings.CutPrefix(name, GroupPrefix); ok {
			subjects = m.rules.Groups[group]
		}
		for _, subject := range subjects {
			owners.Subjects = append(owners.Subjects, names.Fold(subject))
		}
	}
	slices.Sort(owners.Subjects)
	owners.Subjects = slices.Compact(owners.Subjects)
	m.owners[rule] = owners
	return owners
}
