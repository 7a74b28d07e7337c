package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// diskRow measures what a cycle adds to the data root of a service that is left to itself.
func diskRow(r *row) error {
	// Enough for a data file to grow several times, if a cycle takes as much as the target.
	cycles := max(r.size(1500), 2)
	for _, c := range []struct {
		name string
		*changePicker
	}{
		{fmt.Sprint(folders, " folders"), newChangePicker(r.documents())},
		{"one folder", newChangePicker(10 * r.documents()).inOneFolder()},
	} {
		p, err := r.alone(c.changePicker)
		if err != nil {
			return err
		}
		var apparent, allocated []float64
		for i := range cycles {
			cycleErr := p.cycle(i % clients)
			now, err := diskOf(p.s.dataRoot())
			if err := errors.Join(cycleErr, err); err != nil {
				return err
			}
			apparent, allocated = append(apparent, now.apparent), append(allocated, now.allocated)
		}
		if err := p.checkAll(); err != nil {
			return err
		}
		p.s.stop()
		measure := fmt.Sprintf("disk for a cycle, %d files in %s", len(c.documents), c.name)
		r.add(figure(measure, max(slope(apparent), slope(allocated))/1e3, "KB").atMost(12))
	}
	return nil
}

// historyRow compares the data root after an import with a bare clone of the same branch.
func historyRow(r *row) error {
	gitURL, err := r.serveGit()
	if err != nil {
		return err
	}
	name, err := r.history()
	if err != nil {
		return err
	}
	paths, listErr := r.gitList("ls-tree", "-z", "-d", "--name-only", "main")
	if err := errors.Join(listErr, r.git(nil, "clone", "--bare", "--template=", gitURL+"/docs.git", "clone.git")); err != nil {
		return err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasPrefix(path, ".") })
	for i := range paths {
		paths[i] += "/"
	}
	s, err := r.configure(tenant{id: "acme", remote: gitURL + "/docs.git", paths: paths})
	if err != nil {
		return err
	}
	s.limitMemory()
	if err := s.start(); err != nil {
		return err
	}
	var peak memory
	if err := peak.watch(s, func() error { return s.checkHistory(paths) }); err != nil {
		return err
	}
	ours, oursErr := diskOf(s.dataRoot())
	theirs, theirsErr := diskOf(r.dir + "/clone.git")
	if err := errors.Join(oursErr, theirsErr); err != nil {
		return err
	}
	r.add(figure("disk for "+name, ours.megabytes(), "MB").beside("bare clone", theirs.megabytes()).atMost(2))
	r.addMemory("its import", peak)
	return nil
}

// history makes docs.git with one branch, main, and says what it holds.
func (r *row) history() (name string, err error) {
	if r.Repository == "" {
		commits := r.size(5000)
		return fmt.Sprintf("%d files with %d commits", r.documents(), commits), r.bareRepository("docs", newChangePicker(r.documents()), commits)
	}
	if err := r.git(nil, "clone", "--bare", "--no-local", "--single-branch", "--no-tags", "--", r.Repository, "docs.git"); err != nil {
		return "", err
	}
	return "the given repository", r.git(nil, "-C", "docs.git", "branch", "-M", "main")
}

// gitList runs a command in docs.git that prints names, each ended by a NUL.
func (r *row) gitList(args ...string) ([]string, error) {
	out, err := r.gitOutput(nil, append([]string{"-C", "docs.git"}, args...)...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// checkHistory awaits the import, and compares documents of old revisions with Git's:
// a service that dropped its history would need little disk.
func (s *service) checkHistory(paths []string) error {
	r, docs := s.r, s.person.Repository("acme", "docs")
	commits, err := r.gitList("log", "-z", "--first-parent", "--format=%H", "main")
	if err != nil {
		return err
	}
	if err := r.until(func() error {
		now, err := docs.Get(r.ctx)
		if err == nil && now.Revision != commits[0] {
			err = errors.New("the repository was not imported")
		}
		return err
	}); err != nil {
		return err
	}
	compared := 0
	for i := 0; i < len(commits); i += 1 + len(commits)/20 {
		changed, err := r.gitList(append([]string{"show", "-z", "--first-parent", "--format=", "--name-only", "--diff-filter=AM", commits[i], "--"}, paths...)...)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(changed, func(path string) bool { return strings.HasSuffix(path, ".md") })
		if at < 0 {
			continue
		}
		want, gitErr := r.gitOutput(nil, "-C", "docs.git", "cat-file", "blob", commits[i]+":"+changed[at])
		got, err := docs.Read(r.ctx, changed[at], commits[i])
		if err := errors.Join(gitErr, err); err != nil {
			return fmt.Errorf("%s at %s: %w", changed[at], commits[i], err)
		}
		if compared++; string(got.Content) != want {
			return fmt.Errorf("%s at %s is not what Git has", changed[at], commits[i])
		}
	}
	if compared == 0 {
		return errors.New("no commit that was tried changes Markdown in a folder, so the history was not checked")
	}
	return nil
}
