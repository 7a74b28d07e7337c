package gitpack_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/dataroot"
	"anteroom/service/internal/git/gitpack"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/testkit/gittest"
)

type ID = gitstore.ID

func newDB(t testing.TB) *dataroot.DB {
	t.Helper()
	root, err := dataroot.Open(filepath.Join(t.TempDir(), "data"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, root.Close()) })
	db, err := root.Repository("acme/handbook")
	require.NoError(t, err)
	return db
}

func newStore(t testing.TB) *gitstore.Store { return gitstore.New(newDB(t)) }

// written is our own pack of some objects.
func written(t testing.TB, objects []gitstore.Object) ([]byte, error) {
	var pack bytes.Buffer
	err := newStore(t).Stage(func(tx *gitstore.Tx) (err error) {
		ids := make([]ID, len(objects))
		for i, o := range objects {
			if ids[i], err = tx.Put(o.Type, o.Data); err != nil {
				return err
			}
		}
		return gitpack.Write(&pack, tx, ids)
	})
	return pack.Bytes(), err
}

// history makes a repository of 4 KB documents in 20 folders, in which every
// commit but the first edits a line of three.
func history(t testing.TB, files, commits int) *gittest.Repo {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	words := make([]string, 2000)
	for i := range words {
		words[i] = fmt.Sprintf("%x", random.Uint32()>>random.IntN(24))
	}
	line := func() string {
		var text strings.Builder
		for text.Len() < 76 {
			text.WriteString(words[random.IntN(1+random.IntN(len(words)))] + " ")
		}
		return text.String() + "\n"
	}
	var script strings.Builder
	documents := make([][50]string, files)
	write := func(n int) {
		text := strings.Join(documents[n][:], "")
		fmt.Fprintf(&script, "M 100644 inline docs/%d/%d.md\ndata %d\n%s\n", n%20, n, len(text), text)
	}
	for c := range commits {
		fmt.Fprintf(&script, "commit %s\ncommitter Pat <pat@example.test> %d +0000\ndata 5\nEdit\n", gittest.Main, 1_700_000_000+c)
		for n := 0; c == 0 && n < files; n++ {
			for i := range documents[n] {
				documents[n][i] = line()
			}
			write(n)
		}
		for i := 0; c > 0 && i < 3; i++ {
			n := random.IntN(files)
			documents[n][random.IntN(50)] = line()
			write(n)
		}
	}
	repo := gittest.NewRepo(t)
	gittest.Pipe(t, repo.Dir, script.String(), "fast-import", "--quiet")
	repo.Git("repack", "-adfq")
	return repo
}

// packOf is the pack that git sends for revisions such as "main" and "^main~1".
func packOf(t testing.TB, repo *gittest.Repo, revisions string, flags ...string) []byte {
	t.Helper()
	input := strings.ReplaceAll(revisions, " ", "\n") + "\n"
	return gittest.Pipe(t, repo.Dir, input, append([]string{"pack-objects", "--revs", "--stdout", "--quiet"}, flags...)...)
}

func imported(t testing.TB, pack []byte) *gitstore.Store {
	t.Helper()
	store := newStore(t)
	require.NoError(t, gitpack.Import(t.Context(), store, bytes.NewReader(pack), gitpack.Limits{}))
	return store
}

func idOf(t testing.TB, repo *gittest.Repo, revision string) ID {
	t.Helper()
	id, ok := gitstore.ParseID(repo.Git("rev-parse", revision))
	require.True(t, ok)
	return id
}

// needed is what git says that revisions need.
func needed(repo *gittest.Repo, revisions ...string) []string {
	return strings.Fields(repo.Git(append([]string{"rev-list", "--objects", "--no-object-names"}, revisions...)...))
}

// stored lists a store's objects, each read back and checked against its id.
func stored(t testing.TB, store *gitstore.Store) (ids []string) {
	t.Helper()
	require.NoError(t, store.View(func(tx *gitstore.Tx) error {
		for id := range tx.Objects(ID{}) {
			if _, _, err := tx.Get(id); err != nil {
				return err
			}
			ids = append(ids, id.String())
		}
		return nil
	}))
	return ids
}

func reachable(store *gitstore.Store, tips, known []ID) (ids []string, err error) {
	err = store.View(func(tx *gitstore.Tx) error {
		return gitpack.Reachable(tx, tips, known, func(id ID) error {
			ids = append(ids, id.String())
			return nil
		})
	})
	return ids, err
}
