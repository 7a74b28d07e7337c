// Package gittest gives tests real Git remotes on loopback: a bare [Repo], that
// repository behind git http-backend ([Server], with faults to inject) or
// OpenSSH ([SSHServer]), and a stand-in for GitHub's token endpoint ([GitHubApp]).
//
// Stock git runs here without the machine's or the user's configuration.
package gittest

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Main is the default branch of every Repo.
const Main = "refs/heads/main"

func environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=Pat Doe", "GIT_AUTHOR_EMAIL=pat@example.test",
		"GIT_COMMITTER_NAME=Pat Doe", "GIT_COMMITTER_EMAIL=pat@example.test",
	}
}

// Command prepares stock git, to run in dir.
func Command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-c", "init.defaultBranch=main", "-c", "gc.auto=0"}, args...)...)
	cmd.Dir, cmd.Env = dir, environment()
	return cmd
}

// Git runs stock git, which must succeed, and returns its trimmed output.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	return strings.TrimSpace(string(Pipe(t, dir, "", args...)))
}

// Pipe is Git with an input, and the output as it is.
func Pipe(t testing.TB, dir, input string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := Command(dir, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "git %s: %s%.2000s", strings.Join(args, " "), &stderr, output)
	return output
}

// Repo is a bare repository that lasts as long as its test.
type Repo struct {
	Dir string
	t   testing.TB
}

// NewRepo makes an empty repository. args are added to git init.
func NewRepo(t testing.TB, args ...string) *Repo {
	t.Helper()
	r := &Repo{filepath.Join(t.TempDir(), "handbook.git"), t}
	Git(t, "", slices.Concat([]string{"init", "--quiet", "--bare", "--template="}, args, []string{r.Dir})...)
	return r
}

// Git runs stock git in the repository.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return Git(r.t, r.Dir, args...)
}

// Commit adds a commit to a ref, as another writer would, and returns its id.
// The ref, given in full, is created without history if it is absent. A file
// with empty content is deleted.
func (r *Repo) Commit(ref, message string, files map[string]string) string {
	r.t.Helper()
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter Pat Doe <pat@example.test> %d +0000\ndata %d\n%s\n",
		ref, time.Now().Unix(), len(message), message)
	if parent := r.Refs()[ref]; parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if content := files[path]; content == "" {
			fmt.Fprintf(&script, "D %s\n", path)
		} else {
			fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", path, len(content), content)
		}
	}
	script.WriteString("\nget-mark :1\n")
	return strings.TrimSpace(string(Pipe(r.t, r.Dir, script.String(), "fast-import", "--quiet")))
}

// Refs maps every full ref name to its id.
func (r *Repo) Refs() map[string]string {
	r.t.Helper()
	refs := map[string]string{}
	for line := range strings.Lines(r.Git("for-each-ref", "--format=%(refname) %(objectname)")) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[name] = id
	}
	return refs
}

// Hook installs a shell script as a hook, such as pre-receive. An empty script
// lets everything pass.
func (r *Repo) Hook(name, script string) {
	r.t.Helper()
	hooks := filepath.Join(r.Dir, "hooks")
	require.NoError(r.t, os.MkdirAll(hooks, 0o755))
	require.NoError(r.t, os.WriteFile(filepath.Join(hooks, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

// save writes a private file that lasts as long as the test.
func save(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}
