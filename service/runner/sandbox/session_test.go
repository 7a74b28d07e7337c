package sandbox_test

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/testkit/sandboxtest"
	"anteroom/service/runner/policy"
	"anteroom/service/runner/sandbox"
	"anteroom/service/runner/sandbox/bubblewrap"
)

const writable = `{"filesystem":{"worktree":"read_write"}}`

// session returns a sandbox, and what runs one script after another in it.
func (r rig) session(written string) (sandbox.Sandbox, func(script string) string) {
	box, plan := r.provision(written)
	return box, func(script string) string {
		output, _ := r.exec(box, plan, "sh", "-c", script).finish()
		return output
	}
}

// archived returns the content of each regular file of a worktree.
func (r rig) archived(box sandbox.Sandbox) map[string]string {
	archive, err := box.Archive(r.Context())
	require.NoError(r, err)
	found := map[string]string{}
	for entries := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := entries.Next()
		if err != nil {
			require.ErrorIs(r, err, io.EOF)
			return found
		}
		if content, _ := io.ReadAll(entries); header.Typeflag == tar.TypeReg {
			found[header.FileInfo().Name()] = string(content)
		}
	}
}

func TestALaterCommandFindsTheWorktreeAsItWasLeft(t *testing.T) {
	eachBackend(t, func(r rig) {
		box, run := r.session(writable)
		assert.Equal(r, map[string]string{"run.sh": "#!/bin/sh\necho hello\n", "SKILL.md": "# Greet\n"}, r.archived(box))
		const list = `stat -c '%N %a %Y %F' *; ls skills/greet; ls -A /tmp | grep scratch`
		left := run(`echo a >old; touch -t 200102030405 old; chmod 750 old; ln -s /bin/sh link; mkfifo pipe; mkdir empty; rm skills/greet/run.sh; ` + list + `; : >/tmp/scratch`)
		assert.Contains(r, left, "750 981173100")
		assert.Equal(r, left, run(list))

		assert.Empty(r, run(`mkdir locked; echo b >locked/in; chmod 0 locked/in locked`))
		assert.Equal(r, "b\n", run(`chmod 700 locked locked/in; cat locked/in; chmod 0 locked/in`))
		assert.Equal(r, map[string]string{"old": "a\n", "in": "b\n", "SKILL.md": "# Greet\n"}, r.archived(box))
	})
}

// Only a runner that is not root can be locked out.
func TestASessionOutlivesAWorktreeThatNobodyMayEnter(t *testing.T) {
	sandboxtest.Bubblewrap(t)
	r := rig{T: t, backend: bubblewrap.New(rand.Text())}
	box, run := r.session(writable)
	assert.Empty(t, run(`echo a >made; chmod 0 /work`))
	assert.Equal(t, "a\n", run(`cat made; chmod 0 /work`))
	assert.Equal(t, "a\n", r.archived(box)["made"])
}

func TestALaterCommandHasTheLimitsOfTheFirst(t *testing.T) {
	eachBackend(t, func(r rig) {
		_, run := r.session(writable)
		const look = `id -u; grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status; cat /proc/self/limits /proc/net/route; ls -1 /proc/self/fd /proc/1/fd; cut -d' ' -f2 /proc/mounts | sort`
		assert.Equal(r, run(look), run(look))
		const fill = `dd if=/dev/zero of=$(mktemp -p .) bs=1M count=70 2>/dev/null && echo fits`
		assert.Equal(r, "fits\n", run(fill))
		assert.Empty(r, run(fill), "the disk's limit is for all commands together")
	})
}

func TestAKilledCommandsFilesStay(t *testing.T) {
	eachBackend(t, func(r rig) {
		box, plan := r.provision(writable)
		term := r.exec(box, plan, "sh", "-c", "echo half >made; echo written; read -r line")
		term.expect("written")
		term.Kill()
		term.finish()
		assert.Equal(r, "half\n", r.archived(box)["made"])
	})
}

func TestBubblewrapRefusesAWorktreeTooLargeToKeep(t *testing.T) {
	sandboxtest.Bubblewrap(t)
	r := rig{T: t, backend: bubblewrap.New(rand.Text())}
	plan, err := policy.Closed().With([]byte(writable), policy.OneShot, api.Grants{})
	require.NoError(t, err)
	plan.Filesystem.DiskBytes = 64 << 10
	for _, script := range []string{`truncate -s 1T sparse`, `mkdir -p $(seq -s / 70)`, `mkfifo $(seq 300)`} {
		box, err := r.backend.Provision(t.Context(), sandbox.Spec{Plan: plan})
		require.NoError(t, err)
		output, _ := r.exec(box, plan, "sh", "-c", script).finish()
		assert.Empty(t, output)
		_, err = box.Archive(t.Context())
		assert.Equal(t, projection.TooLarge, projection.CodeOf(err), script)
		require.NoError(t, box.Close(t.Context()))
	}
}
