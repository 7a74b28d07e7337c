package checkout

import (
	"context"
	"os/exec"
	"strings"
)

// Ancestors lists HEAD and the commits before it, if the folder lies at prefix in a Git
// checkout. Without git or a checkout there are none, and the content has to tell.
func (f *Folder) Ancestors(ctx context.Context, prefix string) []string {
	git := func(args ...string) (string, bool) {
		output, err := exec.CommandContext(ctx, "git", append([]string{"-C", f.root.Name()}, args...)...).Output()
		return strings.TrimSuffix(string(output), "\n"), err == nil
	}
	if at, ok := git("rev-parse", "--show-prefix"); !ok || at != prefix {
		return nil
	}
	output, ok := git("rev-list", "--topo-order", "HEAD", "--")
	// No accepted revision is in a repository with another kind of hash.
	if commits := strings.Fields(output); ok && len(commits) > 0 && isObjectID(commits[0]) {
		return commits
	}
	return nil
}
