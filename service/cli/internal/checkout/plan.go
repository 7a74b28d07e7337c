package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
)

// Action is what a sync did, or would do, about one file.
type Action string

// The actions. The last three leave the file alone.
const (
	Added   Action = "added"
	Updated Action = "updated"
	Removed Action = "removed"
	// Edited is a local edit of a file that has not changed in the service.
	Edited Action = "edited"
	// Blocked is an accepted change that could not be made.
	Blocked Action = "blocked"
	// Kept is a file of a source that was removed, which is the user's own from now on.
	Kept Action = "kept"

	unchanged Action = ""
)

const keptReason = "its source is removed, but it is not as sync left it, so it stays as your own"

// Step is one file that was not already as it should be.
type Step struct {
	Target string `json:"target"`
	Action Action `json:"action"`
	Reason string `json:"reason,omitempty"`
	// Link is the symlink that blocks it, if one does.
	Link string `json:"link,omitempty"`

	// want has no blob if the file is to go.
	want  api.InstallFile
	found version
	// from is where want comes from.
	from *feed
	// onlyBit is set if all that it does is give back an executable bit that Git has lost.
	onlyBit bool
}

// plan has a step for every file, those that are to go first. It leaves alone the
// sources that stay, by name, of which the lock has no Files.
func (v *survey) plan(ctx context.Context, s *state, lock *Lock, stay map[string]bool) ([]Step, error) {
	files := lock.files()
	wanted := make(map[string]bool, len(files))
	for _, file := range files {
		wanted[file.Target] = true
	}
	var unwanted []string
	for target, o := range s.origins {
		if !wanted[target] && !stay[o.Source] {
			unwanted = append(unwanted, target)
		}
	}
	slices.Sort(unwanted)
	if err := v.look(ctx, slices.Concat(unwanted, targetsOf(files))); err != nil {
		return nil, err
	}
	steps, going := make([]Step, 0, len(unwanted)+len(files)), map[string]string{}
	for _, target := range unwanted {
		step := v.decide(s, api.InstallFile{Target: target})
		switch source := lock.Source(s.origins[target].Source); {
		case step.Action == Removed:
			going[layout.Fold(target)] = target
		case step.Action == Blocked && source == nil:
			step.Action, step.Reason = Kept, keptReason
		case step.Action == Blocked && below(target, source.Skip):
			step.Action, step.Reason = unchanged, "" // the user has taken it over
		}
		steps = append(steps, step)
	}
	for _, file := range files {
		step := v.decide(s, file)
		if len(going) > 0 && step.Action != Added && v.freed(file.Target, going) {
			step = Step{Target: file.Target, Action: Added, want: file}
		}
		steps = append(steps, step)
	}
	if v.root.home {
		v.spareOwnSkills(s, steps)
	}
	v.seeThroughLinks(s, steps)
	return steps, nil
}

// freed reports whether all that stands at a target, or in the way to it, is about to
// be removed. going has those files by folded name.
func (v *survey) freed(target string, going map[string]string) bool {
	goes := func(name string) bool {
		other, ok := going[layout.Fold(name)]
		if !ok || other == name {
			return ok
		}
		// Names that differ only by case are one file on some systems.
		a, _ := v.lstat(name)
		b, _ := v.lstat(other)
		return a != nil && b != nil && os.SameFile(a, b)
	}
	_, err := v.found(target)
	obstacle, blocked := errors.AsType[*blockedPathError](err)
	switch {
	case !blocked:
		return goes(target)
	case obstacle.name != target:
		return goes(obstacle.name)
	}
	if info, _ := v.lstat(target); info == nil || !info.IsDir() {
		return false
	}
	files := 0
	return fs.WalkDir(v.root.FS(), target, func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		} else if files++; !goes(name) {
			return fs.ErrExist
		}
		return nil
	}) == nil && files > 0
}

// decide picks the action for one file. It never replaces or removes a local edit.
func (v *survey) decide(s *state, want api.InstallFile) Step {
	found, err := v.found(want.Target)
	old, known := s.origins[want.Target]
	step := Step{Target: want.Target, Action: Blocked, want: want, found: found}
	switch unedited := known && found.is(versionOf(old.InstallFile)); {
	case err != nil:
		step.Reason = err.Error()
	case found.isExactly(versionOf(want)):
		step.Action = unchanged
	case found.is(versionOf(want)) && (!unedited || versionOf(old.InstallFile) == versionOf(want)):
		// Its line ends are Git's doing, and not a change that was accepted.
		step.Action = unchanged
	case found.blob == "":
		step.Action = Added
	case unedited && want.Blob == "":
		step.Action = Removed
	case old.LostBit && found.has(old.Blob) && want.Blob == "":
		step.Action = Removed
	case old.LostBit && found.has(old.Blob):
		step.Action, step.onlyBit = Updated, versionOf(old.InstallFile) == versionOf(want)
	case unedited:
		step.Action = Updated
	case !known:
		step.Reason = "a file that sync did not write is in the way"
	case versionOf(old.InstallFile) == versionOf(want):
		step.Action = Edited
	case want.Blob == "":
		step.Reason = "it was edited here, and is no longer among the accepted files"
	default:
		step.Reason = "it was edited here, and the accepted file has changed too"
	}
	return step
}

func changedSteps(steps []Step) []Step {
	changed := []Step{}
	for _, step := range steps {
		if step.Action != unchanged {
			changed = append(changed, step)
		}
	}
	slices.SortFunc(changed, func(a, b Step) int { return strings.Compare(a.Target, b.Target) })
	return changed
}
