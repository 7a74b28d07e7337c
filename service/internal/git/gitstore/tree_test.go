package gitstore

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Few names, around the slash in byte order, so that paths meet often.
var paths = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a.b", "a0", "é"}), 1, 3),
	func(names []string) string { return strings.Join(names, "/") })

// model is a tree as a flat map.
type model map[string]Version

func (m model) with(edits model) model {
	next := model{}
	maps.Copy(next, m)
	maps.Copy(next, edits)
	maps.DeleteFunc(next, func(_ string, v Version) bool { return !v.Exists() })
	return next
}

func (m model) clashes() bool {
	for a := range m {
		for b := range m {
			if strings.HasPrefix(b, a+"/") {
				return true
			}
		}
	}
	return false
}

func (m model) changesTo(next model) (changes []Change) {
	for _, path := range slices.Sorted(maps.Keys(m.with(next))) {
		if m[path] != next[path] {
			changes = append(changes, Change{path, m[path], next[path]})
		}
	}
	return changes
}

func TestTreesBehaveLikeAMapOfPaths(t *testing.T) {
	store := newStore(t)
	rapid.Check(t, func(t *rapid.T) {
		versions := rapid.SampledFrom([]Version{{}, {}, {Regular, ID{1}}, {Regular, ID{2}}, {Executable, ID{1}}, {Symlink, ID{3}}})
		steps := rapid.SliceOfN(rapid.MapOfN(paths, versions, 0, 4), 1, 12).Draw(t, "edits")
		probe := paths.Draw(t, "probe")
		// A failed assertion must not unwind through the transaction.
		var checks []func()
		equal := func(want, got any) { checks = append(checks, func() { require.Equal(t, want, got) }) }
		within(t, store.Stage, func(tx *Tx) {
			root, files := ID{}, model{}
			for _, edits := range steps {
				next := files.with(edits)
				edited, err := tx.Edit(root, edits)
				if equal(next.clashes(), err != nil); err != nil {
					checks = append(checks, func() { require.ErrorAs(t, err, new(*ClashError)) })
					continue
				}
				equal(must(tx.Edit(ID{}, next)), edited) // the way there leaves no trace
				equal(next[probe], must(tx.Leaf(edited, probe)))

				var changes, rest []Change
				equal(nil, tx.Diff(root, edited, func(c Change) error { changes = append(changes, c); return nil }))
				equal(files.changesTo(next), changes)

				equal(nil, tx.Walk(edited, probe, func(string) bool { return true }, func(path string, v Version) error {
					rest = append(rest, Change{Path: path, After: v})
					return nil
				}))
				later := maps.Clone(next)
				maps.DeleteFunc(later, func(path string, _ Version) bool { return path <= probe })
				equal(model{}.changesTo(later), rest)
				root, files = edited, next
			}
		})
		for _, check := range checks {
			check()
		}
	})
}

func TestUntouchedFoldersAreNeverRead(t *testing.T) {
	within(t, newStore(t).Stage, func(tx *Tx) {
		before := must(tx.putTree(Tree{{"absent", Version{Folder, ID{9}}}}, ID{}))
		after := must(tx.Edit(before, model{"docs/a.md": file(tx, "a")}))
		var seen []string
		require.NoError(t, tx.Diff(before, after, func(c Change) error { seen = append(seen, c.Path); return nil }))
		visit := func(path string, _ Version) error { seen = append(seen, path); return nil }
		require.NoError(t, tx.Walk(after, "", func(folder string) bool { return folder == "docs/" }, visit))
		require.Equal(t, []string{"docs/a.md", "docs/a.md"}, seen)
		require.ErrorIs(t, tx.Walk(after, "", func(string) bool { return true }, visit), ErrMissing)
	})
}

func TestLinksAreNeverFollowedOrServed(t *testing.T) {
	within(t, newStore(t).Stage, func(tx *Tx) {
		root := must(tx.Edit(ID{}, model{"docs/a.md": file(tx, "a"), "link": {Symlink, file(tx, "docs").ID}, "module": {Submodule, ID{7}}}))
		for _, path := range []string{"link", "link/a.md", "module", "module/a.md", "docs", "docs/a.md/b", "docs/a.md"} {
			_, found, err := tx.Files(root)(path)
			require.NoError(t, err)
			require.Equal(t, path == "docs/a.md", found, path)
		}
	})
}

func TestTreesThatSpellTooMuchAreRefused(t *testing.T) {
	within(t, newStore(t).Stage, func(tx *Tx) {
		nest := func(levels int, names ...string) ID {
			below := file(tx, "x")
			for range levels {
				var tree Tree
				for _, name := range names {
					tree = append(tree, Entry{name, below})
				}
				below = Version{Folder, must(tx.putTree(tree, ID{}))}
			}
			return below.ID
		}
		ignore := func(Change) error { return nil }
		require.NoError(t, tx.Diff(ID{}, nest(MaxDepth, "a"), ignore))
		require.ErrorContains(t, tx.Diff(ID{}, nest(MaxDepth+2, "a"), ignore), "nest deeper")
		require.ErrorContains(t, tx.Diff(ID{}, nest(7, strings.Split("0123456789", "")...), ignore), "paths")
	})
}

func TestAmbiguousTreesAreMalformed(t *testing.T) {
	id := strings.Repeat("i", 20)
	for name, data := range map[string]string{
		"slash":           "100644 a/b\x00" + id,
		"no name":         "100644 \x00" + id,
		"twice":           "100644 a\x00" + id + "100644 a\x00" + id,
		"file and folder": "100644 a\x00" + id + "100644 a.b\x00" + id + "40000 a\x00" + id,
		"out of order":    "100644 b\x00" + id + "100644 a\x00" + id,
		"cut short":       "100644 a\x00" + id[1:],
		"no id":           "100644 a\x00" + strings.Repeat("\x00", 20),
	} {
		within(t, newStore(t).Stage, func(tx *Tx) {
			_, err := tx.Tree(must(tx.Put(plumbing.TreeObject, []byte(data))))
			require.ErrorIs(t, err, ErrMalformed, name)
		})
	}
}

// In a tree that decodes, every name finds its own entry.
func FuzzDecodeTree(f *testing.F) {
	id := strings.Repeat("i", 20)
	f.Add("100644 a.b\x00" + id + "40000 a\x00" + id)
	f.Add("100644 a\x00" + id + "40000 a\x00" + id)
	f.Fuzz(func(t *testing.T, data string) {
		tree, ok := decodeTree(data)
		require.True(t, ok || tree == nil)
		for _, e := range tree {
			require.Equal(t, e.Version, tree.Find(e.Name))
		}
	})
}
