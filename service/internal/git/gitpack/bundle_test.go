package gitpack_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/git/gitpack"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/testkit/gittest"
)

func TestGitUnpacksWhatWeWrote(t *testing.T) {
	var objects []gitstore.Object
	for _, size := range []int{0, 15, 16, 2047, 2048, 300_000} { // either side of each longer header
		objects = append(objects, gitstore.Object{Type: plumbing.BlobObject, Data: bytes.Repeat([]byte("x"), size)})
	}
	encoded, err := written(t, objects)
	require.NoError(t, err)
	repo := gittest.NewRepo(t)
	gittest.Pipe(t, repo.Dir, string(encoded), "unpack-objects", "--strict")
	for _, o := range objects {
		assert.Equal(t, string(o.Data), repo.Git("cat-file", "blob", blobID(string(o.Data)).String()))
	}
}

func TestGitClonesABundle(t *testing.T) {
	repo := history(t, 20, 10)
	store := imported(t, packOf(t, repo, "main"))
	tip, older := idOf(t, repo, "main"), idOf(t, repo, "main~4")
	refs := map[string]ID{"refs/heads/a": tip, "refs/heads/trunk": tip, "refs/heads/z": tip, "refs/anteroom/old": older}
	var bundle bytes.Buffer
	require.NoError(t, gitpack.WriteBundle(t.Context(), &bundle, store, refs, "refs/heads/trunk"))

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "export.bundle"), bundle.Bytes(), 0o600))
	gittest.Git(t, dir, "clone", "--mirror", "export.bundle", "clone")
	clone := filepath.Join(dir, "clone")
	gittest.Git(t, clone, "fsck", "--strict")
	assert.Equal(t, "refs/heads/trunk", gittest.Git(t, clone, "symbolic-ref", "HEAD"))
	for name, id := range refs {
		assert.Equal(t, id.String(), gittest.Git(t, clone, "rev-parse", name))
	}
}

func TestAnIncompleteStoreWritesNoBundle(t *testing.T) {
	repo := history(t, 20, 3)
	var bundle bytes.Buffer
	refs := map[string]ID{gittest.Main: idOf(t, repo, "main")}
	err := gitpack.WriteBundle(t.Context(), &bundle, imported(t, packOf(t, repo, "main ^main~1")), refs, gittest.Main)
	require.ErrorIs(t, err, gitstore.ErrMissing)
	assert.Zero(t, bundle.Len())
}
