package bench

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
)

var gitEnvironment = []string{
	"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
	"GIT_AUTHOR_NAME=Ada", "GIT_AUTHOR_EMAIL=" + person, "GIT_COMMITTER_NAME=Ada", "GIT_COMMITTER_EMAIL=" + person,
}

// git runs stock git in the row's folder, without the user's configuration.
func (r *row) git(input io.Reader, args ...string) error {
	_, err := r.gitOutput(input, args...)
	return err
}

func (r *row) gitOutput(input io.Reader, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(r.ctx, "git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.dir, gitEnvironment, input, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git: %w: %s", err, &stderr)
	}
	return string(out), nil
}

// bareRepository makes NAME.git with the picker's documents, and further
// commits that each change three of them.
func (r *row) bareRepository(name string, e *changePicker, commits int) error {
	var stream bytes.Buffer
	changed := e.documents
	for i := range commits {
		if i > 0 {
			changed = e.next(i % clients)
		}
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Ada <%s> %d +0000\ndata 7\nChange\n", person, 1_700_000_000+i)
		for _, d := range changed {
			content := d.content()
			fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", d.path(), len(content), content)
		}
	}
	if err := r.git(nil, "init", "--bare", "--initial-branch=main", name+".git"); err != nil {
		return err
	}
	if err := r.git(&stream, "-C", name+".git", "fast-import", "--quiet"); err != nil {
		return err
	}
	// As a forge keeps it: with deltas, and a bitmap that makes clones quick.
	return r.git(nil, "-C", name+".git", "repack", "-adfq")
}

// serveGit serves the row's bare repositories with git http-backend.
func (r *row) serveGit() (url string, err error) {
	program, err := find("git")
	if err != nil {
		return "", err
	}
	server := httptest.NewUnstartedServer(&cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Dir: r.dir, Logger: log.New(io.Discard, "", 0),
		Env: append([]string{"GIT_PROJECT_ROOT=" + r.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bench"}, gitEnvironment...),
	})
	server.Listener = countingListener{server.Listener, &r.fromRemote}
	server.Start()
	r.cleanup(server.Close)
	return server.URL, nil
}

// countingListener adds up what its connections send.
type countingListener struct {
	net.Listener
	sent *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countingConn{conn, l.sent}, err
}

type countingConn struct {
	net.Conn
	sent *atomic.Int64
}

func (c countingConn) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.Conn.Write(p)
}

// commit changes documents in a clone.
func (r *row) commit(clone string, changed []document) error {
	for _, d := range changed {
		if err := os.WriteFile(filepath.Join(r.dir, clone, d.path()), d.content(), 0o600); err != nil {
			return err
		}
	}
	return r.git(nil, "-C", clone, "commit", "-qam", "Change")
}
