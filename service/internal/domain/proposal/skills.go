package proposal

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/findings"
)

// A checkout has one folder for each name of a skill, so of two namesakes it gets only one.
// Here a skill goes by the path of its SKILL.md.

func isSkillFile(name string) bool { return strings.HasSuffix(name, "/"+layout.SkillFile) }

// AddsSkill reports a change whose findings depend on which other skills are accepted.
func AddsSkill(c gitstore.Change) bool {
	return isSkillFile(c.Path) && c.After.IsFile() && !c.Before.IsFile()
}

// newSkills returns the skills that changes add to a tree, and those that they uncover by
// deleting the one around them. It reads only that one's folder.
func newSkills(tx *gitstore.Tx, root gitstore.ID, changes []gitstore.Change) (fresh []string, err error) {
	var emptied pathset.Set
	for _, c := range changes {
		if AddsSkill(c) {
			fresh = append(fresh, c.Path)
		} else if isSkillFile(c.Path) && c.Before.IsFile() && !c.After.IsFile() {
			emptied = append(emptied, path.Dir(c.Path)+"/")
		}
	}
	if emptied == nil {
		return fresh, nil
	}
	inner, err := skillsIn(tx, root, emptied)
	return slices.Concat(fresh, skillsAfter(inner, changes)), err
}

type skillList struct {
	root   gitstore.ID
	within string
}

// skillsIn lists the skills in part of a tree, in order. Callers share the result.
func skillsIn(tx *gitstore.Tx, root gitstore.ID, within pathset.Set) (skills []string, err error) {
	key := skillList{root, strings.Join(within, "\x00")}
	if known, ok := tx.Job().Cached(key); ok {
		return known.([]string), nil
	}
	bytes := int64(len(key.within))
	err = tx.Walk(root, "", within.Enters, func(name string, v gitstore.Version) error {
		if !isSkillFile(name) || !v.IsFile() || !within.Contains(name) {
			return tx.Job().Err()
		}
		skills, bytes = append(skills, name), bytes+int64(len(name)+32)
		return tx.Job().Keep(int64(len(name) + 32))
	})
	if err == nil {
		slices.Sort(skills)
		tx.Job().Cache(key, skills, bytes)
	}
	return skills, err
}

// allSkills is skillsIn for wherever l, or a layout that a proposal makes of it, can serve one.
func allSkills(tx *gitstore.Tx, l *layout.Layout, root gitstore.ID) ([]string, error) {
	if l.IsShared {
		return skillsIn(tx, root, pathset.Set{""})
	}
	return skillsIn(tx, root, l.All())
}

func skillsAfter(before []string, changes []gitstore.Change) []string {
	changed := versions(changes)
	after := slices.DeleteFunc(slices.Clone(before), func(name string) bool { v, ok := changed[name]; return ok && !v.IsFile() })
	for _, c := range changes {
		if AddsSkill(c) {
			after = append(after, c.Path)
		}
	}
	slices.Sort(after)
	return slices.Compact(after)
}

// sharingNames returns the skills that may have the name of another, if one of the two is wanted.
func sharingNames(l *layout.Layout, all []string, wanted func(string) bool) (some []string) {
	byName := map[string][]string{}
	for _, skill := range all {
		for _, name := range l.SkillNames(skill) {
			byName[name] = append(byName[name], skill)
		}
	}
	for _, group := range byName {
		if len(group) > 1 && slices.ContainsFunc(group, wanted) {
			some = append(some, group...)
		}
	}
	slices.Sort(some)
	return slices.Compact(some)
}

func skillsMemory(all []string) (bytes int64) {
	for _, skill := range all {
		bytes += int64(1000 + 8*len(skill))
	}
	return bytes
}

// checkSkills refuses a landing that newly gives one project two skills for one folder. An
// agent is refused only for what it can see: the people who review its proposal are for the rest.
func (v View) checkSkills(tx *gitstore.Tx, after *layout.Layout, landing []gitstore.Change) error {
	before := v.accepted.Layout
	fresh, err := newSkills(tx, v.accepted.Tree, landing)
	regroups := after.Regroups(before, Paths(landing))
	if err != nil || len(fresh) == 0 && !regroups {
		return err
	}
	had, err := allSkills(tx, before, v.accepted.Tree)
	if err != nil {
		return err
	}
	slices.Sort(fresh)
	isFresh := func(skill string) bool { _, found := slices.BinarySearch(fresh, skill); return found }
	all := skillsAfter(had, landing)
	return tx.Step(skillsMemory(all), func() error {
		if !v.handle.SeesAllProjects() {
			all = slices.DeleteFunc(all, func(skill string) bool { return !v.known.Contains(skill) })
		}
		some := sharingNames(after, all, func(skill string) bool { return regroups || isFresh(skill) })
		var faults projection.Faults
		for _, p := range after.Projects() {
			if len(some) == 0 || !v.handle.SeesProject(p.ID) {
				continue
			}
			for _, pair := range newPairs(after.SkillsAt(p.ID, some, all), before.SkillsAt(p.ID, some, had)) {
				faults.Refuse(v.errNamesakes(p.ID, pair, isFresh))
			}
			if err := tx.Job().Err(); err != nil {
				return err
			}
		}
		return faults.Err()
	})
}

// namesakes are a skill and another that has, or would also get, its folder in a checkout.
type namesakes struct{ skill, other, folder string }

// newPairs leaves out skills that shared a folder before, so that they hold up nothing else.
func newPairs(now, before map[string][]string) (pairs []namesakes) {
	was := map[string][]string{}
	for folder, skills := range before {
		for _, skill := range skills {
			was[skill] = append(was[skill], folder)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(now)) {
		skills := now[folder]
		holder := skills[max(0, slices.IndexFunc(skills, func(skill string) bool { return slices.Contains(was[skill], folder) }))]
		for _, skill := range skills {
			if skill != holder && !slices.ContainsFunc(was[skill], func(old string) bool { return slices.Contains(was[holder], old) }) {
				pairs = append(pairs, namesakes{skill, holder, folder})
			}
		}
	}
	return pairs
}

// errNamesakes does not name a skill that a manifest would only begin to serve.
func (v View) errNamesakes(project string, pair namesakes, isFresh func(string) bool) *projection.Error {
	known := func(skill string) bool { return isFresh(skill) || v.known.Contains(skill) }
	name := func(skill string) string {
		if known(skill) {
			return fmt.Sprintf("%q", path.Dir(skill))
		}
		return "one that is not served yet"
	}
	err := projection.Fail(projection.UnsafePath, "The project %s would install two skills under one name, and a checkout can hold only one: %s and %s. Rename one, or keep them in separate projects.",
		project, name(pair.skill), name(pair.other))
	if at := slices.IndexFunc([]string{pair.skill, pair.other}, known); at >= 0 {
		err.Path = []string{pair.skill, pair.other}[at]
	}
	return err
}

// namesakeFindings warns, by path, of each new skill that takes the name of one in another project.
func (c *checker) namesakeFindings() (map[string]stored.Finding, error) {
	if !slices.ContainsFunc(c.changes, AddsSkill) {
		return nil, nil
	}
	had, err := allSkills(c.tx, c.oldLayout, c.root)
	if err != nil {
		return nil, err
	}
	isNew := func(skill string) bool {
		at, found := slices.BinarySearchFunc(c.changes, gitstore.Change{Path: skill}, byPath)
		return found && AddsSkill(c.changes[at])
	}
	all, found := skillsAfter(had, c.changes), map[string]stored.Finding{}
	return found, c.tx.Step(skillsMemory(all), func() error {
		some := slices.DeleteFunc(sharingNames(c.layout, all, isNew), func(skill string) bool { return !c.everyone.Contains(skill) })
		takers := map[string]map[string]string{} // by folder of a checkout and skill, a project that installs it there
		for _, p := range c.layout.Projects() {
			if len(some) == 0 {
				break
			}
			for folder, skills := range c.layout.SkillsAt(p.ID, some, all) {
				if takers[folder] == nil {
					takers[folder] = map[string]string{}
				}
				for _, skill := range skills {
					takers[folder][skill] = p.ID
				}
			}
		}
		for _, folder := range slices.Sorted(maps.Keys(takers)) {
			projects := takers[folder]
			skills := slices.Sorted(maps.Keys(projects))
			for _, skill := range slices.DeleteFunc(slices.Clone(skills), func(skill string) bool { return !isNew(skill) }) {
				if at := slices.IndexFunc(skills, func(other string) bool { return projects[other] != projects[skill] }); at >= 0 {
					found[skill] = stored.Finding{Code: "skill_name_taken", Severity: findings.Warning, Message: fmt.Sprintf(
						"The project %s has a skill of this name, %.200q. A checkout of both projects gets only one of the two.", projects[skills[at]], path.Dir(skills[at]))}
				}
			}
		}
		return nil
	})
}
