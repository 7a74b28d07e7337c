// Package bubblewrap is the back end that needs no engine and no image: a
// command sees this machine's /usr, read-only, in namespaces of its own.
//
// The sandbox's first process is a shell that only waits for the command. When
// it ends, for whatever reason, the kernel ends every other; and it ends when
// the runner does. Limits come from rlimits and sized tmpfs mounts, so no
// cgroup has to be delegated to the runner.
//
// Every command of a session gets such a sandbox of its own. The runner holds a
// writable worktree's tmpfs open, which keeps it in memory when the namespaces
// have gone, and the next sandbox starts with a copy. So no process runs between
// commands, and nothing that a command wrote reaches the runner's disk.
package bubblewrap

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"anteroom/service/api"
	"anteroom/service/runner/sandbox"
)

// New returns the back end. It stages files in the temporary folder, under
// names that start with the owner's.
func New(owner string) sandbox.Backend { return backend{prefix: "anteroom-" + owner + "-"} }

type backend struct{ prefix string }

func (backend) Name() api.Backend { return api.Bubblewrap }

func (b backend) Sweep(context.Context) error {
	entries, err := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), b.prefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(os.TempDir(), entry.Name())))
		}
	}
	return err
}

func (b backend) Provision(_ context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if runtime.GOOS != "linux" {
		return nil, sandbox.Unavailable(api.ReasonUnsupportedPlatform, errors.New("bubblewrap needs Linux"))
	}
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, sandbox.Unavailable(api.ReasonNotInstalled, err)
	}
	dir, err := os.MkdirTemp("", b.prefix)
	if err != nil {
		return nil, err
	}
	if err := stage(dir, spec.Files); err != nil {
		return nil, errors.Join(fmt.Errorf("stage the files: %w", err), os.RemoveAll(dir))
	}
	return &box{program: program, dir: dir, spec: spec}, nil
}

// privileged reports whether the runner is root, whom the kernel would exempt
// from the limit on processes. Its sandboxes are launched as sandbox.User.
func privileged() bool { return os.Geteuid() == 0 }

// stage writes the files to dir/work. No sandbox can ever write there.
func stage(dir string, files []api.SandboxFile) error {
	work := filepath.Join(dir, "work")
	if err := os.Mkdir(work, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(work)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range files {
		err := errors.Join(
			root.MkdirAll(filepath.Dir(f.Path), 0o755),
			root.WriteFile(f.Path, f.Content, 0o600),
			root.Chmod(f.Path, fs.FileMode(sandbox.Mode(f))),
		)
		if err != nil {
			return err
		}
	}
	if !privileged() {
		return nil
	}
	// The top folder goes last: until then, nobody else can reach what is below.
	err = filepath.WalkDir(work, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, sandbox.User, sandbox.User))
	})
	return errors.Join(err, os.Lchown(dir, sandbox.User, sandbox.User))
}

type box struct {
	program, dir string
	spec         sandbox.Spec
	// kept is the last command's worktree, if it could write there.
	kept *os.Root
	// top is its folder, opened before the command could take the right to do that away.
	top *os.File
}

func (b *box) staged() string { return filepath.Join(b.dir, "work") }

// Start has nothing to do: the namespaces are made with the command.
func (*box) Start(context.Context) error { return nil }

// Stop has nothing to do: they have gone with it.
func (*box) Stop(context.Context) error { return nil }

func (b *box) Close(context.Context) error {
	b.release()
	return os.RemoveAll(b.dir)
}
