package checkout

import (
	"context"
	"fmt"
	"path"
	"slices"
)

// Drift returns how the files differ from the folder's lock, which must exist. It needs no
// service, and so cannot tell whether the lock is true, and names no revision. It looks at
// the sources that are meant.
func (f *Folder) Drift(ctx context.Context, meant func(*Source) bool) (out Outcome, err error) {
	v := f.survey()
	s, err := v.readState()
	switch {
	case err != nil:
		return out, err
	case s.lock == nil:
		return out, fmt.Errorf("there is no %s", LockName)
	case s.lock.Unmerged() != nil:
		return out, ErrUnmerged
	}
	if err := s.lock.checkShared(); err != nil {
		return out, err
	}
	lock, stay, unknown := &Lock{}, map[string]bool{}, map[string][]Step{}
	for _, source := range s.lock.Sources {
		if stay[source.Name()] = !meant(source); stay[source.Name()] {
			continue
		}
		source, skills, err := v.recognize(ctx, s, source, nil, true)
		if err == nil {
			err = s.reconcile(ctx, v, prior{Source: source})
		}
		if err != nil {
			return out, err
		}
		for _, skill := range skills {
			unknown[skill] = []Step{}
		}
		lock.Sources = append(lock.Sources, source)
		result := resultOf(source)
		result.Synced, result.Files, result.Skipped = true, len(source.Files), s.lock.losses(source, &Source{})
		out.Sources = append(out.Sources, result)
	}
	steps, err := v.plan(ctx, s, lock, stay)
	for _, step := range steps {
		if skill := skillOf(step.Target); unknown[skill] != nil {
			unknown[skill] = append(unknown[skill], step)
		} else if step.Action != Kept {
			out.Steps = append(out.Steps, step)
		}
	}
	for skill, removals := range unknown {
		if place := v.leadsTo(skill) + "/"; place != skill && unknown[place] != nil {
			continue // it is told once, where the files are
		}
		out.Steps = append(out.Steps, v.driftOf(skill, removals))
	}
	out.excuseLostBits()
	out.Steps = changedSteps(out.Steps)
	return out, err
}

// driftOf is the step for a skill whose digest no known files have. removals would take away what was synced there.
func (v *survey) driftOf(skill string, removals []Step) Step {
	switch info, err := v.lstat(path.Clean(skill)); {
	case err != nil:
		return Step{Target: skill, Action: Blocked, Reason: err.Error()}
	case info == nil:
		return Step{Target: skill, Action: Added}
	case len(removals) > 0 && !slices.ContainsFunc(removals, func(step Step) bool { return step.Action != Removed }):
		return Step{Target: skill, Action: Updated}
	}
	return Step{Target: skill, Action: Edited, Reason: "a file in it is changed, missing or added, so it does not have the lock's digest"}
}
