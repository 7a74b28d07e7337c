package sandbox_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/needtest"
	"anteroom/service/internal/testkit/sandboxtest"
	"anteroom/service/runner/sandbox"
)

// The scripts here print BROKE when their attempt works.
const broke = "BROKE"

func TestAScriptKeepsItsModeAndItsExitCode(t *testing.T) {
	eachBackend(t, func(r rig) {
		for _, written := range []string{``, `{"filesystem":{"worktree":"read_write"}}`} {
			output, exit := r.start(written, `skills/greet/run.sh >/dev/stdout; stat -c %a skills/greet/SKILL.md skills/greet/run.sh; exit 7`).finish()
			assert.Equal(r, "hello\n644\n755\n", output)
			assert.Equal(r, sandbox.Exit{Code: 7}, exit)
		}
	})
}

func TestNoPrivileges(t *testing.T) {
	eachBackend(t, func(r rig) {
		output := r.run(``, `id -u; grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status; unshare -U true 2>/dev/null && echo `+broke)
		assert.Equal(r, strings.Fields("65534 CapEff: 0000000000000000 CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2"), strings.Fields(output))
	})
}

func TestWorktree(t *testing.T) {
	const script = `for f in new skills/greet/SKILL.md; do (echo x >$f) 2>/dev/null && echo ` + broke + `; done; cat skills/greet/SKILL.md`
	const written = broke + "\n" + broke + "\nx\n"
	assert.Equal(t, written, outside(t, script))
	eachBackend(t, func(r rig) {
		assert.Equal(r, written, r.run(`{"filesystem":{"worktree":"read_write"}}`, script))
		assert.Equal(r, "# Greet\n", r.run(``, script), "read-only, and untouched by the run before")
	})
}

func TestTheMachineIsOutOfReach(t *testing.T) {
	dir := sandboxtest.Folder(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "canary"), []byte(broke), 0o666))
	script := fmt.Sprintf(`cat %s/canary; echo x >%[1]s/marker`, dir)
	eachBackend(t, func(r rig) {
		assert.NotContains(r, r.run(``, script), broke)
		assert.NoFileExists(r, filepath.Join(dir, "marker"))
		assert.Equal(r, "ro\n", r.run(``, `awk '$2 == "/" { print substr($4, 1, 2) }' /proc/mounts`))
	})
	assert.Contains(t, outside(t, script), broke)
	assert.FileExists(t, filepath.Join(dir, "marker"))
}

func TestMountsAreReadOnly(t *testing.T) {
	dir := sandboxtest.Folder(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "note"), []byte("shared\n"), 0o644))
	const script = `cat %s/note; (echo x >%[1]s/marker) 2>/dev/null && echo ` + broke
	eachBackend(t, func(r rig) {
		assert.NotContains(r, r.run(``, fmt.Sprintf(script, "/mnt/data")), "shared")
		r.mounts = map[string]string{"data": dir}
		assert.Equal(r, "shared\n", r.run(`{"filesystem":{"mounts":["data"]}}`, fmt.Sprintf(script, "/mnt/data")))
	})
	assert.Contains(t, outside(t, fmt.Sprintf(script, dir)), broke)
}

// listen starts a listener of the test's own, and returns a script that calls it.
func listen(t *testing.T, address string) string {
	listener, err := net.Listen("tcp", address+":0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, broke+"\n")
			conn.Close()
		}
	}()
	return fmt.Sprintf("busybox nc -w 5 %s %d </dev/null", address, listener.Addr().(*net.TCPAddr).Port)
}

func TestNetwork(t *testing.T) {
	needtest.Program(t, "busybox")
	eachBackend(t, func(r rig) {
		loopback := listen(r.T, "127.0.0.1")
		nearest := loopback
		if r.backend.Name() == api.Docker {
			// A container's loopback is its own: it reaches this machine at the bridge.
			nearest = listen(r.T, bridgeAddress(r.T))
		}
		script := loopback + "; " + nearest
		assert.Equal(r, 2, strings.Count(outside(r.T, script), broke))
		for _, closed := range []string{``, `{"network":null}`, `{"network":{}}`, `{"network":{"allowed_hosts":[],"ports":[]}}`} {
			output := r.run(closed, script)
			assert.NotContains(r, output, broke, closed)
			assert.Equal(r, 2, strings.Count(output, "can't connect"), output)
		}
		assert.Contains(r, r.run(`{"network":{"egress":"open"}}`, nearest), broke)
	})
}

func bridgeAddress(t *testing.T) string {
	bridge, err := sandboxtest.Docker(t).NetworkInspect(t.Context(), "bridge", client.NetworkInspectOptions{})
	require.NoError(t, err)
	return bridge.Network.IPAM.Config[0].Subnet.Addr().Next().String()
}

func TestEnvironmentAndFolder(t *testing.T) {
	t.Setenv("OF_THE_RUNNER", broke)
	assert.Contains(t, outside(t, "env"), broke)
	eachBackend(t, func(r rig) {
		box, plan := r.provision(`{"process":{"env":{"GREETING":"it's $(id) \"x\"","TERM":"dumb"}}}`)
		output, _ := r.exec(box, plan, "env").finish()
		assert.ElementsMatch(r, []string{
			`GREETING=it's $(id) "x"`, "HOME=/tmp/home", "LANG=C.UTF-8", "TERM=dumb", "TERMINFO=/tmp/.terminfo",
			"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		}, strings.Split(strings.TrimSpace(output), "\n"))
		assert.Equal(r, "/work/skills/greet\n", r.run(`{"process":{"cwd":"skills/greet"}}`, `pwd; grep -l OF_THE_RUNNE[R]= /proc/[0-9]*/environ`))

		output, exit := r.start(`{"process":{"cwd":"absent"}}`, "echo "+broke).finish()
		assert.Equal(r, "anteroom: There is no folder /work/absent to start in.\n", output)
		assert.Equal(r, 126, exit.Code)
	})
}

func TestTerminal(t *testing.T) {
	eachBackend(t, func(r rig) {
		size := "stty size"
		if r.image != "" { // Debian 12's engine sizes the terminal only once the command runs
			size = "until stty size 2>/dev/null | grep .; do sleep 0.05; done"
		}
		term := r.start(``, `trap 'echo interrupted; exit 3' INT; `+size+`; read -r name; echo "hi $name"; stty size; while :; do sleep 0.1; done`)
		term.expect("24 80")
		require.NoError(r, term.Resize(api.TerminalSize{Cols: 100, Rows: 30}))
		_, err := io.WriteString(term, "Ada\r")
		require.NoError(r, err)
		term.expect("hi Ada")
		term.expect("30 100")
		_, err = io.WriteString(term, "\x03")
		require.NoError(r, err)
		output, exit := term.finish()
		assert.Contains(r, output, "interrupted")
		assert.Equal(r, 3, exit.Code)
	})
}

func TestMemoryLimit(t *testing.T) {
	// Each of the four holds 24 MB, below the limit: only their sum passes it.
	const hog = `hold() { dd if=/dev/zero bs=24M count=1 2>/dev/null | sleep $1; }; for i in 1 2 3 4; do hold %d & done; wait; echo ` + broke
	assert.Contains(t, outside(t, fmt.Sprintf(hog, 1)), broke)
	eachBackend(t, func(r rig) {
		_, exit := r.start(`{"process":{"memory_bytes":50000000}}`, fmt.Sprintf(hog, 3)).finish()
		assert.True(r, exit.OutOfMemory)
		_, exit = r.start(``, fmt.Sprintf(hog, 1)).finish()
		assert.Equal(r, sandbox.Exit{}, exit)
	})
}

func TestProcessLimit(t *testing.T) {
	const hog = `for i in $(seq 40); do sleep 5 >/dev/null 2>&1 & started="$started $!"; done; echo ` + broke + `; kill $started`
	assert.Contains(t, outside(t, hog), broke)
	eachBackend(t, func(r rig) {
		output := r.run(`{"process":{"pids":20}}`, hog)
		assert.NotContains(r, output, broke)
		assert.Contains(r, output, "fork")
		assert.Contains(r, r.run(``, hog), broke)
	})
}

func TestDiskLimit(t *testing.T) {
	const fill = `for dir in %s; do dd if=/dev/zero of=$dir/fill bs=1M count=130 2>/dev/null && echo ` + broke + `; rm -f $dir/fill; done; echo done`
	assert.Contains(t, outside(t, fmt.Sprintf(fill, ".")), broke)
	eachBackend(t, func(r rig) {
		assert.Equal(r, "done\n", r.run(`{"filesystem":{"worktree":"read_write"}}`, fmt.Sprintf(fill, "/work /tmp /dev/shm /dev /var /")))
	})
}

// running counts this machine's processes that have the word in their command line.
func running(word string) (count int) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, name := range lines {
		if line, _ := os.ReadFile(name); strings.Contains(string(line), word) {
			count++
		}
	}
	return count
}

func TestNoDescendantOutlivesTheCommand(t *testing.T) {
	eachBackend(t, func(r rig) {
		for _, end := range []func(terminal){terminal.Kill, func(t terminal) { _, _ = io.WriteString(t, "\r") }} {
			word := rand.Text()
			term := r.start(``, `setsid sh -c 'trap "" HUP TERM; echo detached; sleep 60; :' `+word+` & read -r line`)
			term.expect("detached")
			require.Positive(r, running(word))
			end(term)
			term.finish()
			assert.Zero(r, running(word))
		}
	})
}
