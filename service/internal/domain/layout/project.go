package layout

import (
	"slices"

	"anteroom/service/api"
)

// ProjectFor returns the project or scope whose proposals may change all of some paths,
// or "". It tries preferred first, and takes only one that is eligible.
func (l *Layout) ProjectFor(paths []string, preferred string, eligible func(project string) bool) string {
	if slices.ContainsFunc(paths, AffectsRules) {
		if eligible(api.RulesProject) && !slices.ContainsFunc(paths, func(path string) bool { return !AffectsRules(path) }) {
			return api.RulesProject
		}
		return ""
	}
	covers := func(project string) bool {
		writable, exists := l.writable[project]
		return exists && eligible(project) && !slices.ContainsFunc(paths, func(path string) bool { return !writable.Contains(path) })
	}
	if covers(preferred) {
		return preferred
	}
	for _, list := range [][]api.Project{l.projects, l.scopes} {
		if at := slices.IndexFunc(list, func(p api.Project) bool { return covers(p.ID) }); at >= 0 {
			return list[at].ID
		}
	}
	return ""
}

// CanWiden reports whether a person's proposal for project can declare paths that it then fills.
func (l *Layout) CanWiden(project string) bool {
	scope := l.ScopeOf(project)
	return scope == SkillsScope || scope == InstructionsScope
}

// CheckEdits refuses a path outside the project before anything is read there, so
// that no answer says what lies at it. CheckScope then judges the result.
func (l *Layout) CheckEdits(project string, paths []string, agent bool) error {
	if !agent && l.CanWiden(project) {
		return nil
	}
	return checkInside(l.Writable(project), project, paths)
}
