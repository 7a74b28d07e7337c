package gitstore

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/require"

	"anteroom/dataroot"
	"anteroom/service/internal/testkit/gittest"
)

func newStore(t testing.TB) *Store {
	t.Helper()
	root, err := dataroot.Open(filepath.Join(t.TempDir(), "data"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, root.Close()) })
	db, err := root.Repository("acme/handbook")
	require.NoError(t, err)
	return New(db)
}

// within runs fn in a transaction of the given kind, which must succeed.
func within(t require.TestingT, transact func(func(*Tx) error) error, fn func(*Tx)) {
	require.NoError(t, transact(func(tx *Tx) error {
		fn(tx)
		return nil
	}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func file(tx *Tx, content string) Version {
	return Version{Regular, must(tx.Put(plumbing.BlobObject, []byte(content)))}
}

func TestStockGitAgreesWithEveryObject(t *testing.T) {
	repo := gittest.NewRepo(t)
	when := time.Unix(1_700_000_000, 0)
	within(t, newStore(t).Update, func(tx *Tx) {
		tree := must(tx.Edit(ID{}, map[string]Version{
			// Git sorts the folder "a" between "a.md" and "a0".
			"a.md": file(tx, "one\n"), "a/b/c.md": file(tx, ""), "a0": file(tx, "\x00\xff"), "a-b": file(tx, "two\r\n"),
			"café ☕.md": file(tx, strings.Repeat("long\n", 50_000)), "run.sh": {Executable, file(tx, "#!/bin/sh\n").ID},
		}))
		first := must(tx.PutCommit(tree, ID{}, NewIdent("ada@example.test", when), NewIdent("anteroom", when), "First\n"))
		emptied := must(tx.Edit(tree, map[string]Version{"a/b/c.md": {}}))
		awkward := NewIdent("Eve <x>\ncommitter y\x00", time.Unix(-5, 0))
		second := must(tx.PutCommit(emptied, first, awkward, awkward, "Second\n\nBody\n"))

		for id := range tx.Objects(ID{}) {
			kind, data, err := tx.Get(id)
			require.NoError(t, err)
			require.Equal(t, id.String()+"\n", string(gittest.Pipe(t, repo.Dir, string(data), "hash-object", "-w", "--stdin", "-t", kind.String())))
		}
		repo.Git("update-ref", gittest.Main, second.String())
		require.Empty(t, repo.Git("fsck", "--strict"))
		require.Equal(t, "D\ta/b/c.md", repo.Git("diff", "--name-status", "main~", "main"))
		require.Equal(t, "Eve xcommitter y|0", repo.Git("log", "-1", "--format=%an|%ct"))

		// Git rebuilds the same trees from the flat list of their files.
		for _, id := range []ID{tree, emptied} {
			repo.Git("read-tree", "--empty")
			gittest.Pipe(t, repo.Dir, repo.Git("ls-tree", "-r", id.String())+"\n", "update-index", "--index-info")
			require.Equal(t, id.String(), repo.Git("write-tree"))
		}
		c := must(tx.Commit(second))
		require.Equal(t, []any{emptied, first, "Second\n\nBody\n"}, []any{c.Tree, c.FirstParent(), c.Message})
	})
}

func TestFailedUpdateLeavesNothing(t *testing.T) {
	store, stop := newStore(t).For(newJob(t)), errors.New("stop")
	var blob Version
	var tree ID
	require.Equal(t, stop, store.Update(func(tx *Tx) error {
		blob = file(tx, "text")
		tree = must(tx.Edit(ID{}, map[string]Version{"a.md": blob}))
		require.Equal(t, blob, must(tx.Lookup(tree, "a.md")))
		require.NoError(t, tx.SetRef(gittest.Main, tree))
		return stop
	}))
	within(t, store.View, func(tx *Tx) {
		require.False(t, tx.Has(blob.ID))
		require.Empty(t, tx.Refs())
		_, err := tx.Tree(tree)
		require.ErrorIs(t, err, ErrMissing)
	})
}

func TestStagedIsExactlyWhatIsNew(t *testing.T) {
	store, who := newStore(t), NewIdent("ada", time.Unix(1, 0))
	var base, tree, commit ID
	within(t, store.Update, func(tx *Tx) {
		base = must(tx.Edit(ID{}, map[string]Version{"docs/a.md": file(tx, "a"), "skills/b.md": file(tx, "b")}))
	})
	var objects []Object
	within(t, store.Stage, func(tx *Tx) {
		must(tx.Edit(base, map[string]Version{"abandoned.md": file(tx, "a try")}))
		tree = must(tx.Edit(base, map[string]Version{"docs/c.md": file(tx, "c")}))
		commit = must(tx.PutCommit(tree, ID{}, who, who, "Add c\n"))
		objects = must(tx.Staged(commit))
	})
	require.Len(t, objects, 4, "the commit, two trees and a blob")
	within(t, store.Update, func(tx *Tx) {
		require.False(t, tx.Has(commit))
		require.NoError(t, tx.Keep(objects))
	})
	within(t, store.View, func(tx *Tx) {
		data, found, err := tx.Files(must(tx.Commit(commit)).Tree)("docs/c.md")
		require.NoError(t, err)
		require.True(t, found)
		require.Equal(t, "c", string(data))
	})
}

func TestStoresShareNoCachedTree(t *testing.T) {
	job := newJob(t)
	ours, theirs := newStore(t).For(job), newStore(t).For(job)
	var tree ID
	within(t, ours.Update, func(tx *Tx) { tree = must(tx.Edit(ID{}, map[string]Version{"secret.md": file(tx, "x")})) })
	within(t, ours.View, func(tx *Tx) { require.Len(t, must(tx.Tree(tree)), 1) })
	require.ErrorIs(t, theirs.View(func(tx *Tx) error { _, err := tx.Tree(tree); return err }), ErrMissing)
}

func TestEveryFlippedByteIsNoticed(t *testing.T) {
	type note struct{ Text string }
	const notes Table[note] = "notes"
	const text = "Accepted text, accepted text, accepted text.\n"
	undo := errors.New("undo")
	require.Equal(t, undo, newStore(t).Update(func(tx *Tx) error {
		blob := file(tx, text).ID
		require.NoError(t, tx.Apply(notes.Put("key", &note{text})))
		readBlob := func() (string, error) { defer tx.Private()(); data, err := tx.Blob(blob); return string(data), err }
		for _, c := range []struct {
			bucket Bucket
			key    string
			read   func() (string, error)
		}{
			{objectIndex, string(blob[:]), readBlob},
			{objectData, string(tx.Value(objectIndex, string(blob[:]))), readBlob},
			{Bucket(notes), "key", func() (string, error) { _, err := notes.Get(tx, "key"); return "", err }},
		} {
			sound := string(tx.Value(c.bucket, c.key))
			require.NotEmpty(t, sound)
			for bit := range 8 * len(sound) {
				flipped := []byte(sound)
				flipped[bit/8] ^= 1 << (bit % 8)
				require.NoError(t, tx.Apply(Write{Bucket: c.bucket, Key: c.key, Value: flipped}))
				// Another spelling of the same compressed text is no damage.
				if got, err := c.read(); got != text {
					require.ErrorIs(t, err, dataroot.ErrDamaged, "bit %d of %s", bit, c.bucket)
				}
			}
			require.NoError(t, tx.Apply(Write{Bucket: c.bucket, Key: c.key, Value: []byte(sound)}))
		}
		return undo
	}))
}

func TestObjectOfAnotherKindIsMalformed(t *testing.T) {
	within(t, newStore(t).Stage, func(tx *Tx) {
		blob := file(tx, "text").ID
		_, err := tx.Tree(blob)
		require.ErrorIs(t, err, ErrMalformed)
		_, err = tx.Commit(blob)
		require.ErrorIs(t, err, ErrMalformed)
		require.NotNil(t, must(tx.Blob(file(tx, "").ID)), "an empty file is not an absent one")
	})
}

func TestParseID(t *testing.T) {
	good := strings.Repeat("ab", 20)
	id, ok := ParseID(good)
	require.True(t, ok)
	require.Equal(t, good, id.String())
	for _, bad := range []string{"", "main", good[1:], good + "ab", strings.ToUpper(good), "--output=" + good[9:]} {
		_, ok := ParseID(bad)
		require.False(t, ok, bad)
	}
}
