package layout

import (
	"slices"

	"anteroom/projection"
	"anteroom/service/internal/auth/pathset"
)

// ownFolder is kept for Anteroom's own settings, in both layouts.
const ownFolder = ".anteroom/"

// RulesFile says who owns what. Only a proposal for api.RulesProject changes it.
const RulesFile = ownFolder + "rules.yaml"

// Guarded is the paths that no outside push may change without review: what is
// served, and the files that say what is.
func (l *Layout) Guarded() pathset.Set {
	return slices.Concat(l.all, l.ControlPaths, pathset.Set{ownFolder})
}

// Governs reports whether a change to some paths can change the layout itself.
func (l *Layout) Governs(paths []string) bool {
	return slices.ContainsFunc(paths, pathset.Set(l.ControlPaths).Contains)
}

// CheckPushedPath is CheckPath for a file that is on the accepted branch already.
// A forge has run what it would run, so only the danger to checkouts is left.
func CheckPushedPath(path string) error {
	problem := pathProblem(path)
	if problem == "" {
		return nil
	}
	path = shorten(path, MaxPathBytes)
	return projection.Fail(projection.UnsafePath, "the path %q %s; reject that file", path, problem).At(path)
}
