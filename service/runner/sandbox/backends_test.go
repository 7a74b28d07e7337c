package sandbox_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/sandboxtest"
	"anteroom/service/runner/policy"
	"anteroom/service/runner/sandbox"
	"anteroom/service/runner/sandbox/bubblewrap"
	"anteroom/service/runner/sandbox/docker"
)

var files = []api.SandboxFile{
	{Path: "skills/greet/run.sh", Content: []byte("#!/bin/sh\necho hello\n"), Executable: true},
	{Path: "skills/greet/SKILL.md", Content: []byte("# Greet\n")},
}

// rig is one real back end.
type rig struct {
	*testing.T
	backend sandbox.Backend
	image   string
	mounts  map[string]string
}

func eachBackend(t *testing.T, test func(rig)) {
	t.Run("bubblewrap", func(t *testing.T) {
		sandboxtest.Bubblewrap(t)
		test(rig{T: t, backend: bubblewrap.New(rand.Text())})
	})
	t.Run("docker", func(t *testing.T) { test(dockerRig(t)) })
}

func dockerRig(t *testing.T) rig {
	sandboxtest.Docker(t)
	backend, err := docker.New(rand.Text())
	require.NoError(t, err)
	return rig{T: t, backend: backend, image: sandboxtest.Image}
}

func (r rig) provision(written string) (sandbox.Sandbox, policy.Plan) {
	r.Helper()
	plan, err := policy.Closed().With([]byte(written), policy.OneShot, api.Grants{Egress: true, Mounts: []string{"data"}})
	require.NoError(r, err)
	box, err := r.backend.Provision(r.Context(), sandbox.Spec{Image: r.image, Plan: plan, Files: files, Mounts: r.mounts})
	require.NoError(r, err)
	r.Cleanup(func() { require.NoError(r, box.Close(context.Background())) })
	require.NoError(r, box.Start(r.Context()))
	return box, plan
}

// terminal is a command that is running.
type terminal struct {
	*testing.T
	sandbox.Process
	lines *bufio.Reader
}

func (r rig) exec(box sandbox.Sandbox, plan policy.Plan, args ...string) terminal {
	r.Helper()
	process, err := box.Exec(r.Context(), sandbox.Command{Args: args, Plan: plan, Size: api.TerminalSize{Cols: 80, Rows: 24}})
	require.NoError(r, err)
	hung := time.AfterFunc(time.Minute, process.Kill)
	r.Cleanup(func() { hung.Stop() })
	return terminal{r.T, process, bufio.NewReader(process)}
}

func (r rig) start(written, script string) terminal {
	r.Helper()
	box, plan := r.provision(written)
	return r.exec(box, plan, "sh", "-c", script)
}

func (r rig) run(written, script string) string {
	r.Helper()
	output, _ := r.start(written, script).finish()
	return output
}

func (t terminal) expect(want string) {
	t.Helper()
	for seen := ""; !strings.Contains(seen, want); {
		line, err := t.lines.ReadString('\n')
		seen += line
		require.NoError(t, err, "wanted %q, saw %q", want, seen)
	}
}

func (t terminal) finish() (string, sandbox.Exit) {
	t.Helper()
	output, err := io.ReadAll(t.lines)
	require.NoError(t, err)
	exit, err := t.Wait()
	require.NoError(t, err)
	return strings.ReplaceAll(string(output), "\r\n", "\n"), exit
}

// outside is the control: the same script with no sandbox, on its own copy of the files.
func outside(t *testing.T, script string) string {
	t.Helper()
	dir := t.TempDir()
	for _, f := range files {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(f.Path)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, f.Path), f.Content, os.FileMode(sandbox.Mode(f))))
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir = dir
	output, _ := cmd.CombinedOutput()
	return string(output)
}
