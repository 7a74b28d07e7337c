package gitstore

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/go-git/go-git/v5/plumbing"
)

// Mode is a tree entry's Git mode.
type Mode = uint32

// The modes that Git writes.
const (
	Folder     Mode = 0o040000
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Submodule  Mode = 0o160000
)

// MaxDepth bounds how deeply the trees of another writer may nest.
const MaxDepth = 256

// Version is one side of a change: content and mode. Its zero value is "absent".
type Version struct {
	Mode Mode
	ID   ID
}

// Exists reports whether there is anything at all.
func (v Version) Exists() bool { return v.Mode != 0 }

// IsFile is false for folders, symlinks and submodules, which are never served.
func (v Version) IsFile() bool { return v.Mode&0o170000 == 0o100000 }

// MarshalText writes a version as git ls-tree would, or nothing if absent.
func (v Version) MarshalText() ([]byte, error) {
	if !v.Exists() {
		return nil, nil
	}
	return fmt.Appendf(nil, "%o %s", v.Mode, v.ID), nil
}

// UnmarshalText reads what MarshalText wrote.
func (v *Version) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*v = Version{}
		return nil
	}
	octal, hex, _ := strings.Cut(string(text), " ")
	mode, err := strconv.ParseUint(octal, 8, 32)
	*v = Version{Mode(mode), plumbing.NewHash(hex)}
	return err
}

// Entry is one name in a tree.
type Entry struct {
	Name string
	Version
}

// Tree is a folder's entries in Git's order. It is shared: never change one.
type Tree []Entry

// Find returns what the tree holds under a name.
func (t Tree) Find(name string) Version {
	for _, mode := range [...]Mode{Folder, Regular} {
		if i, ok := slices.BinarySearchFunc(t, Entry{name, Version{Mode: mode}}, gitOrder); ok {
			return t[i].Version
		}
	}
	return Version{}
}

// gitOrder sorts a folder as if its name ended in a slash.
func gitOrder(a, b Entry) int {
	n := min(len(a.Name), len(b.Name))
	if c := strings.Compare(a.Name[:n], b.Name[:n]); c != 0 {
		return c
	}
	return cmp.Compare(a.byteAt(n), b.byteAt(n))
}

func (e Entry) byteAt(i int) byte {
	switch {
	case i < len(e.Name):
		return e.Name[i]
	case e.Mode == Folder:
		return '/'
	}
	return 0
}

// Tree reads a tree. The zero ID gives an empty one.
func (tx *Tx) Tree(id ID) (Tree, error) {
	if id.IsZero() {
		return nil, nil
	}
	if tree, ok := tx.trees[id]; ok {
		return tree, nil
	}
	if tree, ok := tx.cached(id, true); ok {
		return tree.(Tree), nil
	}
	data, err := tx.Typed(id, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	tree, ok := decodeTree(string(data))
	if !ok {
		return nil, fmt.Errorf("%w: tree %s", ErrMalformed, id)
	}
	tx.cache(id, true, tree, tree.memory(data))
	return tree, nil
}

// decodeTree refuses what would make a path ambiguous: a slash in a name, a file
// without an id, or names out of order or repeated. Names share the memory of data.
func decodeTree(data string) (Tree, bool) {
	tree := make(Tree, 0, len(data)/36)
	for data != "" {
		head, rest, _ := strings.Cut(data, "\x00")
		octal, name, _ := strings.Cut(head, " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil || mode == 0 || name == "" || strings.Contains(name, "/") || len(rest) < len(ID{}) {
			return nil, false
		}
		entry := Entry{Name: name, Version: Version{Mode: Mode(mode)}}
		data = rest[copy(entry.ID[:], rest):]
		if len(tree) > 0 && gitOrder(tree[len(tree)-1], entry) >= 0 ||
			entry.Mode == Folder && tree.clashes(entry) || entry.Mode != Submodule && entry.ID.IsZero() {
			return nil, false
		}
		tree = append(tree, entry)
	}
	return tree, true
}

// memory is that of a tree together with its bytes.
func (t Tree) memory(data []byte) int { return cap(t)*int(unsafe.Sizeof(Entry{})) + len(data) }

// putTree stores a tree that takes the place of the one named like.
func (tx *Tx) putTree(tree Tree, like ID) (ID, error) {
	size := 0
	for _, e := range tree {
		size += len("100644 \x00") + len(e.Name) + len(e.ID)
	}
	data := make([]byte, 0, size)
	for _, e := range tree {
		data = strconv.AppendUint(data, uint64(e.Mode), 8)
		data = append(append(append(append(data, ' '), e.Name...), 0), e.ID[:]...)
	}
	id, err := tx.putLike(plumbing.TreeObject, data, like)
	if _, known := tx.trees[id]; known || err != nil {
		return id, err
	}
	if tx.trees == nil {
		tx.trees = map[ID]Tree{}
	}
	tx.trees[id] = tree
	return id, tx.Hold(int64(tree.memory(data)))
}

// Lookup returns what lies at a path below a tree. It follows no symlink.
func (tx *Tx) Lookup(root ID, path string) (Version, error) {
	at := Version{Folder, root}
	if path == "" {
		return at, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		if at.Mode != Folder {
			return Version{}, nil
		}
		tree, err := tx.Tree(at.ID)
		if err != nil {
			return Version{}, err
		}
		at = tree.Find(name)
	}
	return at, nil
}

// Leaf is Lookup, except that a folder counts as absent.
func (tx *Tx) Leaf(root ID, path string) (Version, error) {
	v, err := tx.Lookup(root, path)
	if v.Mode == Folder {
		return Version{}, err
	}
	return v, err
}

// Files returns a reader of the regular files below a tree.
func (tx *Tx) Files(root ID) func(path string) ([]byte, bool, error) {
	return func(path string) ([]byte, bool, error) {
		v, err := tx.Lookup(root, path)
		if err != nil || !v.IsFile() {
			return nil, false, err
		}
		data, err := tx.Blob(v.ID)
		return data, err == nil, err
	}
}
