package review

import (
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
)

// A push to a folder that no project covers is followed without review. A change of
// a Shared catalog or manifest that later covers the folder reveals those files to
// agents, so they join its review as new ones.

// layoutAfter returns the layout that changes make, or nil if it is the accepted one or invalid.
func (st *state) layoutAfter(changes []gitstore.Change) (after *layout.Layout, err error) {
	if st.proposal.Invalid != nil || !st.accepted.Layout.Governs(proposal.Paths(changes)) {
		return nil, nil
	}
	err = st.tx.Step(history.LayoutMemory, func() (err error) {
		if after, err = layout.Shared(proposal.Overlay(st.tx, st.accepted.Tree, changes)); api.FaultOf(err) != nil {
			after, err = nil, nil // it cannot land
		}
		return err
	})
	return after, err
}

// walkRevealed visits each accepted file that is served only once changes land.
func (st *state) walkRevealed(changes []gitstore.Change, visit func(path string, v gitstore.Version) error) error {
	s := st.accepted
	after, err := st.layoutAfter(changes)
	if after == nil {
		return err
	}
	served := s.Layout.All()
	fresh := slices.DeleteFunc(slices.Clone(after.All()), served.Contains)
	return st.tx.Walk(s.Tree, "", fresh.Enters, func(path string, v gitstore.Version) error {
		if v.IsFile() && fresh.Contains(path) && !served.Contains(path) {
			return visit(path, v)
		}
		return nil
	})
}

// revealed lists as many of those files as a review takes. If there are more, it cannot be accepted.
func (st *state) revealed(changes []gitstore.Change) (map[string]gitstore.Version, error) {
	files, total := map[string]gitstore.Version{}, int64(0)
	return files, st.walkRevealed(changes, func(path string, v gitstore.Version) error {
		size, err := history.Size(st.tx, v)
		if total += size; len(files) == proposal.MaxFiles || total > proposal.MaxBytes {
			return gitstore.ErrStop
		}
		files[path] = v
		return err
	})
}

// withRevealed returns changes with those of revealed files that they leave alone, and
// the same as people are shown them: with nothing before a revealed file.
func withRevealed(changes []gitstore.Change, revealed map[string]gitstore.Version) (all, shown []gitstore.Change) {
	if len(revealed) == 0 {
		return changes, changes
	}
	all = slices.Clone(changes)
	changed := map[string]bool{}
	for _, c := range changes {
		changed[c.Path] = true
	}
	for path, v := range revealed {
		if !changed[path] {
			all = append(all, gitstore.Change{Path: path, Before: v, After: v})
		}
	}
	slices.SortFunc(all, func(a, b gitstore.Change) int { return strings.Compare(a.Path, b.Path) })
	shown = slices.Clone(all)
	for i, c := range shown {
		if revealed[c.Path].Exists() && c.After.Exists() {
			shown[i].Before = gitstore.Version{}
		}
	}
	return all, shown
}

// needRevealedAccepted refuses landing changes that would reveal a file which people have not accepted.
func (st *state) needRevealedAccepted(kept []gitstore.Change) error {
	accepted := map[string]gitstore.Version{}
	for _, f := range st.review.Files {
		for _, c := range f.Changes {
			if f.Is(api.Accept) {
				accepted[c.Path] = c.Before
			}
		}
	}
	return st.walkRevealed(kept, func(path string, v gitstore.Version) error {
		if accepted[path] == v {
			return nil
		}
		return projection.Fail(projection.ReviewIncomplete,
			"This would let agents read %q, which is on the accepted branch but was not accepted in this review. Accept it, or remove it there first.", path).At(path)
	})
}
