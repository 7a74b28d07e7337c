package proposal

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// A newName is a new file, or a new folder above it.
type newName struct{ file, name string }

// goodNames remembers that some changes to a tree bring no other. Every step of a review asks again.
type goodNames struct {
	root    gitstore.ID
	changes [sha256.Size]byte
}

// checkNames refuses a new name that some checkout could not have, or would take for one
// of its neighbours. It reads only the folders that gain a name.
func (v View) checkNames(tx *gitstore.Tx, changes []gitstore.Change) error {
	if !slices.ContainsFunc(changes, func(c gitstore.Change) bool { return !c.Before.Exists() }) {
		return nil
	}
	key, digest := goodNames{root: v.accepted.Tree}, sha256.New()
	for _, c := range changes {
		fmt.Fprintln(digest, len(c.Path), c.Path, c.Before.Mode, c.After.Mode)
	}
	digest.Sum(key.changes[:0])
	if _, known := tx.Job().Cached(key); known {
		return nil
	}
	var faults projection.Faults
	hidden := false
	err := tx.Step(int64(len(changes))*layout.MaxPathDepth*600, func() error {
		fitting, err := withoutClashes(tx, key.root, changes, &faults)
		if err != nil {
			return err
		}
		fresh, err := newNames(tx, key.root, fitting)
		for i := 0; i < len(fresh) && err == nil; i++ {
			err = faults.Add(layout.CheckNewName(fresh[i].file, path.Base(fresh[i].name)))
		}
		if err != nil {
			return err
		}
		known := slices.Concat(v.known, slices.DeleteFunc(Paths(changes), func(path string) bool { return !v.Lists(path) }))
		return eachTwin(tx, key.root, fitting, fresh, func(n newName, twin string) {
			if faults.Has(n.file) {
				return
			} else if err := v.collision(n.name, twin, known); err != nil {
				faults.Refuse(err.At(n.file))
			} else {
				hidden = true
			}
		})
	})
	if err = faults.End(err); err == nil && !hidden {
		tx.Job().Cache(key, true, 0)
	}
	return err
}

// withoutClashes refuses each new file that lies below a file, or in the place of a folder, and returns the other changes.
func withoutClashes(tx *gitstore.Tx, root gitstore.ID, changes []gitstore.Change, faults *projection.Faults) (fitting []gitstore.Change, err error) {
	changed := versions(changes)
	for _, c := range changes {
		clash := ""
		if !c.Before.Exists() {
			if clash, err = clashOf(tx, root, changed, c.Path); err != nil {
				return nil, err
			}
		}
		if clash == "" {
			fitting = append(fitting, c)
		} else {
			faults.Refuse(errClash(clash))
		}
	}
	return fitting, nil
}

// clashOf returns the path that would be both a folder and something else, or "".
func clashOf(tx *gitstore.Tx, root gitstore.ID, changed map[string]gitstore.Version, file string) (clash string, err error) {
	for folder := range layout.FoldersAbove(file) {
		v, ok := changed[folder]
		if !ok {
			v, err = tx.Leaf(root, folder)
		}
		if err != nil || v.Exists() {
			return folder, err
		}
	}
	old, err := tx.Lookup(root, file)
	if err != nil || old.Mode != gitstore.Folder {
		return "", err
	}
	err = tx.Walk(old.ID, "", func(string) bool { return true }, func(below string, _ gitstore.Version) error {
		if v, ok := changed[file+"/"+below]; ok && !v.Exists() {
			return nil
		}
		clash = file
		return gitstore.ErrStop
	})
	return clash, err
}

func newNames(tx *gitstore.Tx, root gitstore.ID, changes []gitstore.Change) (fresh []newName, err error) {
	for _, c := range changes {
		if c.Before.Exists() {
			continue
		}
		for _, name := range append(slices.Collect(layout.FoldersAbove(c.Path)), c.Path) {
			if old, err := tx.Lookup(root, name); err != nil {
				return nil, err
			} else if !old.Exists() {
				fresh = append(fresh, newName{c.Path, name})
			}
		}
	}
	return fresh, nil
}

// eachTwin visits the neighbours that some checkout would take a new name for.
func eachTwin(tx *gitstore.Tx, root gitstore.ID, changes []gitstore.Change, fresh []newName, visit func(n newName, twin string)) error {
	result, err := Apply(tx, root, changes)
	if err != nil {
		return err
	}
	alike := map[string]map[string][]string{} // by folder and folded new name, the names that the result has
	for _, n := range fresh {
		folder, name := path.Split(n.name)
		if alike[folder] == nil {
			alike[folder] = map[string][]string{}
		}
		alike[folder][layout.Fold(name)] = nil
	}
	for folder, names := range alike {
		if err := gatherAlike(tx, result, folder, names); err != nil {
			return err
		}
	}
	for _, n := range fresh {
		folder, name := path.Split(n.name)
		for _, other := range alike[folder][layout.Fold(name)] {
			if other != name {
				visit(n, folder+other)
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
func (v View) collision(name, twin string, known pathset.Set) *projection.Error {
	const why = "only by case or Unicode form, so some checkouts would hold only one."
	switch {
	case known.Contains(twin) || known.Enters(twin+"/"):
		return projection.Fail(projection.UnsafePath, "%q and %q differ "+why, name, twin)
	case v.handle.SeesAllProjects():
		return projection.Fail(projection.UnsafePath, "%q differs from a name outside every project "+why, name)
	}
	return nil
}
