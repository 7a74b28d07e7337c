package gitstore

import (
	"fmt"
	"slices"
	"strings"
)

// ClashError reports a name that would be a file and a folder at once.
type ClashError struct{ Path string }

func (e *ClashError) Error() string {
	return fmt.Sprintf("%q would be both a file and a folder", e.Path)
}

// Edit returns the tree that is root with the given paths set; a zero Version
// deletes. Only folders on those paths are read and written. Callers have
// validated the paths.
func (tx *Tx) Edit(root ID, files map[string]Version) (ID, error) {
	tree, err := tx.edit(root, "", files)
	if err != nil {
		return ID{}, err
	}
	return tx.putTree(tree, root)
}

func (tx *Tx) edit(id ID, prefix string, files map[string]Version) (Tree, error) {
	old, err := tx.Tree(id)
	if err != nil {
		return nil, err
	}
	var changed Tree
	below := map[string]map[string]Version{}
	for path, v := range files {
		name, rest, nested := strings.Cut(path, "/")
		if !nested {
			changed = append(changed, Entry{name, v})
			tx.noteSuccessor(old.Find(name).ID, v.ID)
			continue
		}
		if below[name] == nil {
			below[name] = map[string]Version{}
		}
		below[name][rest] = v
	}
	for name, files := range below {
		entry, err := tx.editFolder(old.Find(name), prefix+name+"/", files)
		if err != nil {
			return nil, err
		}
		changed = append(changed, Entry{name, entry})
	}
	tree := overlay(old, changed)
	for _, e := range changed {
		if e.Exists() && !e.ID.IsZero() && tree.clashes(e) {
			return nil, &ClashError{prefix + e.Name}
		}
	}
	return tree, nil
}

// editFolder returns a folder with a zero ID when nothing is left in it.
func (tx *Tx) editFolder(old Version, prefix string, files map[string]Version) (Version, error) {
	if old.Mode != Folder {
		old = Version{}
	}
	tree, err := tx.edit(old.ID, prefix, files)
	if err != nil || len(tree) == 0 {
		return Version{Mode: Folder}, err
	}
	id, err := tx.putTree(tree, old.ID)
	return Version{Folder, id}, err
}

// overlay merges changed entries into a sorted tree; those with a zero ID delete.
func overlay(old, changed Tree) Tree {
	slices.SortFunc(changed, gitOrder)
	tree := make(Tree, 0, len(old)+len(changed))
	for _, e := range changed {
		i, found := slices.BinarySearchFunc(old, e, gitOrder)
		tree = append(tree, old[:i]...)
		if old = old[i:]; found {
			old = old[1:]
		}
		if !e.ID.IsZero() {
			tree = append(tree, e)
		}
	}
	return append(tree, old...)
}

// clashes reports whether e's name is also there as the other kind of entry.
func (t Tree) clashes(e Entry) bool {
	twin := Entry{e.Name, Version{Mode: Folder}}
	if e.Mode == Folder {
		twin.Mode = Regular
	}
	_, found := slices.BinarySearchFunc(t, twin, gitOrder)
	return found
}
