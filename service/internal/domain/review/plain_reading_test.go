package review_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"anteroom/config"
	"anteroom/service/api"
)

// A reading applies the rules as the manual states them. It shares no code with the service.
type reading struct {
	roles        map[string]config.Role
	secondPerson bool
	groups       map[string][]string
	rules        []plainRule
	author       string
	files        []*plainFile
}

type plainRule struct {
	paths, owners []string
	executable    bool
	approvals     int
}

type plainFile struct {
	// paths has the file's name, and after a rename its old one too.
	paths     []string
	decisions map[string]api.Decision
	// lapsed are those who have been removed since they decided.
	lapsed map[string]bool
}

func (f *plainFile) isScript() bool {
	return slices.ContainsFunc(f.paths, func(path string) bool { return strings.HasSuffix(path, ".sh") })
}

func (r *reading) yaml() string {
	text := "groups:\n"
	for _, name := range slices.Sorted(maps.Keys(r.groups)) {
		text += fmt.Sprintf("  %s: [%s]\n", name, strings.Join(r.groups[name], ", "))
	}
	text += "rules:\n"
	for _, rule := range r.rules {
		text += fmt.Sprintf("  - paths: [%s]\n    approvals: %d\n", strings.Join(rule.paths, ", "), rule.approvals)
		if rule.owners != nil {
			text += fmt.Sprintf("    owners: [\"%s\"]\n", strings.Join(rule.owners, `", "`))
		}
		if rule.executable {
			text += "    only: executable\n"
		}
	}
	return text
}

func (r *reading) rulesOf(f *plainFile, path string) []plainRule {
	return slices.DeleteFunc(slices.Clone(r.rules), func(rule plainRule) bool {
		return rule.executable && !f.isScript() || !slices.ContainsFunc(rule.paths, func(p string) bool { return p == "./" || strings.HasPrefix(path, p) })
	})
}

func (r *reading) names(rule plainRule, person string) bool {
	same := func(name string) bool { return strings.EqualFold(name, person) }
	return r.roles[person] >= config.Contributor && slices.ContainsFunc(rule.owners, func(owner string) bool {
		return same(owner) || slices.ContainsFunc(r.groups[strings.TrimPrefix(owner, "group:")], same)
	})
}

func (r *reading) owns(person string, f *plainFile, path string) bool {
	return slices.ContainsFunc(r.rulesOf(f, path), func(rule plainRule) bool { return r.names(rule, person) })
}

func (r *reading) mayDecide(person string, f *plainFile) bool {
	return r.roles[person] >= config.Reviewer || slices.ContainsFunc(f.paths, func(path string) bool { return r.owns(person, f, path) })
}

// counts reports whether a person's decision on a file can settle it.
func (r *reading) counts(person string, f *plainFile) bool {
	twoPeople := r.secondPerson
	for _, path := range f.paths {
		twoPeople = twoPeople || slices.ContainsFunc(r.rulesOf(f, path), func(rule plainRule) bool { return rule.approvals >= 2 })
	}
	return !f.lapsed[person] && r.mayDecide(person, f) && (!twoPeople || person != r.author)
}

// lacks adds up the accepts that a file is short of, rule by rule and as a whole.
func (r *reading) lacks(f *plainFile) (missing int) {
	short := func(wanted int, from func(string) bool) int {
		for person, decision := range f.decisions {
			if decision == api.Accept && r.counts(person, f) && from(person) {
				wanted--
			}
		}
		return max(wanted, 0)
	}
	for _, path := range f.paths {
		approvals, ofOwners := 1, 0
		for _, rule := range r.rulesOf(f, path) {
			if approvals = max(approvals, rule.approvals); rule.owners != nil {
				ofOwners, missing = max(ofOwners, rule.approvals), missing+short(rule.approvals, func(person string) bool { return r.names(rule, person) })
			}
		}
		if approvals > ofOwners { // or else meeting each rule is enough
			missing += short(approvals, func(person string) bool {
				return r.owns(person, f, path) || ofOwners == 0 && r.roles[person] >= config.Reviewer
			})
		}
	}
	return missing
}

func (r *reading) result(f *plainFile) api.Decision {
	chosen := slices.Collect(maps.Values(f.decisions))
	onlyRejects := &plainFile{f.paths, nil, f.lapsed}
	switch {
	case slices.Contains(chosen, api.NeedsChanges):
		return api.NeedsChanges
	case !slices.Contains(chosen, api.Reject) && r.lacks(f) == 0:
		return api.Accept
	case r.lacks(f) < r.lacks(onlyRejects): // somebody's accept counts, so people disagree
		return api.Pending
	}
	for person, decision := range f.decisions {
		if decision == api.Reject && r.counts(person, f) {
			return api.Reject
		}
	}
	return api.Pending
}

// waitsFor reports whether a person who has not had their say would bring a file nearer to landing.
func (r *reading) waitsFor(person string, f *plainFile) bool {
	if r.result(f) == api.Reject || f.decisions[person] != "" && !f.lapsed[person] ||
		slices.ContainsFunc(r.files, func(f *plainFile) bool { return r.result(f) == api.NeedsChanges }) {
		return false
	}
	with := &plainFile{f.paths, maps.Clone(f.decisions), maps.Clone(f.lapsed)}
	with.decisions[person], with.lapsed[person] = api.Accept, false
	return r.lacks(with) < r.lacks(f)
}

// lands reports whether a person can accept the proposal.
func (r *reading) lands(person string) bool {
	ownsAll, some := true, false
	for _, f := range r.files {
		result := r.result(f)
		if result != api.Accept && result != api.Reject {
			return false
		}
		some = some || result == api.Accept
		for _, path := range f.paths {
			ownsAll = ownsAll && r.owns(person, f, path)
		}
	}
	return some && (ownsAll || r.roles[person] == config.Admin) && (!r.secondPerson || person != r.author)
}
