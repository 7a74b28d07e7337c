package marketplace

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// arrangement is where a plan's files lie in a derived repository.
type arrangement struct {
	project string
	files   map[string]gitstore.Version
	// lacking is what no checkout gets either, and refused what only this repository lacks.
	lacking, refused []api.Skipped
	// owners maps a folded path, of a file or of a folder above one, to who has it.
	owners map[string]owner
	// skills maps a skill's folder to its folder in a checkout, and named a folded name to the skill that has it.
	skills, named map[string]string
}

type owner struct {
	source string
	isFile bool
}

// parts maps the folders of a checkout whose files are parts of a plugin to theirs in it.
var parts = [...]struct{ target, folder string }{{".claude/agents/", "agents/"}, {".claude/commands/", "commands/"}}

func pluginFolder(project string) string { return pluginsFolder + "/" + project + "/" }

// arrange may reorder files, and keeps skipped.
func arrange(project string, files []install.Placed, skipped []api.Skipped) *arrangement {
	a := &arrangement{
		project: project, lacking: skipped, files: make(map[string]gitstore.Version, len(files)),
		owners: make(map[string]owner, len(files)), skills: map[string]string{}, named: map[string]string{},
	}
	// Recalled files come last in a plan, and must keep their places here too.
	slices.SortStableFunc(files, func(x, y install.Placed) int { return strings.Compare(x.Target, y.Target) })
	for _, f := range slices.Backward(files) { // Claude Code's folder before Codex's
		if f.Kind == layout.Skill && f.Path == f.Skill+"/"+layout.SkillFile {
			a.nameSkill(f.Skill, path.Dir(f.Target))
		}
	}
	for _, f := range files {
		switch folder := a.skills[f.Skill]; {
		case f.Kind != layout.Skill:
			a.addPart(f)
			if folder == "" {
				a.addDocument(f)
			}
		case folder != "" && strings.HasPrefix(f.Target, folder+"/"):
			a.add(f, pluginFolder(project)+"skills/"+path.Base(folder)+f.Target[len(folder):])
		}
	}
	a.lacking, a.refused = inOrder(a.lacking), inOrder(a.refused)
	return a
}

// nameSkill gives a skill one name. A checkout has a folder for each client, and a plugin one for all.
func (a *arrangement) nameSkill(skill, target string) {
	name := layout.Fold(path.Base(target))
	switch holder := a.named[name]; {
	case a.skills[skill] != "":
	case holder != "":
		a.refuse(skill, fmt.Sprintf("the plugin's skill %q is %q", path.Base(target), holder))
	default:
		a.named[name], a.skills[skill] = skill, target
	}
}

func (a *arrangement) addPart(f install.Placed) {
	for _, part := range parts {
		if below, ok := strings.CutPrefix(f.Target, part.target); ok && f.Kind != layout.Document && path.Base(below) != layout.Placeholder {
			if isSkillFile(below) {
				a.refuse(f.Path, notASkill)
			} else {
				a.add(f, pluginFolder(a.project)+part.folder+below)
			}
		}
	}
}

func (a *arrangement) addDocument(f install.Placed) {
	if path.Base(f.Path) == layout.Placeholder {
		return
	}
	if problem := documentProblem(a.project, f.Path); problem != "" {
		a.refuse(f.Path, problem)
	} else {
		a.add(f, f.Path)
	}
}

func (a *arrangement) add(f install.Placed, at string) {
	problem := placeProblem(at)
	if problem == "" {
		problem = a.take(f.Path, at)
	}
	switch {
	case problem != "":
		a.refuse(f.Path, problem)
	case f.Recalled:
		a.lacking = append(a.lacking, api.Skipped{Path: f.Path, Reason: "this version was recalled"})
	case f.Mode == gitstore.Executable:
		a.files[at] = f.Version
	default: // old versions of Git wrote other modes, which fsck refuses
		a.files[at] = gitstore.Version{Mode: gitstore.Regular, ID: f.ID}
	}
}

// take keeps one file from being written over another where case or Unicode form does not count.
func (a *arrangement) take(source, at string) (problem string) {
	folded := layout.Fold(at)
	holder, taken := a.owners[folded]
	if taken && holder == (owner{source, true}) {
		return ""
	}
	for folder := range layout.FoldersAbove(folded) {
		if above := a.owners[folder]; above.isFile {
			holder, taken = above, true
		}
	}
	if taken {
		return fmt.Sprintf("%q is taken by %q", at, holder.source)
	}
	a.owners[folded] = owner{source, true}
	for folder := range layout.FoldersAbove(folded) {
		if _, known := a.owners[folder]; !known {
			a.owners[folder] = owner{source: source}
		}
	}
	return ""
}

func (a *arrangement) refuse(source, reason string) {
	a.refused = append(a.refused, api.Skipped{Path: source, Reason: reason})
}

func inOrder(skipped []api.Skipped) []api.Skipped {
	slices.SortFunc(skipped, func(a, b api.Skipped) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Reason, b.Reason))
	})
	return slices.Compact(skipped)
}
