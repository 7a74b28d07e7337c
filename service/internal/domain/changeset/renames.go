package changeset

import (
	"cmp"
	"slices"
	"strings"

	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/git/gitstore"
)

// Past maxMoved added or deleted files, no rename is looked for. Past maxPairs comparisons
// or maxCompared bytes, only an unchanged file counts as renamed.
const maxMoved, maxPairs, maxCompared = 10_000, 2500, 32 << 20

// Renames are those into and out of one path: a file, a folder with its final slash, or "" for everything.
// Both sides of each are ones that the caller may read.
type Renames struct {
	path    string
	sources map[string]gitstore.Change
	targets map[string]string
	// Incomplete is set if there was too much to compare, so that a rename may pass for a deletion and an addition.
	Incomplete bool
}

// Covers reports whether a file is within the path, or was renamed into it or out of it.
func (r Renames) Covers(name string) bool {
	other := cmp.Or(r.targets[name], r.sources[name].Path, name)
	return within(name, r.path) || within(other, r.path)
}

// Renames looks for the renames of a path.
func (s *Set) Renames(path string) (Renames, error) {
	r := Renames{path: path, targets: map[string]string{}}
	added, deleted, err := s.moved()
	if err != nil || len(added) == 0 || len(deleted) == 0 {
		return r, err
	}
	if r.Incomplete = max(len(added), len(deleted)) > maxMoved; r.Incomplete {
		return r, nil
	}
	found := history.ExactRenames(slices.Concat(added, deleted))
	// Only pairs with a side within the path matter.
	inside := func(c gitstore.Change) bool { return within(c.Path, path) }
	outside := func(c gitstore.Change) bool { return !inside(c) }
	if !slices.ContainsFunc(found.Deleted, inside) {
		found.Added = slices.DeleteFunc(found.Added, outside)
	} else if !slices.ContainsFunc(found.Added, inside) {
		found.Deleted = slices.DeleteFunc(found.Deleted, outside)
	}
	affordable, err := s.affordable(found)
	if r.sources, r.Incomplete = found.Sources, !affordable; affordable {
		err = found.AddSimilar(s.tx)
	}
	for name, source := range r.sources {
		r.targets[source.Path] = name
	}
	return r, err
}

// moved returns the added and the deleted files, each up to one past maxMoved.
func (s *Set) moved() (added, deleted []gitstore.Change, err error) {
	if s.before.tree.IsZero() {
		return nil, nil, nil
	}
	var bytes int64
	err = s.each(func(c gitstore.Change) error {
		list, at, v := &added, s.after, c.After
		if !c.After.Exists() {
			list, at, v = &deleted, s.before, c.Before
		}
		if c.Before.Exists() && c.After.Exists() || len(*list) > maxMoved {
			return nil
		}
		_, ok, err := s.admit(at, c.Path, v)
		if ok {
			*list, bytes = append(*list, c), bytes+int64(500+len(c.Path)) // with its copies in the maps
		}
		return err
	})
	return added, deleted, cmp.Or(err, s.tx.Hold(bytes))
}

func (s *Set) affordable(r history.Renames) (bool, error) {
	if r.Pairs() > maxPairs {
		return false, nil
	}
	var compared int64
	for _, added := range r.Added {
		for _, deleted := range r.Deleted {
			size, err := history.Size(s.tx, added.After, deleted.Before)
			if compared += size; err != nil || compared > maxCompared {
				return false, err
			}
		}
	}
	return true, nil
}

// BeginsOrEnds reports whether the revision brought a file or folder into being, or took it away.
func (s *Set) BeginsOrEnds(path string) (bool, error) {
	was, errBefore := s.has(s.before, path)
	is, errAfter := s.has(s.after, path)
	return was != is, cmp.Or(errBefore, errAfter)
}

// Moved gives both names of r's own path if the revision renamed it, and else none. A folder was
// renamed if it is gone, and most of its files went alike to one that is new.
func (s *Set) Moved(r Renames) (from, to string, err error) {
	votes := map[[2]string]int{}
	for old, name := range r.targets {
		if rest, ok := strings.CutPrefix(name, r.path); ok && within(name, r.path) && strings.HasSuffix("/"+old, "/"+rest) || name == r.path {
			votes[[2]string{strings.TrimSuffix(old, rest), r.path}]++
		} else if rest, ok := strings.CutPrefix(old, r.path); ok && within(old, r.path) && strings.HasSuffix("/"+name, "/"+rest) || old == r.path {
			votes[[2]string{r.path, strings.TrimSuffix(name, rest)}]++
		}
	}
	most := 0
	for names, n := range votes {
		if cmp.Or(n-most, cmp.Compare(from+to, names[0]+names[1])) > 0 {
			from, to, most = names[0], names[1], n
		}
	}
	if from == "" || to == "" {
		return "", "", nil
	}
	stays, errAfter := s.has(s.after, from)
	existed, errBefore := s.has(s.before, to)
	files := 0
	err = s.each(func(c gitstore.Change) error {
		if within(c.Path, from) {
			files++
		}
		return nil
	})
	if err = cmp.Or(err, errBefore, errAfter); err != nil || stays || existed || 2*most < files {
		return "", "", err
	}
	return from, to, nil
}
