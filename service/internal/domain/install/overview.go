package install

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// Skill is a folder that some project's checkouts get as a skill.
type Skill struct {
	// Name is what chooses it, and Folder, without a final slash, is in the repository.
	Name, Folder string
	// Targets are its folders in a checkout.
	Projects, Targets []string
}

// setCost is the memory of a path in a map, beside the string.
const setCost = 64

// skillsKey has the revision, as which of two skills wins depends on the history.
type skillsKey struct {
	key
	revision string
}

// Skills lists the skills of the caller's projects, by name and then by folder. Recalled ones are
// among them; those of a project that is too large to sync are not. The result is shared: never change it.
func Skills(h *repository.Handle) (skills []Skill, err error) {
	err = view(h, Selection{}, func(tx *gitstore.Tx, in *inputs) error {
		key := skillsKey{in.key, in.snapshot.Revision}
		if known, ok := h.Job.Cached(key); ok {
			skills = known.([]Skill)
			return nil
		}
		byFolder, total := map[string]*Skill{}, int64(0)
		err := in.eachProject(tx, h, func(project string, p *plan) error {
			var bytes int64
			for e := range p.entries() {
				if !e.isSkillFile() {
					continue
				}
				s := cmp.Or(byFolder[e.skill], &Skill{Name: path.Base(e.skill), Folder: e.skill})
				s.Projects, s.Targets, byFolder[e.skill] = with(s.Projects, project), with(s.Targets, path.Dir(e.target)), s
				bytes += int64(3*setCost + len(e.path) + len(e.target))
			}
			total += bytes
			return h.Job.Keep(bytes)
		})
		if err != nil {
			return err
		}
		for _, s := range byFolder {
			skills = append(skills, *s)
		}
		slices.SortFunc(skills, func(a, b Skill) int {
			return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Folder, b.Folder))
		})
		h.Job.Cache(key, skills, total)
		return nil
	})
	return skills, err
}

// with adds a name to a sorted list that may have it.
func with(sorted []string, name string) []string {
	if at, ok := slices.BinarySearch(sorted, name); !ok {
		return slices.Insert(sorted, at, name)
	}
	return sorted
}

// eachProject visits, in a step, the plan of a checkout of each project alone. in is of the newest revision.
func (in *inputs) eachProject(tx *gitstore.Tx, h *repository.Handle, visit func(project string, p *plan) error) error {
	for _, project := range in.projects {
		one := *in
		one.projects, one.hasRivals = []string{project}, false
		if err := one.narrow(tx, h, in.layout); err != nil {
			return err
		}
		var p *plan
		err := one.withHistory(tx, func(tx *gitstore.Tx, one *inputs) (err error) {
			p, err = one.plan(tx)
			return err
		})
		if projection.CodeOf(err) == projection.TooLarge {
			p = &plan{}
			for _, name := range in.layout.Writable(project) {
				p.skipped = append(p.skipped, api.Skipped{Path: strings.TrimSuffix(name, "/"), Reason: "the project " + project + " has more than one sync covers: split it"})
			}
		} else if err != nil {
			return err
		}
		if err := tx.Step(0, func() error { return visit(project, p) }); err != nil {
			return err
		}
	}
	return nil
}
