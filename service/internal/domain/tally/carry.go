package tally

import (
	"cmp"
	"math"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// Objected is the objections to one exact change, dismissed ones included. They
// outlast the review, so that neither a rename nor changing a file and changing it
// back gets rid of one.
type Objected struct {
	Change    gitstore.Change `json:"change"`
	Decisions Decisions       `json:"decisions"`
}

// CarryOver keeps every decision on a file that is exactly as in the last review:
// both sides, both modes and, for a dependent, the documents that it depends on.
// Any other file gets only the objections that were ever made to its changes.
func (rv *Review) CarryOver(earlier *Review) {
	if earlier == nil {
		return
	}
	was, objections, same := earlier.ByPath(), earlier.objections(), map[string]bool{}
	for i := range rv.Files {
		f := &rv.Files[i]
		old := was[f.Path]
		if old != nil && slices.Equal(old.Changes, f.Changes) && old.Revealed == f.Revealed && slices.Equal(old.DependsOn, f.DependsOn) &&
			!slices.ContainsFunc(f.DependsOn, func(path string) bool { return !same[path] }) {
			f.Decisions = old.Decisions
			same[f.Path], same[cmp.Or(f.OldPath, f.Path)] = true, true
			continue
		}
		for _, c := range f.Changes {
			f.Decisions = f.Decisions.merge(objections[c])
		}
	}
	for change, ds := range objections {
		if len(ds) > 0 {
			rv.Objected = append(rv.Objected, Objected{change, ds})
		}
	}
}

// objections is Objected, brought up to date with the review's own decisions.
func (rv *Review) objections() map[gitstore.Change]Decisions {
	all := map[gitstore.Change]Decisions{}
	for _, o := range rv.Objected {
		all[o.Change] = o.Decisions
	}
	for _, f := range rv.Files {
		if f.Status == api.Dependent {
			continue
		}
		now := slices.DeleteFunc(slices.Clone(f.Decisions), func(d Decision) bool { return d.Choice() == api.Accept })
		all[f.Changes[0]] = now
		// An objection to a rename is to the new file. It is to the deletion only if it began there.
		for _, deletion := range f.Changes[1:] {
			began := all[deletion]
			all[deletion] = slices.DeleteFunc(slices.Clone(now), func(d Decision) bool { return began.IndexOf(d.By) < 0 })
		}
	}
	return all
}

// Foresee returns what the next review of a head would be, as far as that shows without
// reading a file: one that was never opened lacks its dependents. changes are the head's,
// and landing what is known of how they would land. The result must not be saved.
func Foresee(tx *gitstore.Tx, proposalID, head string, proposed []stored.ChangedFile, changes, landing []gitstore.Change) (*Review, error) {
	last, err := Latest(tx, proposalID, math.MaxUint64)
	if last == nil || last.Head != head {
		next := &Review{contents: contents{Files: Bind(proposed, slices.Concat(changes, landing))}}
		next.CarryOver(last)
		return next, err
	}
	now := changesByPath(landing)
	moved := func(c gitstore.Change) bool { lands, ok := now[c.Path]; return ok && lands != c }
	for i, f := range last.Files {
		if slices.ContainsFunc(f.Changes, moved) {
			last.Files[i].Decisions = nil
		}
	}
	return last, nil
}
