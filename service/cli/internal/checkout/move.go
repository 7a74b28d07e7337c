package checkout

import (
	"context"
	"path"
)

// move carries out the steps, whose files are staged. It stops only between skills.
func (r *run) move(ctx context.Context, steps []Step) error {
	var changes []*Step
	skills := map[string][]*Step{}
	for i := range steps {
		if step := &steps[i]; step.writes() || step.Action == Removed {
			changes = append(changes, step)
			skills[skillOf(step.Target)] = append(skills[skillOf(step.Target)], step)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	// From here on, others can write to the staged files.
	moment := r.Folder.clock()
	for _, step := range changes {
		if err := ctx.Err(); err != nil {
			return err
		}
		together := []*Step{step}
		if skill := skillOf(step.Target); skill == "" {
			r.moveFile(step)
		} else if together = skills[skill]; step == together[0] {
			r.moveSkill(skill, together)
		} else {
			continue
		}
		for _, step := range together {
			if step.writes() {
				file := r.known[staged(step.Target)]
				delete(r.known, file.name)
				r.known[step.Target] = sighting{step.Target, file.stamp.before(moment), file.version}
			}
			if step.Action != Blocked {
				r.Changed(step.Target)
			}
		}
	}
	return nil
}

func (s *Step) block(err error) {
	if err != nil {
		s.Action, s.Reason = Blocked, err.Error()
	}
}

func (r *run) moveFile(step *Step) {
	if step.Action == Removed {
		step.block(r.remove(step.Target, step.found))
		return
	}
	if done, err := r.moveFolder(step.Target); done || err != nil {
		step.block(err)
		return
	}
	switch found, err := r.versionAt(step.Target); {
	case err != nil:
		step.block(err)
	case found.isExactly(versionOf(step.want)):
		// It came with a folder whose name differs only by case, or Git has just written it.
	case !found.is(step.found):
		step.block(errChanged)
	default:
		step.block(r.root.Rename(staged(step.Target), step.Target))
	}
}

// moveFolder brings in the outermost missing folder above a target, with all that is
// staged in it. It reports whether the target came with a folder, now or before.
func (r *run) moveFolder(target string) (bool, error) {
	for end := range len(target) {
		if target[end] != '/' {
			continue
		}
		folder := target[:end]
		if r.moved[folder] {
			return true, nil
		}
		switch info, err := r.lstat(folder); {
		case err != nil:
			return false, err
		case info == nil:
			// Should a folder have appeared meanwhile, this fails unless that one is empty.
			err = r.root.Rename(staged(folder), folder)
			r.moved[folder] = err == nil
			return err == nil, err
		}
	}
	return false, nil
}

// remove deletes a file that is still as expected, and the folders that this empties.
func (f *Folder) remove(name string, expected version) error {
	if err := f.expect(name, expected); err != nil {
		return err
	}
	if err := f.root.Remove(name); err != nil {
		return err
	}
	f.removeEmpty(path.Dir(name))
	return nil
}

func (f *Folder) removeEmpty(folder string) {
	for folder != "." && f.root.Remove(folder) == nil {
		folder = path.Dir(folder)
	}
}
