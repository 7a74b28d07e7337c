package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// MaxFetchBytes bounds what is fetched from one address.
const MaxFetchBytes = 1 << 30

var (
	// ErrTooLarge means that a fetch was stopped at MaxFetchBytes.
	ErrTooLarge = fmt.Errorf("upstream is larger than the limit of %d MiB", MaxFetchBytes>>20)
	// ErrNoCommit means that upstream answered, and does not have a commit.
	ErrNoCommit = errors.New("upstream has no such commit")
)

var commitID = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)

const fullID = 40

// IsCommitID reports whether text could be a commit's id, or the start of one.
func IsCommitID(text string) bool { return commitID.MatchString(text) }

// Resolve fetches a branch, a tag, a commit or, with none, the default branch.
// named is false if ref turned out to be a commit's id.
func (r *Repository) Resolve(ctx context.Context, ref string) (commit string, named bool, err error) {
	ref = cmp.Or(ref, "HEAD")
	if commit, ok := r.tips[ref]; ok {
		return commit, true, nil
	}
	if len(ref) != fullID || !IsCommitID(ref) {
		local := "refs/tips/" + strconv.Itoa(len(r.tips))
		if err = r.fetch(ctx, r.depth(), "+"+ref+":"+local); err == nil {
			if commit, err = r.find(ctx, local); err == nil {
				r.tips[ref] = commit
			}
			return commit, true, err
		}
		if !IsCommitID(ref) || !isGitError(err) {
			return "", false, err
		}
	}
	commit, err = r.Commit(ctx, ref)
	return commit, false, err
}

// Commit fetches a commit by its id, or by the start of it, and returns the whole id.
func (r *Repository) Commit(ctx context.Context, id string) (string, error) {
	if len(id) == fullID {
		if commit, err := r.find(ctx, id); !errors.Is(err, ErrNoCommit) {
			return commit, err
		}
		if err := r.fetch(ctx, r.depth(), id); err == nil {
			return r.find(ctx, id)
		} else if !isGitError(err) {
			return "", err
		}
	}
	// No server finds a commit by the start of its id, and some hand out only what a ref names.
	if !r.whole {
		const all = "--depth=2147483647"
		if err := r.fetch(ctx, all, "+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"); err != nil {
			return "", err
		}
		r.whole = true
	}
	return r.find(ctx, id)
}

// depth asks for one commit, unless that would cut the history that is here already.
func (r *Repository) depth() string {
	if r.whole {
		return "--update-shallow"
	}
	return "--depth=1"
}

func (r *Repository) find(ctx context.Context, name string) (string, error) {
	commit, err := r.git(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if isGitError(err) {
		return "", ErrNoCommit
	}
	return commit, err
}

// A Log is what happened upstream between two commits.
type Log struct {
	// Follows is set if the later commit was seen to descend from the earlier one.
	Follows bool
	// Commits are those that changed the folder, newest first, each a short id and a subject.
	Commits []string
}

// Log fetches the history between two commits, the later of which came from ref.
// Upstream need not serve it: the merge needs only the two.
func (r *Repository) Log(ctx context.Context, from, to, ref, folder string) (Log, error) {
	since, err := r.git(ctx, "rev-list", "--no-walk", "--timestamp", from, "--")
	if since, _, _ = strings.Cut(since, " "); err == nil && !r.whole {
		err = r.fetch(ctx, "--shallow-since=@"+since+" +0000", cmp.Or(ref, "HEAD"))
	}
	if err == nil {
		_, err = r.git(ctx, "merge-base", "--is-ancestor", from, to)
	}
	var list string
	if err == nil {
		// A commit whose parent was not fetched would seem to have added everything.
		list, err = r.git(ctx, "rev-list", "--min-parents=1", "--no-merges", "--encoding=UTF-8", "--format=%x00%H %s", to, "^"+from, "--", cmp.Or(folder, "."))
	}
	if err != nil {
		return Log{}, ctx.Err()
	}
	log := Log{Follows: true}
	for line := range strings.Lines(list) {
		if entry, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "\x00"); ok && len(entry) > fullID {
			log.Commits = append(log.Commits, entry[:12]+entry[fullID:])
		}
	}
	return log, nil
}

// fetch stops git once the repository outgrows its room: git has no such limit of its own.
func (r *Repository) fetch(ctx context.Context, extent string, refspecs ...string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		ticks := time.NewTicker(100 * time.Millisecond)
		defer ticks.Stop()
		for !r.isOverfull() {
			select {
			case <-ticks.C:
			case <-ctx.Done():
				return
			}
		}
		stop(ErrTooLarge)
	}()
	args := []string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--update-shallow", extent, "--", r.address.forGit()}
	_, err := r.git(ctx, append(args, refspecs...)...)
	if err == nil && r.isOverfull() {
		return ErrTooLarge
	}
	return err
}

func (r *Repository) isOverfull() bool {
	var size int64
	// Git renames files meanwhile. One that is missed now counts the next time.
	_ = filepath.WalkDir(r.dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size > r.room
}
