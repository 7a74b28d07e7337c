package githttp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const address = "/git/" + st.Tenant + "/" + st.Repository + "/docs.git"

// served is a service whose project docs has a history.
type served struct {
	*st.Service
	t     testing.TB
	admin st.Member
	token string
	edits int
}

func serve(t testing.TB, commits int) *served {
	service := st.Start(t, st.Options{})
	s := &served{Service: service, t: t, admin: service.As(st.Admin), token: service.AgentToken(st.Reader, "docs")}
	s.admin.Land("docs", st.Files{"docs/same.md": "same\n", "docs/a.md": s.text()})
	s.tip() // a history begins when it is first asked for
	for range commits - 1 {
		s.change()
	}
	return s
}

// text is long enough to be sent as a delta.
func (s *served) text() string { return strings.Repeat("a line\n", 40) + fmt.Sprintln(s.edits) }

func (s *served) change() {
	s.edits++
	s.admin.Land("docs", st.Files{"docs/a.md": s.text()})
}

func (s *served) tip() string {
	a := s.Do(s.token, "GET", address+"/info/refs?service=git-upload-pack", "")
	before, _, found := strings.Cut(a.Body, " HEAD\x00")
	require.True(s.t, found, a.Body)
	return before[len(before)-40:]
}

func (s *served) url() string { return s.urlWith(s.token) }

func (s *served) urlWith(token string) string {
	return strings.Replace(s.URL, "://", "://anybody:"+token+"@", 1) + address
}

func (s *served) clone(args ...string) string {
	dir := s.t.TempDir()
	gittest.Git(s.t, dir, append([]string{"clone", "--template=", s.url(), "."}, args...)...)
	return dir
}

// holds checks that a clone is sound, at the tip, and has so many commits.
func (s *served) holds(dir string, commits int) {
	s.t.Helper()
	gittest.Git(s.t, dir, "fsck", "--strict")
	log := strings.Fields(gittest.Git(s.t, dir, "rev-list", "origin/main"))
	require.Len(s.t, log, commits)
	require.Equal(s.t, s.tip(), log[0])
}

func (s *served) fails(dir string, args ...string) string {
	s.t.Helper()
	output, err := gittest.Command(dir, args...).CombinedOutput()
	require.Error(s.t, err, "%s", output)
	return string(output)
}

func TestStockGitClones(t *testing.T) {
	t.Parallel()
	s := serve(t, 3)
	for _, version := range []string{"0", "1", "2"} {
		listed := gittest.Git(t, "", "-c", "protocol.version="+version, "ls-remote", "--symref", strings.TrimSuffix(s.url(), ".git"))
		require.Equal(t, fmt.Sprintf("ref: refs/heads/main\tHEAD\n%s\tHEAD\n%[1]s\trefs/heads/main", s.tip()), listed)
	}
	for args, commits := range map[string]int{
		"": 3, "--depth=1 --branch=main -c protocol.version=0": 1, "--single-branch -c protocol.version=1": 3,
		"--filter=blob:none --depth=2": 2, "--shallow-since=2001-01-01": 3,
	} {
		dir := s.clone(strings.Fields(args)...)
		s.holds(dir, commits)
		require.Equal(t, s.text(), string(st.Must(os.ReadFile(filepath.Join(dir, "docs/a.md")))(t)), args)
	}
	assert.Contains(t, s.fails(t.TempDir(), "clone", "--shallow-since=2099-01-01", s.url()), "No commit is that recent")
}

func TestStockGitFollowsChanges(t *testing.T) {
	t.Parallel()
	s := serve(t, 4)
	whole, shallow := s.clone(), s.clone("--depth=1")

	// So many commits of its own take several rounds, and bodies that are compressed or chunked.
	var own strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&own, "commit refs/heads/own\ncommitter a <a@example.test> %d +0000\ndata 0\n", 4_000_000_000+i)
	}
	gittest.Pipe(t, whole, own.String(), "fast-import", "--quiet")
	for _, buffer := range []string{"1m", "65k"} {
		s.change()
		output := st.Must(gittest.Command(whole, "-c", "http.postBuffer="+buffer, "-c", "fetch.unpackLimit=1", "pull", "--progress").CombinedOutput())(t)
		require.Contains(t, string(output), "(4/4), ", "a commit, two folders and a file")
	}
	s.holds(whole, 6)

	gittest.Git(t, shallow, "pull")
	s.holds(shallow, 3)
	s.change()
	gittest.Git(t, shallow, "fetch", "--deepen=2")
	s.holds(shallow, 6)
	gittest.Git(t, shallow, "fetch", "--unshallow")
	s.holds(shallow, 7)
	require.NoFileExists(t, filepath.Join(shallow, ".git/shallow"))
	gittest.Git(t, shallow, "fetch", "--depth=1")
	s.holds(shallow, 1)

	st.Must(s.admin.Recall(t.Context(), api.CreateRecall{Path: "docs/a.md", Reason: "Wrong"}))(t)
	for _, dir := range []string{whole, shallow} {
		output := st.Must(gittest.Command(dir, "fetch", "--progress").CombinedOutput())(t)
		s.holds(dir, 1)
		require.Contains(t, string(output), "forced update")
		require.Contains(t, string(output), "clone again")
	}
}

func TestGitShowsWhyItIsRefused(t *testing.T) {
	t.Parallel()
	s := serve(t, 1)
	dir := s.clone()
	assert.Contains(t, s.fails(dir, "push", "origin", "HEAD:other"), "remote:     anteroom propose -m TITLE")
	assert.Contains(t, s.fails(dir, "fetch", "origin", strings.Repeat("1", 40)), "remote error: Only the commits of main")
	for url, why := range map[string]string{
		s.urlWith("wrong"):                                "anteroom login",
		s.urlWith(s.admin.Token):                          "takes an agent token",
		strings.Replace(s.url(), "docs.git", "skills", 1): "no such project",
		strings.Replace(s.url(), "/docs.git", ".git", 1):  "/git/TENANT/REPOSITORY/PROJECT.git",
	} {
		assert.Regexp(t, "remote: .*"+why, s.fails(dir, "ls-remote", url))
	}
	dumb := gittest.Command(dir, "fetch")
	dumb.Env = append(dumb.Env, "GIT_SMART_HTTP=0")
	output, _ := dumb.CombinedOutput()
	assert.Contains(t, string(output), "remote: Only Git's smart HTTP")

	// The 401 has Git ask its helper.
	gittest.Git(t, dir, "-c", "credential.helper=!echo username=x; echo password="+s.token+"; :", "ls-remote", s.URL+address)
}
