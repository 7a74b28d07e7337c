// Package confine has the kernel hold the service to what its configuration names, so
// that a bug in any other package cannot reach further.
//
// Confinement uses Landlock. It covers every thread and cannot be undone, so
// only the serve command applies it, and tests do so in a child process.
package confine

import (
	"errors"
	"path/filepath"
)

// ErrUnavailable means that this kernel cannot confine a process.
var ErrUnavailable = errors.New("landlock is not available")

// Needs is everything that the process may still reach, beside the few system
// files that name resolution and process metrics read.
type Needs struct {
	// DataRoot must exist. Plain files and folders can be read and written there.
	DataRoot string
	// Renewed lists files that are read again after they were replaced.
	Renewed []string
	// Ports lists the TCP ports that may be dialled.
	Ports []uint16
}

// folders returns where a file's replacement will appear: beside its name and,
// for a symlink, beside its target. A rule on the file itself would follow the
// old inode.
func folders(file string) []string {
	found := []string{filepath.Dir(file)}
	if target, err := filepath.EvalSymlinks(file); err == nil {
		found = append(found, filepath.Dir(target))
	}
	return found
}
