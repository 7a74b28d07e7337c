package install

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// Skill is a folder that some project's checkouts get as a skill.
type Skill struct {
	// Name is what chooses it, and Folder, without a final slash, is in the repository.
	Name, Folder string
	// Targets are its folders in a checkout.
	Projects, Targets []string
}

// Omissions are the accepted files and folders that no checkout gets, in order of path.
type Omissions struct {
	// First has at most MaxOmissions, and More counts the rest.
	First []api.Skipped
	More  int
}

// Below returns those of a file, or of a folder and all that is in it. "" is the top.
func (o Omissions) Below(name string) []api.Skipped {
	return slices.DeleteFunc(slices.Clone(o.First), func(s api.Skipped) bool { return name != "" && !strings.HasPrefix(s.Path+"/", name+"/") })
}

// MaxOmissions is more than anybody mends at once.
const MaxOmissions = 500

// setCost is the memory of a path in a map, beside the string.
const setCost = 64

type (
	skillsKey    key
	omissionsKey struct {
		key
		tree gitstore.ID
	}
)

// Skills lists the skills of the caller's projects, by name and then by folder. Recalled ones are
// among them; those of a project that is too large to sync are not. The result is shared: never change it.
func Skills(h *repository.Handle) (skills []Skill, err error) {
	err = view(h, Selection{}, func(tx *gitstore.Tx, in *inputs) error {
		if known, ok := h.Job.Cached(skillsKey(in.key)); ok {
			skills = known.([]Skill)
			return nil
		}
		byFolder, total := map[string]*Skill{}, int64(0)
		err := in.eachProject(tx, h, func(project string, p *plan) error {
			var bytes int64
			for e := range p.entries() {
				if e.skill == "" || e.path[len(e.skill)+1:] != layout.SkillFile {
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
		h.Job.Cache(skillsKey(in.key), skills, total)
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
		one.projects = []string{project}
		if err := one.narrow(tx, h, in.layout); err != nil {
			return err
		}
		if one.position != 0 {
			one.keyByRevision()
		}
		p, err := one.plan(tx)
		if projection.CodeOf(err) == projection.TooLarge {
			p = &plan{}
			for _, name := range in.layout.Writable(project) {
				p.skipped = append(p.skipped, api.Skipped{Path: cmp.Or(strings.TrimSuffix(name, "/"), "."), Reason: "the project " + project + " has more than one sync covers: split it"})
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

// LeftOut says what no checkout of the caller's projects gets, and why. What is recalled is not
// among it. The result is shared: never change it.
func LeftOut(h *repository.Handle) (o Omissions, err error) {
	if !h.SeesAllProjects() {
		return o, projection.Fail(projection.Forbidden, "Only a person may do this; an agent finds what it lacks in its plan.")
	}
	err = view(h, Selection{}, func(tx *gitstore.Tx, in *inputs) error {
		key := omissionsKey{in.key, in.tree}
		if known, ok := h.Job.Cached(key); ok {
			o = known.(Omissions)
			return nil
		}
		c := coverage{got: map[string]bool{}, reasons: map[string]string{}}
		err := in.eachProject(tx, h, func(_ string, p *plan) error { return h.Job.Keep(c.add(p)) })
		if err == nil {
			err = tx.Step(0, func() error { return c.addUnassigned(tx, in) })
		}
		if err != nil {
			return err
		}
		maps.DeleteFunc(c.reasons, func(name, _ string) bool { return c.got[name] })
		for _, name := range slices.Sorted(maps.Keys(c.reasons))[:min(len(c.reasons), MaxOmissions)] {
			o.First = append(o.First, api.Skipped{Path: name, Reason: c.reasons[name]})
		}
		o.More = len(c.reasons) - len(o.First)
		h.Job.Cache(key, o, int64(len(o.First)*skipCost+len(encode(o.First))))
		return nil
	})
	return o, err
}

// coverage has the files that some checkout gets, with the folders above them, and why some checkout lacks others.
type coverage struct {
	got     map[string]bool
	reasons map[string]string
}

// add returns the memory that it took.
func (c coverage) add(p *plan) (bytes int64) {
	got := func(name string) {
		if !c.got[name] {
			c.got[name], bytes = true, bytes+int64(setCost+len(name))
		}
	}
	lacks := func(name, reason string) {
		if c.reasons[name] == "" {
			c.reasons[name], bytes = reason, bytes+int64(setCost+len(name)+len(reason))
		}
	}
	for e := range p.entries() {
		if e.kind == layout.Document && path.Base(e.path) != layout.Placeholder && layout.MayBeSettings(e.target) {
			lacks(e.path, "it is hidden and could be a tool's settings, so the rules' install must name it") // sync refuses it
			continue
		}
		got(e.path)
		for folder := range layout.FoldersAbove(e.path) {
			got(folder)
		}
	}
	for _, s := range p.skipped {
		lacks(s.Path, s.Reason)
	}
	return bytes
}

// addUnassigned finds what no plan mentions, and names the outermost folder of it.
func (c coverage) addUnassigned(tx *gitstore.Tx, in *inputs) error {
	all, reason := in.layout.All(), "no project has it"
	if in.layout.IsShared {
		reason = "no assignment gives it to a project"
	}
	explained := func(name string) bool { return c.reasons[name] != "" && !c.got[name] }
	enter := func(folder string) bool { return all.Enters(folder) && !explained(strings.TrimSuffix(folder, "/")) }
	return tx.Walk(in.tree, "", enter, func(name string, _ gitstore.Version) error {
		if c.got[name] || c.reasons[name] != "" || !all.Contains(name) || pathset.IsOwn(name) ||
			in.layout.IsManifest(name) || path.Base(name) == layout.Placeholder ||
			!in.layout.IsShared && in.visible.Contains(name) { // a plain project's plan mentions all that it lacks
			return nil
		}
		for folder := range layout.FoldersAbove(name) {
			if !c.got[folder] && all.Contains(folder+"/") && (in.layout.IsShared || !in.visible.Enters(folder+"/")) {
				name = folder
				break
			}
		}
		if c.reasons[name] != "" {
			return nil
		}
		c.reasons[name] = reason
		return tx.Job().Keep(int64(setCost + len(name)))
	})
}
