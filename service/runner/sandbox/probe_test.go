package sandbox_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/sandboxtest"
	"anteroom/service/runner/sandbox"
	"anteroom/service/runner/sandbox/bubblewrap"
	"anteroom/service/runner/sandbox/docker"
)

func TestProbesPassInRealSandboxes(t *testing.T) {
	eachBackend(t, func(r rig) {
		report, err := sandbox.Probe(r.Context(), r.backend, r.image, map[string]string{"data": sandboxtest.Folder(r)})
		require.NoError(r, err)
		assert.Empty(r, report.Obstacle())
		assert.Empty(r, report.Lacks(api.ProbeCredentialMounts))

		report, err = sandbox.Probe(r.Context(), r.backend, r.image, map[string]string{"data": filepath.Join(r.TempDir(), "absent")})
		require.Error(r, err)
		assert.Empty(r, report.Obstacle())
		assert.Equal(r, api.ReasonMountFailed, report.Lacks(api.ProbeCredentialMounts))
		if r.image != "" {
			assert.Equal(r, api.ReasonNotInImage, report.Lacks(api.ProbeBrowser))
			assert.Equal(r, api.ReasonNotInImage, report.Lacks(api.ProbeAgentPrograms))
		}
	})
}

// onlyProgram leaves one shell script on PATH, or nothing.
func onlyProgram(t *testing.T, name, script string) {
	dir := sandboxtest.Folder(t)
	t.Setenv("PATH", dir)
	if script != "" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755))
	}
}

func TestABubblewrapThatCannotLaunchIsUnavailable(t *testing.T) {
	for script, want := range map[string]api.Reason{
		``: api.ReasonNotInstalled,
		`[ "$1" = --version ] && echo bubblewrap 0.11.0 && exit; echo "bwrap: setting up uid map: Permission denied" >&2; exit 1`: api.ReasonLaunchFailed,
		`echo launched pty worktree_mount network`: api.ReasonLaunchFailed,
	} {
		if runtime.GOOS != "linux" {
			want = api.ReasonUnsupportedPlatform
		}
		onlyProgram(t, "bwrap", script)
		report, err := sandbox.Probe(t.Context(), bubblewrap.New(rand.Text()), "", nil)
		require.Error(t, err)
		assert.Equal(t, want, report.Obstacle(), script)
	}
}

func TestDockerWithoutAnEngine(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(sandboxtest.Folder(t), "absent.sock"))
	backend, err := docker.New(rand.Text())
	require.NoError(t, err)
	report, _ := sandbox.Probe(t.Context(), backend, "tools", nil)
	assert.Equal(t, api.ReasonNotRunning, report.Obstacle())
}

func TestDockerWithoutTheImage(t *testing.T) {
	report, _ := sandbox.Probe(t.Context(), dockerRig(t).backend, "anteroom-test/absent", nil)
	assert.Equal(t, api.ReasonImageMissing, report.Obstacle())
}

func TestAppleContainerCountsOnlyWhenItRuns(t *testing.T) {
	for script, want := range map[string]api.Reason{
		``: api.ReasonNotInstalled,
		`[ "$*" = "system status --format json" ] && echo '{"status": "running"}'`: api.ReasonNoBackend,
		`echo '{"status": "running"}'; exit 1`:                                     api.ReasonNotRunning,
		`echo '{"status": "not running"}'`:                                         api.ReasonNotRunning,
		`echo apiserver is running`:                                                api.ReasonNotRunning,
	} {
		onlyProgram(t, "container", script)
		assert.Equal(t, api.Capability{Probe: api.ProbeAppleContainer, State: api.Unavailable, Reason: want}, sandbox.ProbeApple(t.Context()), script)
	}
}
