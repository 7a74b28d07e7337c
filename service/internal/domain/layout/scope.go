package layout

import (
	"cmp"
	"slices"
	"strings"

	"anteroom/config/names"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
)

// CheckScope refuses a change that a proposal for project may not make. changed
// holds both names of a renamed file; accepted is the tree that l was read from.
//
// The format takes the collections of the skills and instructions scopes from
// the proposal's head, so that one proposal can declare a collection and fill
// it. An agent must keep to the accepted ones as well: it cannot widen its reach.
func (l *Layout) CheckScope(project string, changed []string, accepted, head Files, agent bool) (createsProject bool, err error) {
	if project == api.RulesProject {
		return false, checkRulesScope(changed, head)
	}
	if !l.Has(project) {
		if !l.IsShared || !names.IsID(project) {
			return false, projection.Fail(projection.OutOfScope, "there is no project %q", shorten(project, MaxNameBytes)).In("project")
		}
		return true, l.checkNewProject(project, changed, accepted, head)
	}
	followsHead := l.CanWiden(project)
	if agent || !followsHead {
		if err := checkInside(l.Writable(project), project, changed); err != nil || !followsHead {
			return false, err
		}
	}
	proposed, err := l.settings.load(head)
	if err != nil {
		return false, err
	}
	return false, checkInside(proposed.Writable(project), project, changed)
}

// checkRulesScope lets a change of the rules also delete what stands in their place.
func checkRulesScope(changed []string, head Files) error {
	var written []string
	for _, path := range changed {
		_, exists, err := head(path)
		if err != nil {
			return err
		}
		if exists || !AffectsRules(path) {
			written = append(written, path)
		}
	}
	return checkInside(pathset.Set{RulesFile}, api.RulesProject, written)
}

func checkInside(allowed pathset.Set, project string, changed []string) error {
	const shown = 10
	var faults projection.Faults
	for _, path := range changed {
		switch {
		case allowed.Contains(path):
		case pathset.IsOwn(path):
			faults.Refuse(projection.Fail(projection.OutOfScope, "%q is outside %s: of .anteroom, only %s can be proposed, by a person and in the project %s",
				path, project, RulesFile, api.RulesProject).At(path))
		default:
			faults.Refuse(projection.Fail(projection.OutOfScope, "%q is outside %s, which covers %s",
				path, project, cmp.Or(strings.Join(allowed[:min(shown, len(allowed))], ", "), "./")).At(path))
		}
	}
	return faults.Err()
}

func (l *Layout) checkNewProject(project string, changed []string, accepted, head Files) error {
	if len(changed) == 0 {
		return nil
	}
	s := l.settings
	refuse := func(path string) error {
		return projection.Fail(projection.OutOfScope, "there is no project %q; to create it, give a project_title (or add it to %s) and exactly one .md file below %s/",
			project, s.ProjectsFile, s.docsOf(project)).At(path)
	}
	documents := slices.DeleteFunc(slices.Clone(changed), func(path string) bool { return path == s.ProjectsFile })
	for i, path := range documents {
		if i > 0 || !l.Writable(project).Contains(path) || !strings.HasSuffix(path, ".md") {
			return refuse(path)
		}
	}
	if len(changed) != 2 || len(documents) != 1 {
		return refuse(changed[0])
	}
	switch _, exists, err := head(documents[0]); {
	case err != nil:
		return err
	case !exists:
		return refuse(documents[0])
	}
	if ok, err := s.onlyAddsProject(project, accepted, head); err != nil || ok {
		return err
	}
	return projection.Fail(projection.OutOfScope, "%s must be the accepted catalog plus one last entry, with only the id %q and a title",
		s.ProjectsFile, project).At(s.ProjectsFile)
}

// CheckResult refuses an acceptance that would leave a Shared repository
// invalid, as dropping some of a proposal's files can. changed is what lands.
func (l *Layout) CheckResult(changed []string, result Files) error {
	after, err := l.after(changed, result)
	if err != nil || !l.IsShared {
		return err
	}
	const together = "a new project's catalog entry and its first document are accepted together or not at all"
	if slices.Equal(changed, []string{l.settings.ProjectsFile}) {
		return malformed(l.settings.ProjectsFile, together)
	}
	for _, path := range changed {
		if project, _ := l.settings.projectOf(path); project != "" && !after.Has(project) && !after.all.Contains(path) {
			return malformed(path, together)
		}
	}
	return after.checkSources(changed, result)
}

// CheckValid is CheckResult for an outside change, which may edit the catalog freely.
func (l *Layout) CheckValid(changed []string, result Files) error {
	after, err := l.after(changed, result)
	if err != nil {
		return err
	}
	return after.checkSources(changed, result)
}

func (l *Layout) after(changed []string, result Files) (*Layout, error) {
	if l.Governs(changed) {
		return Shared(result)
	}
	return l, nil
}

func (l *Layout) checkSources(changed []string, result Files) error {
	for _, a := range l.instructions.Assignments {
		for _, f := range a.Files {
			source := a.folder + "/" + f.Source
			if !slices.Contains(changed, l.instructions.file) && !slices.Contains(changed, source) {
				continue
			}
			switch _, exists, err := result(source); {
			case err != nil:
				return err
			case !exists:
				return malformed(source, "the file must exist, as the assignment %q in %s installs it", a.ID, l.instructions.file)
			}
		}
	}
	return nil
}
