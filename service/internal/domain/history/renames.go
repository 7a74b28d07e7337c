package history

import (
	"cmp"
	"slices"

	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/merge"
)

// Renames pairs added files with deleted ones.
type Renames struct {
	// Sources has the deletion that each added path came from.
	Sources map[string]gitstore.Change
	// Added and Deleted are what ExactRenames left over.
	Added, Deleted []gitstore.Change
}

// ExactRenames finds the files that moved unchanged. It reads none.
func ExactRenames(changes []gitstore.Change) Renames {
	r, gone := Renames{Sources: map[string]gitstore.Change{}}, map[gitstore.ID][]gitstore.Change{}
	for _, c := range changes {
		if c.Before.IsFile() && !c.After.Exists() {
			gone[c.Before.ID] = append(gone[c.Before.ID], c)
		}
	}
	for _, c := range changes {
		switch same := gone[c.After.ID]; {
		case c.Before.Exists() || !c.After.IsFile():
		case len(same) > 0:
			r.Sources[c.Path], gone[c.After.ID] = same[0], same[1:]
		default:
			r.Added = append(r.Added, c)
		}
	}
	for _, rest := range gone {
		r.Deleted = append(r.Deleted, rest...)
	}
	slices.SortFunc(r.Deleted, func(a, b gitstore.Change) int { return cmp.Compare(a.Path, b.Path) })
	return r
}

// Pairs is how many comparisons AddSimilar makes.
func (r Renames) Pairs() int { return len(r.Added) * len(r.Deleted) }

// AddSimilar also pairs files that share half their content, the most alike first.
func (r Renames) AddSimilar(tx *gitstore.Tx) error {
	type pair struct{ added, deleted, percent int }
	var pairs []pair
	for i, added := range r.Added {
		for j, deleted := range r.Deleted {
			if percent, err := Similarity(tx, deleted.Before, added.After); err != nil {
				return err
			} else if percent >= 50 {
				pairs = append(pairs, pair{i, j, percent})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return b.percent - a.percent })
	taken := make([]bool, len(r.Deleted))
	for _, p := range pairs {
		if _, paired := r.Sources[r.Added[p.added].Path]; !paired && !taken[p.deleted] {
			r.Sources[r.Added[p.added].Path], taken[p.deleted] = r.Deleted[p.deleted], true
		}
	}
	return nil
}

// Similarity is the percentage of two versions that is the same, or 0 if one is too large to tell.
func Similarity(tx *gitstore.Tx, a, b gitstore.Version) (percent int, err error) {
	if oversized, err := Oversized(tx, a, b); err != nil || oversized {
		return 0, err
	}
	err = Examine(tx, merge.Memory, []gitstore.Version{a, b}, func(contents [][]byte) error {
		percent = merge.Similarity(contents[0], contents[1])
		return nil
	})
	return percent, err
}
