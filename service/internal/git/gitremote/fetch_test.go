package gitremote_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/service/internal/git/gitremote"
	"anteroom/service/internal/testkit/gittest"
)

func TestFetchSendsOnlyWhatIsNew(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, remote *gitremote.Remote) {
		mirror := gittest.NewRepo(t)
		fetch := func(want string, haves ...ID) (objects byte) {
			var pack bytes.Buffer
			require.NoError(t, remote.Fetch(t.Context(), []ID{id(want)}, haves, &pack))
			gittest.Pipe(t, mirror.Dir, pack.String(), "index-pack", "--stdin", "--fix-thin", "--strict")
			mirror.Git("update-ref", trunk, want)
			return pack.Bytes()[11]
		}
		first := repo.Commit(trunk, "First", map[string]string{"a.md": "a\n", "b.md": "b\n", "c.md": "c\n"})
		require.EqualValues(t, 5, fetch(first))
		second := repo.Commit(trunk, "Second", map[string]string{"a.md": "A\n"})
		require.EqualValues(t, 3, fetch(second, id(strings.Repeat("1", 40)), id(first)))
		mirror.Git("fsck", "--strict")
	})
}

func TestListLeavesOutPeeledTags(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, remote *gitremote.Remote) {
		tip := repo.Commit("refs/heads/café", "First", map[string]string{"a.md": "a\n"})
		repo.Git("tag", "-m", "One", "v1", tip)
		listed, err := remote.List(t.Context())
		require.NoError(t, err)
		require.Equal(t, map[string]ID{"refs/heads/café": id(tip), "refs/tags/v1": id(repo.Git("rev-parse", "v1"))}, listed.Refs)
		require.Empty(t, listed.Head)
	})
}

func TestFetchOfATipThatHasGone(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, remote *gitremote.Remote) {
		gone := []ID{id(repo.Commit(topic, "Gone", map[string]string{"a.md": "a\n"}))}
		repo.Git("update-ref", "-d", topic)
		repo.Git("prune") // version 2 sends whatever the remote still has
		failed(t, remote.Fetch(t.Context(), gone, nil, io.Discard), gitremote.LeaseLost, "changed while")
		repo.Commit(trunk, "Stays", map[string]string{"b.md": "b\n"})
		failed(t, remote.Fetch(t.Context(), gone, nil, io.Discard), gitremote.LeaseLost, "changed while")
	})
}

func TestSHA256RemoteIsRefusedByName(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, remote *gitremote.Remote) {
		repo.Commit(trunk, "First", map[string]string{"a.md": "a\n"})
		_, err := remote.List(t.Context())
		failed(t, err, gitremote.Unsupported, "SHA-256")
	}, "--object-format=sha256")
}

func TestShallowRemoteIsRefusedByName(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, remote *gitremote.Remote) {
		tip := repo.Commit(trunk, "First", map[string]string{"a.md": "a\n"})
		require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, "shallow"), []byte(tip+"\n"), 0o644))
		failed(t, remote.Fetch(t.Context(), []ID{id(tip)}, nil, io.Discard), gitremote.Unsupported, "shallow")
		failed(t, remote.Check(t.Context()), gitremote.Unsupported, "shallow")
	})
}

func TestBrokenReadIsNeverAnEmptyRemote(t *testing.T) {
	t.Parallel()
	server := gittest.NewServer(t)
	tip := []ID{id(server.Commit(trunk, "First", map[string]string{"a.md": "a\n"}))}
	remote := dial(t, overHTTPS(t, server))
	for _, fault := range []gittest.Fault{gittest.Drop, gittest.Empty, gittest.Down, gittest.Truncate} {
		server.Always(fault)
		_, err := remote.List(t.Context())
		failed(t, err, gitremote.Unreachable, "")
		server.Intercept(func(c *gittest.Call) gittest.Fault {
			return map[gittest.Step]gittest.Fault{gittest.Fetch: fault}[c.Step]
		})
		failed(t, remote.Fetch(t.Context(), tip, nil, io.Discard), gitremote.Unreachable, "")
	}
	server.Heal()
	require.NoError(t, remote.Fetch(t.Context(), tip, nil, io.Discard))
}

func TestOurOwnWriteErrorIsNotBlamedOnTheRemote(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, remote *gitremote.Remote) {
		tip := id(repo.Commit(trunk, "First", map[string]string{"a.md": "a\n"}))
		reader, closed := io.Pipe()
		require.NoError(t, reader.Close())
		require.Equal(t, io.ErrClosedPipe, remote.Fetch(t.Context(), []ID{tip}, nil, closed))
	})
}

func TestSilentAndAbsentRemotes(t *testing.T) {
	t.Parallel()
	key, public := gittest.NewSSHKey(t)
	for _, scheme := range []string{"https", "http", "ssh"} {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		cfg := &config.Remote{URL: address(t, scheme+"://"+silent.Addr().String()+"/a.git")}
		if scheme == "ssh" {
			cfg.SSHKey, cfg.KnownHosts = config.NewSecret(string(key)), knownHost("*", public)
		}
		remote := dialWithin(t, cfg, 50*time.Millisecond)
		_, err = remote.List(t.Context())
		failed(t, err, gitremote.Unreachable, "in time")
		failed(t, remote.Fetch(t.Context(), []ID{{1}}, nil, io.Discard), gitremote.Unreachable, "in time")

		require.NoError(t, silent.Close())
		_, err = dial(t, cfg).List(t.Context())
		failed(t, err, gitremote.Unreachable, "refused the connection")
	}
}

func TestCancelledPushIsUnknown(t *testing.T) {
	t.Parallel()
	server, w := gittest.NewServer(t), newWork(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server.Intercept(func(c *gittest.Call) gittest.Fault {
		if c.Step != gittest.Push {
			return gittest.None
		}
		cancel()
		return gittest.Hang
	})
	err := dial(t, overHTTPS(t, server)).Push(ctx, []Update{{Ref: trunk, New: w.first}}, w.pack)
	require.True(t, failed(t, err, gitremote.Unknown, "ended before").Sent)
}
