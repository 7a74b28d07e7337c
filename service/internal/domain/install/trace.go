package install

import (
	"path"
	"slices"
	"strings"

	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// Checkouts leads from a place in one project's checkouts back to the repository.
type Checkouts struct {
	Project string
	layout  *layout.Layout
	// entries are in order of target. Recalled ones are among them.
	entries []entry
}

// Trace visits the checkouts of each of the caller's projects. visit runs in a step.
func Trace(h *repository.Handle, visit func(Checkouts)) error {
	return view(h, Selection{}, func(tx *gitstore.Tx, in *inputs) error {
		return in.eachProject(tx, h, func(project string, p *plan) error {
			c := Checkouts{project, in.layout, p.files}
			if len(p.recalled) > 0 {
				c.entries = slices.SortedFunc(p.entries(), func(a, b entry) int { return strings.Compare(a.target, b.target) })
			}
			visit(c)
			return nil
		})
	})
}

// from has the entries whose targets start with a prefix.
func (c Checkouts) from(prefix string) []entry {
	at := func(target string) int {
		i, _ := slices.BinarySearchFunc(c.entries, target, func(e entry, target string) int { return strings.Compare(e.target, target) })
		return i
	}
	return c.entries[at(prefix):at(prefix+"\xff")]
}

// Installed returns the accepted file that lies at a place, or "".
func (c Checkouts) Installed(target string) string {
	if found := c.from(target); len(found) > 0 && found[0].target == target {
		return found[0].path
	}
	return ""
}

// InSkill returns the path of a new file that would lie at a place inside an installed skill, or "".
func (c Checkouts) InSkill(target string) string {
	for folder := range layout.FoldersAbove(target) {
		if found := c.from(folder + "/" + layout.SkillFile); len(found) > 0 && found[0].isSkillFile() {
			return found[0].skill + target[len(folder):]
		}
	}
	return ""
}

// Mapped returns the paths of new files that the rules, or a Shared repository's layout, would put at a place.
func (c Checkouts) Mapped(target string) (paths []string) {
	if below, ok := strings.CutPrefix(target, "docs/"); ok && c.layout.IsShared {
		return []string{c.layout.DocumentsOf(c.Project) + below}
	}
	for _, p := range c.layout.Projects() {
		if p.ID != c.Project {
			continue
		}
		for source, places := range p.Install {
			for _, place := range places {
				below, ok := strings.CutPrefix(target, place)
				if file := path.Join(source, below); ok && slices.Contains(c.layout.TargetsIn(c.Project, file), target) {
					paths = append(paths, file)
				}
			}
		}
	}
	return paths
}

// Collections returns the folders of the repository that hold the skills in a checkout's folder of skills.
func (c Checkouts) Collections(folder string) (sources []string) {
	for _, e := range c.from(folder + "/") {
		if e.isSkillFile() {
			sources = with(sources, path.Dir(e.skill))
		}
	}
	return sources
}
