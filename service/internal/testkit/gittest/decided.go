package gittest

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// AddDecided writes n decided proposals of the project docs, with all the refs that a
// decision leaves in the plain or the Shared layout. Every fifth is rejected. Each writes
// its number to one file. It returns their branches.
func (r *Repo) AddDecided(n int, shared bool) (branches []string) {
	r.t.Helper()
	path, states, archives := "docs/decided.md", "refs/anteroom/state/", "refs/anteroom/rejected/"
	if shared {
		path, states, archives = "projects/docs/docs/decided.md", "refs/heads/context-room-state/", "refs/heads/rejected/"
	}
	const scratch, start = "refs/scratch", 1_700_000_000
	var script, refs strings.Builder
	commit := func(i int, parent, message string, writes bool) {
		fmt.Fprintf(&script, "commit %s\nmark :%d\ncommitter Pat Doe <pat@example.test> %d +0000\ndata %d\n%s\nfrom %s\n", scratch, i+1, start+i, len(message), message, parent)
		if content := fmt.Sprintln(i); writes {
			fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", path, len(content), content)
		}
		fmt.Fprintf(&script, "\nget-mark :%d\n", i+1)
	}
	commits := func() []string {
		defer script.Reset()
		return strings.Fields(string(Pipe(r.t, r.Dir, script.String(), "fast-import", "--quiet", "--force")))
	}
	base := r.Git("rev-parse", Main)
	for i := range n {
		branches = append(branches, fmt.Sprintf("proposal/docs/20260101000000-change-%x", sha256.Sum256(fmt.Append(nil, base, i)))[:68])
		commit(i, base, "Change\n", true)
	}
	heads := commits()
	about := func(i int) string {
		return fmt.Sprintf("Context-Room-Proposal: %s\nContext-Room-Proposal-Head: %s\n", branches[i], heads[i])
	}
	for i := range n {
		if i%5 != 4 {
			commit(i, base, "Change\n\n"+about(i)+"Context-Room-Project: docs\n", true)
			base = fmt.Sprint(":", i+1)
		}
	}
	accepted := commits()
	fmt.Fprintf(&refs, "update %s %s\ndelete %s\n", Main, accepted[len(accepted)-1], scratch)
	for i, branch := range branches {
		name, decision := strings.TrimPrefix(branch, "proposal/"), ""
		if archive := archives + name + "-" + heads[i][:12]; i%5 == 4 {
			decision = "rejected\nContext-Room-Rejection-Archive: " + strings.TrimPrefix(archive, "refs/heads/")
			fmt.Fprintf(&refs, "create refs/heads/%s %s\ncreate %s %[2]s\n", branch, heads[i], archive)
		} else if decision = "accepted\nContext-Room-Accepted-Commit: " + accepted[i-i/5]; shared {
			fmt.Fprintf(&refs, "create refs/heads/accepted/%s %s\n", name, accepted[i-i/5])
		}
		commit(i, heads[i], "Decide\n\n"+about(i)+"Context-Room-Terminal-Decision: "+decision+"\n", false)
	}
	for i, marker := range commits() {
		fmt.Fprintf(&refs, "create %s%x %s\n", states, sha256.Sum256([]byte(branches[i])), marker)
	}
	Pipe(r.t, r.Dir, refs.String(), "update-ref", "--stdin")
	r.Git("pack-refs", "--all")
	return branches
}
