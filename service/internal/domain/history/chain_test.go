package history

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/dataroot"
	"anteroom/projection"
	"anteroom/service/internal/git/gitstore"
)

func TestAStartStandsForOneAcceptedRevision(t *testing.T) {
	t.Parallel()
	root, err := dataroot.Open(filepath.Join(t.TempDir(), "data"))
	require.NoError(t, err)
	defer root.Close()
	db, err := root.Repository("acme/handbook")
	require.NoError(t, err)
	whole := func(start string) string { return start + strings.Repeat("0", 40-len(start)) }
	require.NoError(t, gitstore.New(db).Update(func(tx *gitstore.Tx) error {
		// A negative position is that of a commit which was never accepted.
		for start, position := range map[string]int64{"abcdef11": 1, "abcdef12": 2, "abcdef21": 3, "abcdef22": -4, "abcdef3": -5} {
			id, _ := gitstore.ParseID(whole(start))
			require.NoError(t, tx.Apply(gitstore.Write{Bucket: commits, Key: string(id[:]), Add: position}))
		}
		for start, want := range map[string]string{"abcdef12": whole("abcdef12"), "abcdef2": whole("abcdef21"), "abcdef": "abcdef", "--output": "--output", "": ""} {
			revision, err := Expand(tx, start, "revision")
			require.NoError(t, err)
			require.Equal(t, want, revision)
		}
		for start, want := range map[string]any{"abcdef1": projection.InvalidRequest, "abcdef3": projection.NotFound, "abcdef4": projection.NotFound} {
			_, err := Expand(tx, start, "revision")
			require.Equal(t, want, projection.CodeOf(err), start)
		}
		return nil
	}))
}
