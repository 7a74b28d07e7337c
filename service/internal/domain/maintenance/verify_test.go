//go:build linux || darwin

package maintenance_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestVerifyWithoutMemoryFindsNoDamage(t *testing.T) {
	d, remote := startWithRemote(t)
	r := d.Registry.Find(st.Tenant, st.Repository)
	// The file is stored as format 1 did, and lies far back in the history.
	video := []byte(strings.Repeat("frame\n", 3<<20))
	id, key := plumbing.ComputeHash(plumbing.BlobObject, video), "\x7f\x00\x00\x00\x00\x00\x00\x00"
	require.NoError(t, r.Store.Update(func(tx *gitstore.Tx) error {
		return tx.Apply(
			gitstore.Write{Bucket: "object.data", Key: key, Value: append([]byte{byte(plumbing.BlobObject)}, s2.Encode(nil, video)...)},
			gitstore.Write{Bucket: "object.index", Key: string(id[:]), Value: []byte(key)})
	}))
	remote.Commit("refs/heads/main", "Video", st.Files{"video.bin": string(video)})
	for i := range 20 {
		remote.Commit("refs/heads/main", "Later", st.Files{"video.bin": st.Deleted, "docs/a.md": fmt.Sprintln(i)})
	}
	require.NoError(t, delivery.Sync(t.Context(), r))

	service, caller := maintain(t, d)
	for _, c := range []struct {
		left int64
		ok   bool
	}{{0, false}, {1 << 20, true}} {
		ctx, end := budget.Begin(t.Context())
		require.NoError(t, r.Job(ctx).Keep(budget.DefaultLimit/3-c.left))
		result, err := service.Verify(ctx, caller, st.Tenant, st.Repository)
		end()
		require.NoError(t, errors.Join(err, r.Store.View(func(*gitstore.Tx) error { return nil })), "it is not quarantined")
		require.Equal(t, c.ok, result.OK, result.Repositories[0].Problem)
	}
}

func TestVerifyReadsTheIndex(t *testing.T) {
	d := domaintest.New(t, st.Options{})
	service, caller := maintain(t, d)
	require.True(t, st.Must(service.Verify(t.Context(), caller, "", ""))(t).OK)
	require.NoError(t, gitstore.New(d.Root.Index()).Update(func(tx *gitstore.Tx) error {
		return tx.Apply(gitstore.Write{Bucket: "directory.members", Key: gitstore.Key(st.Tenant, st.Reader), Value: []byte("not a record")})
	}))
	result := st.Must(service.Verify(t.Context(), caller, "", ""))(t)
	require.False(t, result.OK)
	require.Contains(t, result.IndexProblem.Detail, "directory.members")
	require.NoError(t, d.Root.Check(), "the service goes on")
}
