// Package upstream reads a folder of somebody else's Git repository, and merges its changes with ours.
//
// It runs the person's own git, so that their credentials and configuration work. Nothing
// is checked out, so no filter or attribute of upstream's takes effect.
package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// A Repository is a temporary, bare copy of as much of upstream as was needed.
type Repository struct {
	address Address
	dir     string
	environ []string
	// room is how many bytes dir may hold.
	room int64
	// tips are the refs that were fetched.
	tips map[string]string
	// whole is set once all history has been fetched.
	whole bool
}

// Open makes an empty repository, and fetches nothing yet. Close removes it.
func Open(ctx context.Context, address Address, environ []string) (*Repository, error) {
	dir, err := os.MkdirTemp("", "anteroom-vendor-")
	if err != nil {
		return nil, err
	}
	r := &Repository{address: address, dir: dir, environ: forGit(environ), room: MaxFetchBytes, tips: map[string]string{}}
	if _, err := r.git(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close removes all that was fetched.
func (r *Repository) Close() error { return os.RemoveAll(r.dir) }

// aboutARepository are the variables that would point git at another repository, as they
// do in a hook, or change how it reads this one. Those that carry configuration stay.
var aboutARepository = strings.Fields(`GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_PREFIX GIT_INDEX_FILE
	GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_GRAFT_FILE GIT_SHALLOW_FILE GIT_NAMESPACE
	GIT_REPLACE_REF_BASE GIT_INTERNAL_SUPER_PREFIX GIT_CONFIG GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_ICASE_PATHSPECS`)

func forGit(environ []string) []string {
	kept := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasPrefix(name, "ANTEROOM_") || slices.Contains(aboutARepository, name)
	})
	return append(kept, "GIT_DEFAULT_HASH=sha1")
}

// always comes before every command, and wins over the person's configuration.
var always = []string{
	"--no-replace-objects", "--literal-pathspecs",
	"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
	"-c", "protocol.ext.allow=never", "-c", "protocol.fd.allow=never",
	"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "fetch.unpackLimit=1",
}

const (
	maxListBytes = 16 << 20
	maxSaidBytes = 4 << 10
)

// A GitError is a failure of git itself.
type GitError struct {
	Command string
	// Said are its lines on stderr, without credentials.
	Said []string
}

func (e *GitError) Error() string { return "git " + e.Command + " failed" }

var errLongList = errors.New("upstream has too many files or commits to list")

// git runs a command that answers with a line or a list.
func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	output, err := r.pipe(ctx, "", maxListBytes, args...)
	return strings.TrimSuffix(string(output), "\n"), err
}

func (r *Repository) pipe(ctx context.Context, input string, limit int, args ...string) ([]byte, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout := &bounded{limit: limit, overflow: func() { stop(errLongList) }}
	stderr := &bounded{limit: maxSaidBytes, overflow: func() {}}
	command := exec.CommandContext(ctx, "git", slices.Concat([]string{"--git-dir=" + r.dir}, always, args)...)
	command.Env, command.Stdin, command.Stdout, command.Stderr = r.environ, strings.NewReader(input), stdout, stderr
	// A child may outlive git with its stderr, as a shared SSH connection does.
	command.WaitDelay = time.Second
	err := command.Run()
	if ctx.Err() != nil {
		if cause := context.Cause(ctx); errors.Is(cause, errLongList) || errors.Is(cause, ErrTooLarge) {
			return nil, cause
		}
		return nil, ctx.Err()
	}
	if _, ok := errors.AsType[*exec.ExitError](err); ok {
		said := stderr.content
		if len(said) == maxSaidBytes {
			said = said[:bytes.LastIndexByte(said, '\n')+1] // half a credential would not be recognized
		}
		return nil, &GitError{args[0], strings.FieldsFunc(r.address.redact(string(said)), func(c rune) bool { return c == '\n' || c == '\r' })}
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("vendoring needs git: %w", err)
	}
	return stdout.content, nil
}

func isGitError(err error) bool {
	_, ok := errors.AsType[*GitError](err)
	return ok
}

// bounded keeps the first bytes that are written to it.
type bounded struct {
	content  []byte
	limit    int
	overflow func()
}

func (b *bounded) Write(p []byte) (int, error) {
	room := b.limit - len(b.content)
	if b.content = append(b.content, p[:min(room, len(p))]...); len(p) > room {
		b.overflow()
	}
	return len(p), nil
}
