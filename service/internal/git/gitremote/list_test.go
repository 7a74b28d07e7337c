package gitremote_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/internal/git/gitremote"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/testkit/gittest"
)

// crowd gives a repository a first commit and many refs, whose list has about 100 KB.
func crowd(t *testing.T, repo *gittest.Repo) ID {
	tip := repo.Commit(trunk, "First", map[string]string{"a.md": "a\n"})
	var script strings.Builder
	for n := range 400 {
		fmt.Fprintf(&script, "create refs/heads/old/%0200d %s\n", n, tip)
	}
	gittest.Pipe(t, repo.Dir, script.String(), "update-ref", "--stdin")
	return id(tip)
}

func TestListHasExactlyWhatStartsWithAPrefix(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, remote *gitremote.Remote) {
		tip := repo.Commit(trunk, "First", map[string]string{"a.md": "a\n"})
		names := []string{trunk, trunk + "-2", topic, state, "refs/tags/v1"}
		for _, name := range names {
			repo.Git("update-ref", name, tip)
		}
		random := rand.New(rand.NewPCG(1, 2))
		for round := range 8 {
			var prefixes []string
			for range 1 + random.IntN(3) {
				name := names[random.IntN(len(names))]
				prefixes = append(prefixes, name[:len(name)-random.IntN(8)])
			}
			want := gitremote.Advertisement{Refs: map[string]ID{}}
			for _, name := range names {
				if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
					want.Refs[name] = id(tip)
				}
			}
			if round%2 == 0 {
				prefixes, want.Head = append(prefixes, "HEAD"), trunk
			}
			for n := range round / 7 * 2000 {
				prefixes = append(prefixes, fmt.Sprintf("refs/absent/%04d", n))
			}
			listed, err := remote.List(t.Context(), prefixes...)
			require.NoError(t, err)
			require.Equal(t, want, listed)
		}
	})
}

func TestVersion2SendsOnlyTheRefsThatAreAskedFor(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	tip, web, shell := crowd(t, repo), gittest.Serve(t, repo), gittest.ServeSSH(t, repo)
	for _, remote := range []*gitremote.Remote{dial(t, overHTTPS(t, web)), dial(t, overSSH(t, shell))} {
		listed, err := remote.List(t.Context(), trunk)
		require.NoError(t, err)
		require.Equal(t, map[string]ID{trunk: tip}, listed.Refs)
		require.NoError(t, remote.Fetch(t.Context(), []ID{tip}, nil, &strings.Builder{}))
	}
	require.Less(t, web.Bytes()+shell.Bytes(), 10_000)
}

func TestALongAdvertisementIsNotReadBeforeEveryPush(t *testing.T) {
	t.Parallel()
	server, w, ctx := gittest.NewServer(t), newWork(t), t.Context()
	tip, remote := crowd(t, server.Repo), dial(t, overHTTPS(t, server))
	_, err := remote.List(ctx, trunk)
	require.NoError(t, err)
	require.NoError(t, remote.Push(ctx, []Update{{Ref: topic, New: w.first}}, w.pack))

	before := server.Bytes()
	require.NoError(t, remote.Push(ctx, []Update{{Ref: topic, Old: w.first, New: w.second}, {Ref: state, New: w.second}}, nil))
	for _, stale := range []Update{{Ref: trunk}, {Ref: trunk, Old: ID{1}}} {
		require.False(t, failed(t, remote.Push(ctx, []Update{stale}, nil), gitremote.LeaseLost, "another writer").Sent)
	}
	failed(t, remote.Push(ctx, []Update{{Ref: "refs/heads/proposal", New: tip}}, nil), gitremote.Refused, "in the way")
	require.Less(t, server.Bytes()-before, 10_000)
	require.Equal(t, 1, server.Calls(gittest.Lease))

	// Only the whole list shows a ref that stands where a folder has to go.
	below := []Update{{Ref: topic + "/below", New: tip}}
	require.Error(t, remote.Push(ctx, below, nil))
	failed(t, remote.Push(ctx, below, nil), gitremote.Refused, "in the way")
}

func TestARemoteThatLosesVersion2IsNeverTakenForEmpty(t *testing.T) {
	t.Parallel()
	server := gittest.NewServer(t)
	tip, remote := server.Commit(trunk, "First", map[string]string{"a.md": "a\n"}), dial(t, overHTTPS(t, server))
	_, err := remote.List(t.Context())
	require.NoError(t, err)
	server.OnlyVersion0(true)
	_, err = remote.List(t.Context())
	failed(t, err, gitremote.Unreachable, "")
	listed, err := remote.List(t.Context())
	require.NoError(t, err)
	require.Equal(t, map[string]ID{trunk: id(tip)}, listed.Refs)
}

func TestOnlyTheRefsThatAreKeptAreCounted(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, remote *gitremote.Remote) {
		crowd(t, repo)
		b := budget.New(8 << 20)
		others, free := budget.Begin(t.Context())
		require.NoError(t, b.NewShare().Job(others).Keep(1<<20))
		require.NoError(t, b.NewShare().Job(others).Keep(1<<20))
		ctx, end := budget.Begin(t.Context())
		defer end()
		counted := remote.For(b.NewShare().Job(ctx))

		_, err := counted.List(ctx, trunk)
		require.NoError(t, err)
		_, err = counted.List(ctx)
		require.Equal(t, projection.Overloaded, projection.CodeOf(err))
		free()
		listed, err := counted.List(ctx)
		require.NoError(t, err)
		require.Len(t, listed.Refs, 401)
	})
}
