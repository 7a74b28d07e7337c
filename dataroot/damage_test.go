//go:build linux || darwin

package dataroot

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"
)

func fill(t testing.TB, db *DB, keys int) {
	require.NoError(t, db.Update(func(tx *bbolt.Tx) (err error) {
		for i := range keys {
			err = errors.Join(err, put(tx, []byte("test"), fmt.Append(nil, "key", i), bytes.Repeat([]byte("x"), 200)))
		}
		return err
	}))
}

func overwrite(path string, offset int, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteAt(data, int64(offset))
	return err
}

var corruptions = map[string]func(path string) error{
	"removed":       os.Remove,
	"emptied":       func(path string) error { return os.Truncate(path, 0) },
	"cut short":     func(path string) error { return os.Truncate(path, 3*pageSize) },
	"first header":  func(path string) error { return overwrite(path, 40, []byte{0xff}) },
	"second header": func(path string) error { return overwrite(path, pageSize+40, []byte{0xff}) },
	"zeroed pages":  func(path string) error { return overwrite(path, 2*pageSize, make([]byte, 200*pageSize)) },
	"noise": func(path string) error {
		return overwrite(path, 2*pageSize, bytes.Repeat([]byte{0xa5, 0x02, 0x7f}, 70*pageSize))
	},
}

func TestADamagedRepositoryIsQuarantinedAlone(t *testing.T) {
	for name, corrupt := range corruptions {
		t.Run(name, func(t *testing.T) {
			f := populate(t)
			fill(t, f.db, 500)
			require.NoError(t, set(repository(t, f.Root, "other/docs"), "k", "theirs"))
			require.NoError(t, f.Close())
			require.NoError(t, corrupt(f.at(f.file)))
			before := tree(t, f.at("repositories"))[f.at(f.file)]

			r := open(t, f.path)
			db := repository(t, r, "acme/handbook")
			_, err := get(db, "k")
			require.ErrorIs(t, err, ErrDamaged)
			require.ErrorIs(t, set(db, "k", "w"), ErrDamaged)
			require.ErrorIs(t, db.Compact(nil), ErrDamaged)
			require.ErrorIs(t, db.Damage(), ErrDamaged)
			require.True(t, before == tree(t, f.at("repositories"))[f.at(f.file)], "nothing is written on top of damage")
			requireValue(t, repository(t, r, "other/docs"), "k", "theirs")
			require.NoError(t, r.Check())
		})
	}
}

func TestDamageWhileInUse(t *testing.T) {
	for name, corrupt := range corruptions {
		t.Run(name, func(t *testing.T) {
			f := populate(t)
			fill(t, f.db, 500)
			require.NoError(t, f.db.CheckPages())
			require.NoError(t, corrupt(f.at(f.file)))
			require.ErrorIs(t, f.db.CheckPages(), ErrDamaged)
			require.ErrorIs(t, set(f.db, "k", "w"), ErrDamaged)
			require.NoError(t, set(repository(t, f.Root, "other/docs"), "k", "theirs"))
		})
	}
	for _, name := range []string{"emptied", "cut short", "zeroed pages"} {
		f := populate(t)
		fill(t, f.db, 500)
		require.NoError(t, corruptions[name](f.at(f.file)))
		_, err := get(f.db, "k")
		require.ErrorIs(t, err, ErrDamaged, name)
	}
}

func TestADamagedIndexStopsTheStart(t *testing.T) {
	for name, corrupt := range corruptions {
		f := populate(t)
		require.NoError(t, f.Close())
		require.NoError(t, corrupt(f.at(indexName)))
		if name == "removed" {
			refused(t, f.path, ErrUnsafe, "restore a backup")
		} else {
			refused(t, f.path, ErrDamaged, indexName)
		}
	}
	f := populate(t)
	require.NoError(t, f.Close())
	index := tree(t, f.path)[f.at(indexName)]
	require.NoError(t, os.WriteFile(f.at(indexName), []byte(strings.ReplaceAll(index, "acme/", "evil/")), 0o600))
	refused(t, f.path, ErrDamaged, "checksum")
}

// Whichever byte of a page's structure changes, the process lives to read and write.
func TestChangedStructureNeverEndsTheProcess(t *testing.T) {
	f := populate(t)
	fill(t, f.db, 300)
	require.NoError(t, f.db.Compact(nil))
	pages := int(f.db.Size() / pageSize)
	require.NoError(t, f.Close())
	sound := tree(t, f.path)[f.at(f.file)][:pages*pageSize]
	random, found := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		offset, value := (2+random.IntN(pages-2))*pageSize+random.IntN(48), byte(random.IntN(256))
		require.NoError(t, overwrite(f.at(f.file), offset, []byte{value}))
		r := open(t, f.path)
		db := repository(t, r, "acme/handbook")
		_, err := get(db, "key7")
		if err == nil {
			err = set(db, "key7", "w")
		}
		if err != nil {
			require.ErrorIs(t, err, ErrDamaged, "byte %d = %d", offset, value)
			found++
		}
		require.NoError(t, r.Close())
		require.NoError(t, os.WriteFile(f.at(f.file), []byte(sound), 0o600))
	}
	require.Greater(t, found, 50)
}

// A false alarm would quarantine a team's only copy.
func TestWhateverBoltWritesIsSound(t *testing.T) {
	db, random := populate(t).db, rand.New(rand.NewPCG(3, 4))
	change := func(tx *bbolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists(fmt.Append(nil, random.IntN(4)))
		if err == nil && random.IntN(4) == 0 {
			b, err = b.CreateBucketIfNotExists([]byte("nested"))
		}
		first, removing, size := random.IntN(2000), random.IntN(3) == 0, 1<<random.IntN(14)
		for i := range 1 << random.IntN(9) {
			if key := fmt.Appendf(nil, "%0*d", 5+size%7*40, first+i); removing {
				err = errors.Join(err, b.Delete(key))
			} else {
				err = errors.Join(err, b.Put(key, make([]byte, random.IntN(size))))
			}
		}
		return err
	}
	for range 120 {
		require.NoError(t, db.Update(change))
		require.NoError(t, db.CheckPages())
	}
}

func TestAnotherRepositorysFileIsNeverServed(t *testing.T) {
	f := populate(t)
	other := repository(t, f.Root, "other/docs")
	require.NoError(t, set(other, "k", "theirs"))
	require.NoError(t, f.Close())
	theirs := tree(t, f.path)[f.at("repositories/"+other.fileID()+".db")]
	require.NoError(t, os.WriteFile(f.at(f.file), []byte(theirs), 0o600))
	_, err := get(repository(t, open(t, f.path), "acme/handbook"), "k")
	require.ErrorContains(t, err, "not the file of this repository")
}

func TestOnlyDamageQuarantines(t *testing.T) {
	f := populate(t)
	require.ErrorIs(t, f.db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(put(tx, []byte("test"), []byte("k"), []byte("w")), fs.ErrInvalid)
	}), fs.ErrInvalid)
	require.PanicsWithValue(t, "bug", func() { _ = f.db.Update(func(*bbolt.Tx) error { panic("bug") }) })
	requireValue(t, f.db, "k", "v")

	other := repository(t, f.Root, "other/docs")
	require.ErrorIs(t, f.db.View(func(*bbolt.Tx) error {
		return other.Update(func(*bbolt.Tx) error { return damagedf("a record") })
	}), ErrDamaged)
	require.Error(t, other.Damage())
	require.NoError(t, set(f.db, "k", "w"))
}

func TestWhatACrashLeavesIsCleared(t *testing.T) {
	f := populate(t)
	var leftovers []string
	for _, suffix := range []string{"", ".db.new", ".db"} {
		id := newID()
		require.NoError(t, f.putEntry(id, entry{Name: "acme/half"}))
		if suffix != "" {
			leftovers = append(leftovers, "repositories/"+id+suffix)
		}
	}
	require.NoError(t, f.Close())
	leftovers = append(leftovers, "index.db.new", f.file+".new", "spool/"+newID())
	for _, name := range append(leftovers, f.draft+".new") {
		require.NoError(t, os.WriteFile(f.at(name), []byte("half"), 0o600))
	}
	require.NoError(t, Inspect(f.path))
	r := open(t, f.path)
	for _, name := range leftovers {
		require.NoFileExists(t, f.at(name))
	}
	require.Equal(t, []string{"acme/handbook"}, r.Repositories())
	require.NoError(t, set(repository(t, r, "acme/half"), "k", "v"))
	require.NoError(t, repository(t, r, "acme/handbook").RemoveWorktree("draft"))
	require.NoDirExists(t, f.at(f.worktree))

	first := t.TempDir()
	require.NoError(t, os.WriteFile(first+"/index.db.new", []byte("half"), 0o600))
	open(t, first)
}

func TestManyRepositoriesShareFewDescriptors(t *testing.T) {
	r, _ := fresh(t)
	held := repository(t, r, "held")
	require.NoError(t, set(held, "k", "held"))
	require.NoError(t, held.View(func(tx *bbolt.Tx) error {
		var group sync.WaitGroup
		for worker := range 4 {
			group.Go(func() {
				for i := worker; i < maxOpen+20; i += 4 {
					if err := set(repository(t, r, fmt.Sprint(i)), "k", fmt.Sprint(i)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		require.Equal(t, "held", string(tx.Bucket([]byte("test")).Get([]byte("k"))), "a file in use stays open")
		return nil
	}))
	for i := range maxOpen + 20 {
		requireValue(t, repository(t, r, fmt.Sprint(i)), "k", fmt.Sprint(i))
	}
	opened := 0
	for _, db := range r.dbs {
		if db.file != nil {
			opened++
		}
	}
	require.Equal(t, maxOpen, opened)
}
