package checkout

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
)

// placeOf is what a source must have to itself for an entry: the file or, so that no
// agent finds two of one name, the skill's name with a final slash.
func placeOf(entry string) string {
	if isSkillEntry(entry) {
		return path.Base(entry) + "/"
	}
	return entry
}

func (s *Source) places() []string {
	places := make([]string, 0, len(s.digests))
	for entry := range s.digests {
		places = append(places, placeOf(entry))
	}
	return sortedSet(places)
}

// claims has the name of the source that holds each folded path, and of those below each folder.
type claims struct {
	paths   map[string]string
	folders map[string][]string
}

func newClaims(sources ...*Source) claims {
	c := claims{map[string]string{}, map[string][]string{}}
	for _, s := range sources {
		for _, place := range s.places() {
			c.claim(s.Name(), place)
		}
	}
	return c
}

func pathsOf(place string) []string {
	skill, ok := strings.CutSuffix(layout.Fold(place), "/")
	if !ok {
		return []string{skill}
	}
	paths := foldersOf(skill)
	for i, folder := range paths {
		paths[i] = strings.TrimSuffix(folder, "/")
	}
	return paths
}

// rival returns another source that has a place, or one above or below it, or "".
func (c claims) rival(source, place string) string {
	for _, name := range pathsOf(place) {
		holders := append([]string{c.paths[name]}, c.folders[name]...)
		for folder := range layout.FoldersAbove(name) {
			holders = append(holders, c.paths[folder])
		}
		for _, holder := range holders {
			if holder != "" && holder != source {
				return holder
			}
		}
	}
	return ""
}

// claim gives a source a place, and reports whether that was free.
func (c claims) claim(source, place string) bool {
	if c.rival(source, place) != "" {
		return false
	}
	for _, name := range pathsOf(place) {
		c.paths[name] = source
		for folder := range layout.FoldersAbove(name) {
			if !slices.Contains(c.folders[folder], source) {
				c.folders[folder] = append(c.folders[folder], source)
			}
		}
	}
	return true
}

// share returns the places that each of some sources, in order of name, must leave to another.
// Those that stay as they are come first, then whoever has a place in the old lock, then the
// rest in order. Nothing of this machine counts, so that a teammate's comes to the same.
func share(old *Lock, staying, wanting []*Source) map[string][]string {
	if len(staying)+len(wanting) < 2 {
		return nil
	}
	c, taken, wanted := newClaims(staying...), map[string][]string{}, map[*Source][]string{}
	for _, s := range wanting {
		had := map[string]bool{}
		for _, was := range old.versions(s.Name()) {
			for entry := range was.digests {
				had[layout.Fold(placeOf(entry))] = true
			}
		}
		wanted[s] = slices.DeleteFunc(s.places(), func(place string) bool { return had[layout.Fold(place)] && c.claim(s.Name(), place) })
	}
	for _, s := range wanting {
		for _, place := range wanted[s] {
			if !c.claim(s.Name(), place) {
				taken[s.Name()] = append(taken[s.Name()], place)
			}
		}
	}
	return taken
}

// without is a source that leaves some places, which are in order, to others.
func (s *Source) without(taken []string) *Source {
	if len(taken) == 0 {
		return s
	}
	less := *s
	less.Taken, less.Files, less.digests = nil, nil, maps.Clone(s.digests)
	for entry, files := range byEntry(s.Files) {
		if _, found := slices.BinarySearch(taken, placeOf(entry)); found {
			less.Taken = append(less.Taken, placeOf(entry))
			delete(less.digests, entry)
		} else {
			less.Files = append(less.Files, files...)
		}
	}
	less.Taken = sortedSet(less.Taken)
	return &less
}

// losses says what a source of the lock has left to others, by its path in whole if that is given.
func (l *Lock) losses(s, whole *Source) (skipped []api.Skipped) {
	if len(s.Taken) == 0 {
		return nil
	}
	paths := map[string]string{}
	for entry, files := range byEntry(whole.Files) {
		paths[placeOf(entry)] = files[0].Path
		if isSkillEntry(entry) {
			paths[placeOf(entry)] = strings.TrimSuffix(files[0].Path, files[0].Target[len(entry)-1:])
		}
	}
	c := newClaims(l.Sources...)
	for _, place := range s.Taken {
		name, what := strings.TrimSuffix(place, "/"), "place"
		if isSkillEntry(place) {
			what = "skill's name"
		}
		reason := fmt.Sprintf(`the %s %q was left to another source, and is free now; "anteroom sync" fills it`, what, name)
		if rival := c.rival(s.Name(), place); rival != "" {
			reason = fmt.Sprintf("the %s %q is taken by %s", what, name, rival)
		}
		skipped = append(skipped, api.Skipped{Path: cmp.Or(paths[place], name), Reason: reason})
	}
	return skipped
}

// checkShared refuses a lock in which two sources have one place, as a merge can leave it.
func (l *Lock) checkShared() error {
	if len(l.Sources) < 2 {
		return nil
	}
	c := newClaims()
	var lines []string
	for _, s := range l.Sources {
		for _, place := range s.places() {
			if !c.claim(s.Name(), place) {
				lines = append(lines, fmt.Sprintf("%s: %s has it too, or its folder", strings.TrimSuffix(place, "/"), c.rival(s.Name(), place)))
			}
		}
		if lines != nil {
			return &UntrueLockError{Revision: s.Revision, Differences: lines}
		}
	}
	return nil
}

// keepApart holds back a skill whose folder still has an edit of another source's skill.
func keepApart(s *state, lock *Lock, steps []Step) {
	stays := map[string]string{}
	for _, step := range steps {
		skill, from := skillOf(step.Target), s.origins[step.Target].Source
		if skill == "" || from == "" || step.Action != Blocked && step.Action != Edited && step.Action != Kept {
			continue
		}
		if holder := lock.Holder(skill); holder != nil && holder.Name() != from {
			stays[skill] = from
		}
	}
	for i := range steps {
		if from := stays[skillOf(steps[i].Target)]; from != "" {
			steps[i].Action, steps[i].Reason = Blocked, "the skill of this name from "+from+" was edited here, and two skills never mix"
		}
	}
}
