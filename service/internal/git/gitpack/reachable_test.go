package gitpack_test

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/service/internal/git/gitpack"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/testkit/gittest"
)

func TestReachableAgreesWithGit(t *testing.T) {
	repo := history(t, 20, 60)
	repo.Git("branch", "side", "main~40")
	for i := range 20 {
		repo.Commit("refs/heads/side", "Side", map[string]string{"side/deep/file.md": strconv.Itoa(i)})
	}
	links := "160000 commit " + strings.Repeat("7", 40) + "\tmodule\n120000 blob " + repo.Git("rev-parse", "side:side/deep/file.md") + "\tlink\n"
	tree := strings.TrimSpace(string(gittest.Pipe(t, repo.Dir, links, "mktree")))
	repo.Git("tag", "-m", "Release", "v1", repo.Git("commit-tree", "-m", "Merge", "-p", "main", "-p", "side", tree))
	store := imported(t, packOf(t, repo, "v1"))

	for _, c := range [][]string{{"v1"}, {"main", "main~3"}, {"main", "main~30"}, {"side", "main"}, {"main", "main"}} {
		known, excluded := []ID{{}}, []string{c[0], "--not"}
		for _, revision := range c[1:] {
			known, excluded = append(known, idOf(t, repo, revision)), append(excluded, revision)
		}
		got, err := reachable(store, []ID{idOf(t, repo, c[0]), {}}, known)
		require.NoError(t, err)
		assert.ElementsMatch(t, needed(repo, excluded...), got, c)
	}
}

func TestConnectedReadsOnlyWhatIsNew(t *testing.T) {
	repo := history(t, 20, 10)
	store := imported(t, packOf(t, repo, "main"))
	require.NoError(t, store.Update(func(tx *gitstore.Tx) error {
		require.NoError(t, remove(tx, idOf(t, repo, "main~2")))
		tips := []ID{idOf(t, repo, "main")}
		assert.NoError(t, gitpack.Connected(tx, tips, []ID{idOf(t, repo, "main~1")}))
		assert.ErrorIs(t, gitpack.Connected(tx, tips, nil), gitstore.ErrMissing)
		return nil
	}))
}

// Histories have few paths and contents, so that they revert and repeat
// themselves, and their dates are in no order.
func TestConnectedMissesNoGap(t *testing.T) {
	store := newStore(t)
	rapid.Check(t, func(t *rapid.T) {
		needs := map[ID]map[ID]bool{}
		var commits []ID
		var objects []gitstore.Object
		require.NoError(t, store.Stage(func(tx *gitstore.Tx) (err error) {
			for range rapid.IntRange(1, 40).Draw(t, "commits") {
				commits = append(commits, drawCommit(t, tx, commits, needs))
			}
			objects, err = tx.Staged(commits...)
			return err
		}))
		tip := commits[len(commits)-1]
		known := rapid.SliceOfN(rapid.SampledFrom(commits), 0, 2).Draw(t, "known")
		lost := rapid.SampledFrom(objects).Draw(t, "lost").ID
		if slices.ContainsFunc(known, func(k ID) bool { return needs[k][lost] }) {
			lost = ID{}
		}
		err := store.Stage(func(tx *gitstore.Tx) error {
			require.NoError(t, tx.Keep(slices.DeleteFunc(objects, func(o gitstore.Object) bool { return o.ID == lost })))
			return gitpack.Connected(tx, []ID{tip}, known)
		})
		if needs[tip][lost] {
			require.ErrorIs(t, err, gitstore.ErrMissing)
		} else {
			require.NoError(t, err)
		}
	})
}

// drawCommit stages a commit, and notes in needs every object that it needs.
func drawCommit(t *rapid.T, tx *gitstore.Tx, earlier []ID, needs map[ID]map[ID]bool) ID {
	must := func(id ID, err error) ID {
		require.NoError(t, err)
		return id
	}
	files := map[string]gitstore.Version{}
	for _, path := range rapid.SliceOfN(rapid.SampledFrom([]string{"a.md", "a/x", "a/y", "b/a/x"}), 1, 4).Draw(t, "paths") {
		content := []byte{rapid.ByteRange(0, 2).Draw(t, "content")}
		files[path] = gitstore.Version{Mode: gitstore.Regular, ID: must(tx.Put(plumbing.BlobObject, content))}
	}
	tree := must(tx.Edit(ID{}, files))
	mine := map[ID]bool{}
	ownObjects, err := tx.Staged(tree)
	require.NoError(t, err)
	for _, o := range ownObjects {
		mine[o.ID] = true
	}
	text := "tree " + tree.String() + "\n"
	if len(earlier) > 0 {
		for _, back := range rapid.SliceOfN(rapid.IntRange(1, min(3, len(earlier))), 1, 2).Draw(t, "parents") {
			parent := earlier[len(earlier)-back]
			text += "parent " + parent.String() + "\n"
			maps.Copy(mine, needs[parent])
		}
	}
	who := "Pat <pat@example.test> " + strconv.FormatInt(rapid.Int64Range(1, 9).Draw(t, "date"), 10) + " +0000\n"
	id := must(tx.Put(plumbing.CommitObject, []byte(text+"author "+who+"committer "+who+"\nEdit\n")))
	mine[id], needs[id] = true, mine
	return id
}

// remove loses an object, as damage could.
func remove(tx *gitstore.Tx, id ID) error {
	return tx.Apply(gitstore.Write{Bucket: "object.index", Key: string(id[:])})
}

func TestAWalkOfLargeFoldersIsCountedForWhatItHoldsAtOnce(t *testing.T) {
	store, by := newStore(t), gitstore.NewIdent("pat@example.test", time.Unix(0, 0))
	submodule := []byte("160000 " + strings.Repeat("n", 200) + "\x00" + strings.Repeat("7", 20))
	var tip ID
	require.NoError(t, store.Update(func(tx *gitstore.Tx) error {
		for i := range 8 {
			root, err := tx.Put(plumbing.TreeObject, bytes.Repeat(submodule, gitstore.LargeBytes/len(submodule)+1+i))
			require.NoError(t, err)
			tip, err = tx.PutCommit(root, tip, by, by, "Change\n")
			require.NoError(t, err)
		}
		return nil
	}))
	ctx, end := budget.Begin(t.Context())
	defer end()
	require.NoError(t, store.For(budget.New(64<<20).NewShare().Job(ctx)).View(func(tx *gitstore.Tx) error {
		return gitpack.Connected(tx, []ID{tip}, nil)
	}))
}
