package checkout

// A hook runs on whatever records a clone brings, and those can name any file as synced.
// So it takes a file away only if this machine, or the service, vouches for its origin.

import (
	"slices"
	"strings"

	"anteroom/service/api"
)

// doubtForeignState marks every origin as unconfirmed, unless a sound index shows that the state was written here.
func (r *run) doubtForeignState(s *state) error {
	if len(r.earlier.files) > 0 || len(s.origins) == 0 {
		return nil
	}
	for target, o := range s.origins {
		o.Unconfirmed = true
		s.origins[target] = o
	}
	return r.save(s) // before this run leaves an index
}

// confirm keeps those of some targets whose origins are confirmed, or are in the plan of their revision.
func (r *run) confirm(s *state, p recalledPlan, targets []string) []string {
	byPath := map[string][]api.InstallFile{}
	for _, file := range p.Files {
		byPath[file.Path] = append(byPath[file.Path], file)
	}
	for _, file := range p.Recalled {
		byPath[file.Path] = append(byPath[file.Path], file.InstallFile)
	}
	return slices.DeleteFunc(targets, func(target string) bool {
		o := r.came[target]
		if !o.Unconfirmed {
			return false
		}
		o.Unconfirmed = !slices.ContainsFunc(byPath[o.Path], func(file api.InstallFile) bool {
			return file.Blob == o.Blob && (target == file.Target || file.Kind == api.InstallDocument && strings.HasSuffix(target, "/"+file.Target))
		})
		if s.origins[target] == r.came[target] {
			s.origins[target] = o
		}
		return o.Unconfirmed
	})
}

// spareUnconfirmed blocks the steps that would take away a file which may be the person's own.
func spareUnconfirmed(s *state, steps []Step) {
	for i := range steps {
		if step := &steps[i]; (step.Action == Removed || step.Action == Updated) && s.origins[step.Target].Unconfirmed {
			step.Action, step.Reason = Blocked, `the service does not confirm that it was synced, so it is left to "anteroom sync"`
		}
	}
}
