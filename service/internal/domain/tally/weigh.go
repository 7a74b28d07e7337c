package tally

import (
	"reflect"
	"slices"

	"anteroom/config/names"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/rules"
	"anteroom/service/internal/domain/stored"
)

// Tally is a review that has been weighed.
type Tally struct {
	Review *Review
	// Changed is set if the review counts its decisions otherwise than before.
	Changed bool
	// CheckStates says how the tenant's checks stand on the head. Needed asks only if that matters.
	CheckStates func() map[string]api.CheckState

	quorum *access.Quorum
	target access.Target
	// standards has that of each file.
	standards []*standard
}

// A standard is what the rules ask of all files whose paths have the same matches.
type standard struct {
	*access.Bar
	terms  []*access.Terms
	checks []string
}

// Weigh judges a review's decisions, and notes the result in its files. proposed are all
// the files of its proposal: one that conflicts, or has landed already, is in no review.
func Weigh(rv *Review, proposed []stored.ChangedFile, accepted rules.Rules, quorum *access.Quorum) *Tally {
	t := &Tally{Review: rv, quorum: quorum, target: quorum.Target(), standards: make([]*standard, len(rv.Files))}
	matcher, known := accepted.Matcher(), map[[2]*rules.Match]*standard{}
	standardOf := func(f stored.ChangedFile) *standard {
		executable := !f.Inert && f.Status != api.Dependent
		now := matcher.For(f.Path, executable)
		was := now
		if f.OldPath != "" {
			was = matcher.For(f.OldPath, executable)
		}
		s := known[[2]*rules.Match{now, was}]
		if s == nil {
			s = &standard{terms: slices.Compact([]*access.Terms{&now.Terms, &was.Terms})}
			s.Bar, s.checks = quorum.Bar(s.terms...), slices.Compact(slices.Sorted(slices.Values(slices.Concat(now.Checks, was.Checks))))
			known[[2]*rules.Match{now, was}] = s
		}
		return s
	}
	var files, dependents termSet
	for _, f := range proposed {
		files.add(standardOf(f).terms)
	}
	for i := range rv.Files {
		f, s := &rv.Files[i], standardOf(rv.Files[i].ChangedFile)
		if t.standards[i] = s; f.Status == api.Dependent {
			dependents.add(s.terms)
		} else {
			files.add(s.terms)
		}
		t.Changed = s.weigh(f) || t.Changed
	}
	t.target.Files, t.target.Dependents = files.list, dependents.list
	return t
}

type termSet struct {
	list []*access.Terms
	has  map[*access.Terms]bool
}

func (s *termSet) add(terms []*access.Terms) {
	if s.has == nil {
		s.has = map[*access.Terms]bool{}
	}
	for _, t := range terms {
		if !s.has[t] {
			s.list, s.has[t] = append(s.list, t), true
		}
	}
}

func (s *standard) weigh(f *File) (changed bool) {
	for i := range f.Decisions {
		d := &f.Decisions[i]
		own, ignored := s.IsAuthor(d.By), s.Ignores(d.By, d.Choice(), d.At)
		changed = changed || own != d.Own || ignored != d.Ignored
		d.Own, d.Ignored = own, ignored
	}
	w := Weight{ExtraAccepts: s.Accepts - 1, Owners: slices.Clip(s.Owners)}
	w.Short = slices.ContainsFunc(f.Decisions, Decision.Approves) && slices.ContainsFunc(s.Needs, func(n *access.Need) bool { return missing(f, n) > 0 })
	if f.Status != api.Dependent {
		w.Checks = s.checks
	}
	changed = changed || !reflect.DeepEqual(w, f.Weight)
	f.Weight = w
	return changed
}

// missing is how many accepts a file lacks for one of its needs.
func missing(f *File, n *access.Need) int {
	given := map[string]bool{}
	for _, d := range f.Decisions {
		if d.Approves() && n.People.Has(d.By) {
			given[names.Fold(d.By)] = true
		}
	}
	return max(n.Accepts-len(given), 0)
}

// Target is the proposal with the terms of all its files.
func (t *Tally) Target() access.Target { return t.target }

// TargetOf is the proposal with the terms of one file, given by its place in the review.
func (t *Tally) TargetOf(file int) access.Target {
	on := t.target
	on.Files, on.Dependents = t.standards[file].terms, nil
	return on
}
