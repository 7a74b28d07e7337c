package checkout

import (
	"context"
	"os/exec"
	"strings"

	"anteroom/service/internal/domain/layout"
)

// git asks the person's Git about the folder. It reports false without git or a checkout.
func (f *Folder) git(ctx context.Context, args ...string) (string, bool) {
	output, err := exec.CommandContext(ctx, "git", append([]string{"-C", f.root.Name(), "-c", "core.fsmonitor="}, args...)...).Output()
	return strings.TrimSuffix(string(output), "\n"), err == nil
}

// Ancestors lists HEAD and the commits before it, if the folder lies at prefix in a Git
// checkout. Without git or a checkout there are none, and the content has to tell.
func (f *Folder) Ancestors(ctx context.Context, prefix string) []string {
	if at, ok := f.git(ctx, "rev-parse", "--show-prefix"); !ok || at != prefix {
		return nil
	}
	output, ok := f.git(ctx, "rev-list", "--topo-order", "HEAD", "--")
	// No accepted revision is in a repository with another kind of hash.
	if commits := strings.Fields(output); ok && len(commits) > 0 && isObjectID(commits[0]) {
		return commits
	}
	return nil
}

// The modes in Git's index that matter here.
const (
	gitExecutable = "100755"
	gitSubmodule  = "160000"
	gitTree       = "040000"
)

// tracked returns the mode of all that Git tracks in the folder, and of the folders that hold it.
func (f *Folder) tracked(ctx context.Context) map[string]string {
	modes := map[string]string{}
	output, _ := f.git(ctx, "ls-files", "-z", "--stage")
	for line := range strings.SplitSeq(output, "\x00") {
		if about, name, ok := strings.Cut(line, "\t"); ok {
			modes[name], _, _ = strings.Cut(about, " ")
			for folder := range layout.FoldersAbove(name) {
				modes[folder] = gitTree
			}
		}
	}
	return modes
}

// committedAtSync returns the files that Git had when the lock was last committed or, if it never was, has now.
func (f *Folder) committedAtSync(ctx context.Context) map[string]bool {
	commit, _ := f.git(ctx, "rev-list", "-1", "HEAD", "--", LockName)
	if commit == "" {
		commit = "HEAD"
	}
	names := map[string]bool{}
	output, _ := f.git(ctx, "ls-tree", "-r", "-z", "--name-only", commit)
	for name := range strings.SplitSeq(output, "\x00") {
		names[name] = true
	}
	return names
}
