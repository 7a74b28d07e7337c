// Package install tells "anteroom sync" which accepted files a checkout holds, and where.
package install

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// MaxFiles bounds the accepted files that one plan looks at, as it comes whole.
const MaxFiles = 100_000

// Plan places the accepted files of some projects or, if none is named, of all
// that the caller can see. Where two want one place, the earlier id wins.
//
// At an earlier revision the places are that revision's, so that its lock can be
// checked, but the files are only those that the caller may read today.
func Plan(h *repository.Handle, projects []string, revision string) (api.Install, error) {
	if err := h.Check(access.Read, access.Target{}); err != nil {
		return api.Install{}, err
	}
	p := plan{Install: api.Install{Files: []api.InstallFile{}, Skipped: []api.Skipped{}}, places: map[string]claim{}}
	err := repository.View(h, func(tx *gitstore.Tx, newest *history.Snapshot) error {
		s, err := newest.At(tx, revision, "revision")
		if err != nil {
			return err
		}
		p.Snapshot, p.visible = repository.Of(h).Stamp(s.Revision), h.Readable(newest.Layout)
		if p.Projects, err = choose(h, newest.Layout, projects); err != nil {
			return err
		}
		l := newest.Layout
		if s.Revision != newest.Revision {
			if l, err = repository.Of(h).LayoutAt(tx, s.Revision); projection.CodeOf(err) == projection.RepositoryUnavailable {
				// The cause could name another project.
				return projection.Fail(projection.InvalidManifest, "Nothing can be installed from that revision, as its manifests are not valid.").In("revision")
			} else if err != nil {
				return err
			}
		}
		for _, project := range p.Projects {
			if err := p.add(tx, s.Tree, l, project); err != nil {
				return err
			}
		}
		return nil
	})
	slices.SortFunc(p.Files, func(a, b api.InstallFile) int { return strings.Compare(a.Target, b.Target) })
	return p.Install, err
}

func choose(h *repository.Handle, l *layout.Layout, named []string) ([]string, error) {
	chosen := append([]string{}, named...)
	for _, project := range named {
		if !h.SeesProject(project) || !l.Has(project) {
			return nil, projection.Absent()
		}
	}
	if len(named) == 0 {
		for _, project := range l.Projects() {
			if h.SeesProject(project.ID) {
				chosen = append(chosen, project.ID)
			}
		}
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

type plan struct {
	api.Install
	// places maps a folded target, of a file or a whole skill, to who has it.
	places map[string]claim
	seen   int
	// visible is what the caller may read now.
	visible pathset.Set
}

type claim struct{ project, source string }

func (p *plan) add(tx *gitstore.Tx, tree gitstore.ID, l *layout.Layout, project string) error {
	var paths []string
	readable, versions := l.Readable([]string{project}), map[string]gitstore.Version{}
	err := tx.Walk(tree, "", readable.Enters, func(path string, v gitstore.Version) error {
		if !v.IsFile() || !readable.Contains(path) || !p.visible.Contains(path) {
			return nil
		}
		if p.seen++; p.seen > MaxFiles {
			return projection.Fail(projection.TooLarge, "One sync covers at most %d files. Name fewer projects.", MaxFiles)
		}
		paths, versions[path] = append(paths, path), v
		return nil
	})
	if err != nil {
		return err
	}
	installs, skipped := l.Installs(project, paths)
	for _, skip := range skipped {
		p.Skipped = append(p.Skipped, api.Skipped(skip))
	}
	// A file that reaches the project from a collection is changed through a scope.
	itselfOrScope := func(id string) bool { return id == project || l.ScopeOf(id) != layout.ProjectScope }
	for _, install := range installs {
		if !p.take(project, install) {
			continue
		}
		v := versions[install.Path]
		p.Files = append(p.Files, api.InstallFile{
			Target: install.Target, Kind: install.Kind, Project: cmp.Or(l.ProjectFor([]string{install.Path}, project, itselfOrScope), project),
			File: api.File{Path: install.Path, Blob: v.ID.String(), Executable: v.Mode == gitstore.Executable},
		})
	}
	return nil
}

// take reports whether no other project has the file's place. A skill's place is
// its whole folder, so that two of one name never mix.
func (p *plan) take(project string, install layout.Install) bool {
	target, source := install.Target, install.Path
	if install.Kind == layout.Skill {
		inside := strings.SplitN(target, "/", 4)[3] // after .agents/skills/NAME/
		target, source = strings.TrimSuffix(target, inside), strings.TrimSuffix(source, inside)
	}
	holder, taken := p.places[layout.Fold(target)]
	switch {
	case !taken:
		p.places[layout.Fold(target)] = claim{project, source}
	case holder.project == project:
	case holder.source != source:
		p.Skipped = append(p.Skipped, api.Skipped{Path: install.Path, Reason: fmt.Sprintf("%q is taken by %q", target, holder.source)})
		return false
	default:
		return false // the same file, which both projects get
	}
	return true
}
