package tally

import (
	"maps"
	"slices"

	"anteroom/config/names"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
)

// unmet lists the needs that a file still waits for. One that is rejected waits for none.
func (t *Tally) unmet(file int) []*access.Need {
	f := &t.Review.Files[file]
	if f.Is(api.Reject) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.standards[file].Needs), func(n *access.Need) bool { return missing(f, n) == 0 })
}

// spoken is those whom a need admits and who have had their say on a file, folded.
// Somebody who was removed and has come back has not.
func spoken(f *File, n *access.Need) map[string]bool {
	people := map[string]bool{}
	for _, d := range f.Decisions {
		if d.Ignored != api.IgnoredRemoved && n.Admits(d.By) {
			people[names.Fold(d.By)] = true
		}
	}
	return people
}

// Needs says whose accepts a file still waits for.
func (t *Tally) Needs(file int) (needs []api.Need) {
	f := &t.Review.Files[file]
	for _, n := range t.unmet(file) {
		need, done := api.Need{Accepts: missing(f, n), From: first(n.From), People: []string{}}, spoken(f, n)
		for _, person := range n.People() {
			if len(need.People) == maxNames {
				break
			}
			if !done[names.Fold(person)] {
				need.People = append(need.People, person)
			}
		}
		need.MorePeople = len(n.People()) - len(done) - len(need.People)
		needs = append(needs, need)
	}
	return needs
}

// WaitsFor reports whether a file waits for a person's decision.
func (t *Tally) WaitsFor(file int, subject string) bool {
	return slices.ContainsFunc(t.unmet(file), func(n *access.Need) bool {
		return n.Admits(subject) && !spoken(&t.Review.Files[file], n)[names.Fold(subject)]
	})
}

// Needed lists, in order, the people whom the review waits for: those whose accept a file
// lacks; the admins, where no accept that can still come would settle a file; and once
// every file is settled, those who conclude.
func (t *Tally) Needed() []string {
	type demand struct {
		files  int
		spoken map[string]int
	}
	demands, settled, stuck := map[*access.Need]*demand{}, true, false
	for i := range t.Review.Files {
		f := &t.Review.Files[i]
		if f.Is(api.Accept) || f.Is(api.Reject) {
			continue
		}
		settled, stuck = false, stuck || slices.ContainsFunc(f.Decisions, Decision.Objects)
		for _, n := range t.unmet(i) {
			if demands[n] == nil {
				demands[n] = &demand{spoken: map[string]int{}}
			}
			done := spoken(f, n)
			for person := range done {
				demands[n].spoken[person]++
			}
			demands[n].files++
			stuck = stuck || len(n.People())-len(done) < missing(f, n)
		}
	}
	if settled {
		return slices.Sorted(slices.Values(t.quorum.Concluders(t.target.Files)))
	}
	people := map[string]bool{}
	for n, d := range demands {
		for _, person := range n.People() {
			if d.spoken[names.Fold(person)] < d.files {
				people[person] = true
			}
		}
	}
	if stuck {
		for _, admin := range t.quorum.Admins() {
			people[admin] = true
		}
	}
	return slices.Sorted(maps.Keys(people))
}

// Author lists the member who started the proposal, if they can still change it.
func (t *Tally) Author() []string { return t.quorum.Author() }
