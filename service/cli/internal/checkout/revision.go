package checkout

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"anteroom/service/api"
)

// LostRevisionError refuses a sync that would leave a revision which the service
// does not know. Whether that one was newer cannot be told, so it is taken to be.
type LostRevisionError struct {
	Revision string
	// Differences say what the sync would have done, a file a line.
	Differences []string
}

func (e *LostRevisionError) Error() string {
	return fmt.Sprintf("this folder is at revision %.12s, which the service does not know: it may have been restored from an older backup, "+
		"had its history rewritten, or be behind its remote; or the lock was edited", e.Revision)
}

// UntrueLockError refuses a frozen sync whose lock is not what its revision holds.
type UntrueLockError struct {
	Revision string
	// Differences name the files that differ, one a line.
	Differences []string
}

func (e *UntrueLockError) Error() string {
	return fmt.Sprintf("%s does not say what its revision %.12s holds", LockName, e.Revision)
}

// nextLock works out the lock that the folder is to have. It is always one that
// the service has confirmed.
func (r *run) nextLock(ctx context.Context, s *state) (Outcome, error) {
	old := s.lock
	choices, err := r.Choose(old)
	if err != nil {
		return Outcome{}, err
	}
	if r.Frozen {
		return r.confirm(ctx, old)
	}
	out, err := r.lockAt(ctx, "", choices)
	if err != nil {
		return out, err
	}
	// What is accepted for other projects must not dirty this checkout.
	keep := old != nil && old.Equal(out.lock)
	if keep && old.Revision != out.Revision {
		if keep, err = r.source.Knows(ctx, old.Revision); keep && s.confirmed != old.digest() {
			var then Outcome
			then, err = r.lockAt(ctx, old.Revision, choices)
			keep = err == nil && old.Equal(then.lock)
		}
	}
	if out.LockChanged = !keep; keep {
		out.lock = old
	}
	return out, err
}

func (r *run) lockAt(ctx context.Context, revision string, choices Choices) (Outcome, error) {
	outline, err := r.outline(ctx, revision, choices.Projects)
	if err != nil {
		return Outcome{}, err
	}
	plan, err := r.assemble(ctx, outline)
	if err != nil {
		return Outcome{}, err
	}
	lock, skipped, err := NewLock(r.source.Tenant, r.source.Repository, choices, plan)
	if err != nil {
		return Outcome{}, err
	}
	out := Outcome{Snapshot: plan.Snapshot, Skipped: skipped, plan: digestOf(outline)}
	out.setLock(lock)
	return out, nil
}

// confirm fails unless a sync at the lock's revision would have written that lock.
func (r *run) confirm(ctx context.Context, lock *Lock) (Outcome, error) {
	out := Outcome{Snapshot: api.Snapshot{Revision: lock.Revision}}
	out.setLock(lock)
	if known, err := r.source.Knows(ctx, lock.Revision); err != nil {
		return out, err
	} else if !known {
		return out, &LostRevisionError{Revision: lock.Revision}
	}
	then, err := r.lockAt(ctx, lock.Revision, lock.Choices)
	if out.plan = then.plan; err != nil || lock.Equal(then.lock) {
		return out, err
	}
	return out, &UntrueLockError{lock.Revision, differences(lock, then.lock, "only in the lock", "differs", "not in the lock")}
}

// refuseToGoBack fails if the sync would undo any part of a revision that the service
// does not know: the lock's or, if Git has since changed the lock, a file's own.
func (r *run) refuseToGoBack(ctx context.Context, s *state, out Outcome) error {
	const removed, replaced, added = "would be removed", "would be replaced", "would be added"
	old := s.lock
	if old != nil && out.LockChanged && old.Revision != out.Revision {
		if known, err := r.source.Knows(ctx, old.Revision); err != nil {
			return err
		} else if !known {
			if lines := differences(old, out.lock, removed, replaced, added); lines != nil {
				return &LostRevisionError{old.Revision, lines}
			}
		}
	}
	atStake := map[string][]Step{}
	for _, step := range out.Steps {
		o := s.origins[step.Target]
		if (step.Action == Removed || step.Action == Updated) && o.Revision != "" && o.Revision != out.Revision {
			atStake[o.Revision] = append(atStake[o.Revision], step)
		}
	}
	for _, revision := range slices.Sorted(maps.Keys(atStake)) {
		if known, err := r.source.Knows(ctx, revision); err != nil {
			return err
		} else if known {
			continue
		}
		kept, err := r.stillHas(ctx, old)
		if err != nil {
			return err
		}
		lost := &LostRevisionError{Revision: revision}
		for _, step := range atStake[revision] {
			if !kept[s.origins[step.Target].InstallFile] {
				lost.Differences = append(lost.Differences, step.Target+": "+map[Action]string{Removed: removed, Updated: replaced}[step.Action])
			}
		}
		if slices.Sort(lost.Differences); lost.Differences != nil {
			return lost
		}
	}
	return nil
}

// stillHas returns the files that the service has at a lock's revision, whatever the lock says they are.
func (r *run) stillHas(ctx context.Context, lock *Lock) (map[api.InstallFile]bool, error) {
	if lock == nil {
		return nil, nil
	}
	if known, err := r.source.Knows(ctx, lock.Revision); !known {
		return nil, err
	}
	then, err := r.lockAt(ctx, lock.Revision, lock.Choices)
	if err != nil {
		return nil, err
	}
	files := map[api.InstallFile]bool{}
	for _, file := range then.lock.Files {
		files[file] = true
	}
	return files, nil
}

// differences has a line for each target that is only in a, not the same in both, or only in b.
func differences(a, b *Lock, onlyA, both, onlyB string) (lines []string) {
	rest := map[string]api.InstallFile{}
	for _, file := range a.Files {
		rest[file.Target] = file
	}
	for _, file := range b.Files {
		if other, ok := rest[file.Target]; !ok {
			lines = append(lines, file.Target+": "+onlyB)
		} else if other != file {
			lines = append(lines, file.Target+": "+both)
		}
		delete(rest, file.Target)
	}
	for target := range rest {
		lines = append(lines, target+": "+onlyA)
	}
	slices.Sort(lines)
	return lines
}

// digest identifies all that a lock says.
func (l *Lock) digest() string {
	content, _ := json.Marshal(l, compact) // strings and booleans
	return hashOf(content)
}
