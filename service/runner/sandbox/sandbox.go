// Package sandbox says what every back end must provide, and finds out, by
// trying, whether one does.
//
// A back end runs a command as a user who is not root, with no capabilities, on
// a real terminal, over a read-only root, with a private copy of the files at
// /work and none of the runner's environment. It bounds memory, processes and disk;
// its caller bounds time and output, by calling Kill. A back end that cannot do
// all of that fails: none falls back to less.
package sandbox

import (
	"context"
	"errors"
	"io"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/runner/policy"
)

const (
	// User is the user and group id of every sandboxed process.
	User = 65534
	// MountRoot holds a sandbox's named mounts, read-only.
	MountRoot = "/mnt"
	// SharedMemoryBytes bounds /dev/shm.
	SharedMemoryBytes = 64 << 20
	// OpenFiles bounds each process's descriptors.
	OpenFiles = 1024
	// Entries bounds the files and folders that a session keeps.
	Entries = 1 << 16
)

// Spec describes a sandbox.
type Spec struct {
	Image string
	Plan  policy.Plan
	Files []api.SandboxFile
	// Mounts maps the plan's names to paths of this machine.
	Mounts map[string]string
}

// CheckArchive refuses an archive of the worktree that is too long. A sparse file can
// be far longer than its disk.
func (s Spec) CheckArchive(length int64) error {
	if limit := s.MaxArchive(); length > limit {
		return projection.Fail(projection.TooLarge, "The worktree's files are longer than %d bytes in all.", limit)
	}
	return nil
}

// MaxArchive is the longest archive that CheckArchive passes.
func (s Spec) MaxArchive() int64 { return 2 * s.Plan.Filesystem.DiskBytes }

// Command is one process tree. Only the process section of its Plan counts.
type Command struct {
	Args []string
	Plan policy.Plan
	Size api.TerminalSize
}

// Backend makes sandboxes for one owner.
type Backend interface {
	Name() api.Backend
	Provision(context.Context, Spec) (Sandbox, error)
	// Sweep removes all of the owner's sandboxes, whichever process made them.
	Sweep(context.Context) error
}

// Sandbox runs one command at a time, on a worktree that outlives each. Its methods
// are for one goroutine.
type Sandbox interface {
	Start(context.Context) error
	Exec(context.Context, Command) (Process, error)
	// Stop frees all but the files, until the next Start.
	Stop(context.Context) error
	// Archive returns the worktree as a tar file.
	Archive(context.Context) ([]byte, error)
	Close(context.Context) error
}

// Process is a command's terminal. Reading ends when the command has.
type Process interface {
	io.ReadWriter
	Resize(api.TerminalSize) error
	// Kill ends the command and every descendant.
	Kill()
	// Wait returns once no descendant is left. Call it once, after reading all.
	Wait() (Exit, error)
}

// Exit is how a command ended. A signal gives the code 128 plus its number.
type Exit struct {
	Code        int
	OutOfMemory bool
}

type unavailableError struct {
	reason api.Reason
	error
}

// Unavailable gives an error the reason that the service may be told.
func Unavailable(reason api.Reason, cause error) error { return unavailableError{reason, cause} }

// ReasonOf is the reason for an error, or "" for nil.
func ReasonOf(err error) api.Reason {
	if f, ok := errors.AsType[unavailableError](err); ok {
		return f.reason
	}
	if err != nil {
		return api.ReasonLaunchFailed
	}
	return ""
}

// Mode is a file's permissions in a sandbox.
func Mode(f api.SandboxFile) uint32 {
	if f.Executable {
		return 0o755
	}
	return 0o644
}
