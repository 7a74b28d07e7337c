package proposal

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// A twin is a new name, and a neighbour that some checkout would take for it.
type twin struct {
	// path is the new file, and name that or one of its folders.
	path, name, other string
}

// noTwins remembers that some changes to a tree bring none. Every step of a review asks again.
type noTwins struct {
	root    gitstore.ID
	changes [sha256.Size]byte
}

// checkNames refuses a new name that some checkout would take for one of its
// neighbours. It reads only the folders that gain a name.
func (v View) checkNames(tx *gitstore.Tx, changes []gitstore.Change) error {
	if !slices.ContainsFunc(changes, func(c gitstore.Change) bool { return !c.Before.Exists() }) {
		return nil
	}
	key, digest := noTwins{root: v.accepted.Tree}, sha256.New()
	for _, c := range changes {
		fmt.Fprintln(digest, len(c.Path), c.Path, c.Before.Mode, c.After.Mode)
	}
	digest.Sum(key.changes[:0])
	if _, known := tx.Job().Cached(key); known {
		return nil
	}
	none := true
	err := tx.Step(int64(len(changes))*layout.MaxPathDepth*600, func() error {
		return eachTwin(tx, key.root, changes, func(t twin) error {
			none = false
			if err := v.collision(t.name, t.other, changes); err != nil {
				return err.At(t.path)
			}
			return nil
		})
	})
	if err == nil && none {
		tx.Job().Cache(key, true, 0)
	}
	return err
}

func eachTwin(tx *gitstore.Tx, root gitstore.ID, changes []gitstore.Change, visit func(twin) error) error {
	result, err := Apply(tx, root, changes)
	if err != nil {
		return err
	}
	var fresh []twin
	alike := map[string]map[string][]string{} // by folder and folded new name, the names that the result has
	for _, c := range changes {
		if c.Before.Exists() {
			continue
		}
		for end := range len(c.Path) + 1 {
			if end < len(c.Path) && c.Path[end] != '/' {
				continue
			}
			if old, err := tx.Lookup(root, c.Path[:end]); err != nil {
				return err
			} else if old.Exists() {
				continue
			}
			folder, name := path.Split(c.Path[:end])
			if alike[folder] == nil {
				alike[folder] = map[string][]string{}
			}
			fresh, alike[folder][layout.Fold(name)] = append(fresh, twin{path: c.Path, name: c.Path[:end]}), nil
		}
	}
	for folder, names := range alike {
		if err := gatherAlike(tx, result, folder, names); err != nil {
			return err
		}
	}
	for _, t := range fresh {
		folder, name := path.Split(t.name)
		for _, other := range alike[folder][layout.Fold(name)] {
			if t.other = folder + other; other == name {
				continue
			}
			if err := visit(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// gatherAlike adds each name in a folder to the list of its folded form, if there is one.
func gatherAlike(tx *gitstore.Tx, root gitstore.ID, folder string, names map[string][]string) error {
	at, err := tx.Lookup(root, strings.TrimSuffix(folder, "/"))
	if err != nil {
		return err
	}
	tree, err := tx.Tree(at.ID)
	for _, e := range tree {
		key := layout.Fold(e.Name)
		if list, wanted := names[key]; wanted {
			names[key] = append(list, e.Name)
		}
	}
	return err
}

// collision never names a neighbour that the caller may not know of. An agent is
// not even refused for one: the people who review its proposal are.
func (v View) collision(name, twin string, changes []gitstore.Change) *projection.Error {
	const why = "only by case or Unicode form, so some checkouts would hold only one."
	known := slices.Concat(v.known, slices.DeleteFunc(Paths(changes), func(path string) bool { return !v.Lists(path) }))
	switch {
	case known.Contains(twin) || known.Enters(twin+"/"):
		return projection.Fail(projection.UnsafePath, "%q and %q differ "+why, name, twin)
	case v.handle.SeesAllProjects():
		return projection.Fail(projection.UnsafePath, "%q differs from a name outside every project "+why, name)
	}
	return nil
}
