package upstream

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/testkit/gittest"
)

func open(t *testing.T, typed string, environ ...string) *Repository {
	address, err := ParseAddress(typed)
	require.NoError(t, err)
	r, err := Open(t.Context(), address, append([]string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}, environ...))
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, r.Close())
		require.NoDirExists(t, r.dir)
	})
	return r
}

func TestAnAddressKeepsItsCredentialForGitAlone(t *testing.T) {
	t.Parallel()
	for typed, public := range map[string]string{
		"https://ada:s3cret@example.test/a.git": "https://example.test/a.git",
		"https://s3cret@example.test/a.git":     "https://example.test/a.git",
		"ssh://git:s3cret@example.test/a.git":   "ssh://git@example.test/a.git",
		"git@example.test:a.git":                "git@example.test:a.git",
	} {
		address, err := ParseAddress(typed)
		require.NoError(t, err)
		require.Equal(t, public, address.String())
		require.NotContains(t, address.redact("cannot reach '"+address.forGit()+"'"), "s3cret")
	}
	for _, typed := range []string{"", "--upload-pack=s3cret", "ext::s3cret", "s3cret@example.test/a", "ada:s3cret@example.test/a", "https://ada:s3cret/x@example.test/a"} {
		_, err := ParseAddress(typed)
		require.Error(t, err, typed)
		require.NotContains(t, err.Error(), "s3cret")
	}
	here, err := ParseAddress(".")
	require.NoError(t, err)
	require.True(t, filepath.IsAbs(here.String()))
}

func TestOnlyTheHistoryThatIsNeededIsFetched(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), gittest.NewRepo(t)
	oldest := repo.Commit(gittest.Main, "Start", texts{"s/a": "0"})
	from := repo.Commit(gittest.Main, "Copied here", texts{"s/a": "1"})
	inside := repo.Commit(gittest.Main, "Change s", texts{"s/a": "2"})
	newest := repo.Commit(gittest.Main, "Change another", texts{"t/a": "2"})
	repo.Git("-c", "user.name=a", "-c", "user.email=a@example.test", "tag", "-am", "One", "v1", from)

	r := open(t, repo.Dir)
	for ref, want := range map[string]string{"": newest, "main": newest, "v1": from, from: from} {
		commit, named, err := r.Resolve(ctx, ref)
		require.NoError(t, err)
		require.Equal(t, []any{want, ref != from}, []any{commit, named})
	}
	for _, unneeded := range []string{oldest, inside} {
		_, err := r.find(ctx, unneeded)
		require.ErrorIs(t, err, ErrNoCommit)
	}
	log, err := r.Log(ctx, from, newest, "", "s")
	require.NoError(t, err)
	require.Equal(t, Log{true, []string{inside[:12] + " Change s"}}, log)
	log, err = r.Log(ctx, newest, from, "v1", "s")
	require.NoError(t, err)
	require.False(t, log.Follows)

	commit, named, err := open(t, repo.Dir).Resolve(ctx, oldest[:8])
	require.NoError(t, err)
	require.Equal(t, []any{oldest, false}, []any{commit, named})
	_, err = r.Commit(ctx, strings.Repeat("1", fullID))
	require.ErrorIs(t, err, ErrNoCommit)
}

func TestAServerWithAPasswordAndTheOldProtocol(t *testing.T) {
	t.Parallel()
	server := gittest.NewServer(t)
	server.OnlyVersion0(true)
	older := server.Commit(gittest.Main, "One", texts{"a": "1"})
	server.Commit(gittest.Main, "Two", texts{"a": "2"})
	as := func(token string) *Repository {
		return open(t, strings.Replace(server.URL, "://", "://"+server.Username+":"+token+"@", 1), "GIT_SSL_CAINFO="+server.CAFile)
	}
	r := as(server.Token)
	_, _, err := r.Resolve(t.Context(), "")
	require.NoError(t, err)
	commit, err := r.Commit(t.Context(), older)
	require.NoError(t, err)
	require.Equal(t, older, commit)

	_, _, err = as("wrong-s3cret").Resolve(t.Context(), "")
	var refused *GitError
	require.ErrorAs(t, err, &refused)
	require.NotEmpty(t, refused.Said)
	require.NotContains(t, strings.Join(refused.Said, "\n"), "s3cret")

	ctx, interrupt := context.WithCancel(t.Context())
	server.Intercept(func(*gittest.Call) gittest.Fault {
		interrupt()
		return gittest.Down
	})
	_, _, err = as(server.Token).Resolve(ctx, "")
	require.ErrorIs(t, err, context.Canceled)
}

func TestAFetchIsBounded(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	repo.Commit(gittest.Main, "One", texts{"a": "1"})
	r := open(t, repo.Dir)
	r.room = 1000
	_, _, err := r.Resolve(t.Context(), "")
	require.ErrorIs(t, err, ErrTooLarge)
}

func TestGitGetsThePersonsConfigurationButNoHookTokenOrRepository(t *testing.T) {
	t.Parallel()
	repo, other, home := gittest.NewRepo(t), gittest.NewRepo(t), t.TempDir()
	want := repo.Commit(gittest.Main, "One", texts{"a": "1"})
	for name, content := range (texts{
		".gitconfig": "[core]\nhooksPath = " + home + "\n[uploadpack]\npackObjectsHook = " + home + "/pack\n" +
			"[url \"" + repo.Dir + "\"]\ninsteadOf = file:///elsewhere\n",
		"reference-transaction": "#!/bin/sh\n: > " + home + "/ran\n",
		"pack":                  "#!/bin/sh\nenv > " + home + "/environment\nexec \"$@\"\n",
	}) {
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o700))
	}
	r := open(t, "file:///elsewhere", "HOME="+home, "ANTEROOM_TOKEN=s3cret", "GIT_DIR="+other.Dir, "GIT_WORK_TREE="+home,
		"GIT_OBJECT_DIRECTORY="+other.Dir+"/objects", "GIT_NAMESPACE=other", "GIT_DEFAULT_HASH=sha256")
	commit, _, err := r.Resolve(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, want, commit)
	require.NoFileExists(t, filepath.Join(home, "ran"))
	seen, err := os.ReadFile(filepath.Join(home, "environment"))
	require.NoError(t, err)
	require.NotContains(t, string(seen), "s3cret")
	require.Contains(t, other.Git("count-objects", "-v"), "in-pack: 0")
}

func TestWhatCannotBeCopiedIsNamed(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), gittest.NewRepo(t)
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
	first := repo.Commit(gittest.Main, "One", texts{
		"LICENSE.txt": "1", "all/NOTICE": "1", "other/LICENSE": "1", "all/s/SKILL.md": steps, "all/s/.gitattributes": "* export-ignore eol=crlf",
		"all/s/font.ttf": pointer, "all/s/" + layout.OriginFile: "{}", "all/s/in/Anteroom-Origin.json": "{}", "all/s/.github/workflows/a.yml": "1",
		"all/s/a" + OurSuffix: "1", "all/s/link": "a file at first",
	})
	commit := strings.TrimSpace(string(gittest.Pipe(t, repo.Dir, "commit "+gittest.Main+"\nmark :1\ncommitter A <a@example.test> 1 +0000\ndata 0\nfrom "+first+
		"\nM 120000 inline all/s/link\ndata 8\nSKILL.md\nM 100755 inline all/s/run\ndata 2\n#!\nM 160000 "+first+" all/s/module\n\nget-mark :1\n", "fast-import", "--quiet")))
	r := open(t, "file://"+repo.Dir)
	for _, id := range []string{first, commit} {
		_, err := r.Commit(ctx, id)
		require.NoError(t, err)
	}
	folder, err := r.Read(ctx, commit, "all/s", "skills/s")
	require.NoError(t, err)
	require.Equal(t, texts{"SKILL.md": steps, ".gitattributes": "* export-ignore eol=crlf", "run": "#!"}.files(), folder.Files)
	causes := texts{
		"font.ttf": "LFS", "link": "symlink", "module": "submodule", layout.OriginFile: "origin", "in/Anteroom-Origin.json": "origin",
		".github/workflows/a.yml": "workflow", "a" + OurSuffix: "keeps that name",
	}
	require.Len(t, folder.LeftOut, len(causes))
	for _, skipped := range folder.LeftOut {
		require.Contains(t, causes, skipped.Path)
		require.Contains(t, skipped.Reason, causes[skipped.Path])
	}
	require.Contains(t, folder.LeftOut, api.Skipped{Path: "link", Reason: "it is a symlink"})

	base, err := r.Read(ctx, first, "all/s", "skills/s")
	require.NoError(t, err)
	require.Contains(t, Merge(base.Files, base.Files, folder).Files, "link", "a file that became a symlink was not deleted")

	licences, err := r.Licences(ctx, commit, "all/s")
	require.NoError(t, err)
	require.Equal(t, []string{"LICENSE.txt", "all/NOTICE"}, licences)
	for _, missing := range []string{"s", "all/s/link", "all/s/SKILL.md", "all/*"} {
		_, err = r.Read(ctx, commit, missing, "skills/s")
		require.ErrorIs(t, err, ErrNoFolder)
	}
}
