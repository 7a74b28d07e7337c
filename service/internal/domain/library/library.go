// Package library reads what was accepted: projects, files, their history, and
// the record of what happened. Each answer comes from one immutable revision,
// and holds only what the caller may see.
package library

import (
	"slices"
	"strings"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// Repository gives a repository's condition. It answers even when nothing else can.
func Repository(a *repository.Access) api.Repository {
	r, revision := a.Repo, gitstore.ID{}
	err := a.View(func(_ *gitstore.Tx, s *repository.Snapshot) error { revision = s.Revision; return nil })
	condition := r.Condition()
	view := api.Repository{
		Snapshot: r.Stamp(revision), Tenant: r.Tenant.ID, ID: r.ID, State: r.State(),
		Layout: "plain", Embedded: r.Remote == nil, RewrittenTo: condition.RewrittenTo,
	}
	if r.Config.Layout == nil {
		view.Layout = "shared"
	}
	if known := repository.Classify(err); condition.Problem != nil && view.State != api.RepositoryDamaged {
		view.Problem = repository.FaultOf(condition.Problem)
	} else if known != nil {
		view.Problem = repository.FaultOf(known)
	}
	return view
}

// Projects lists what the caller's proposals can name.
func Projects(a *repository.Access, page api.Page) (list api.ProjectList, err error) {
	limit, after, err := paging.Large.Read(page)
	if err != nil {
		return list, err
	}
	err = a.View(func(_ *gitstore.Tx, s *repository.Snapshot) error {
		seen := func(all []api.Project) []api.Project {
			return slices.DeleteFunc(append([]api.Project{}, all...), func(p api.Project) bool { return !a.SeesProject(p.ID) })
		}
		list = api.ProjectList{Snapshot: a.Repo.Stamp(s.Revision), Projects: seen(s.Layout.Projects()), Scopes: seen(s.Layout.Scopes())}
		start := slices.IndexFunc(list.Projects, func(p api.Project) bool { return p.ID == after }) + 1
		if after != "" && start == 0 {
			return paging.BadCursor()
		}
		if list.Projects = list.Projects[start:]; len(list.Projects) > limit {
			list.Projects, list.Next = list.Projects[:limit], paging.Cursor(list.Projects[limit-1].ID)
		}
		return nil
	})
	return list, err
}

// ProjectOf picks the first of the caller's projects that may change every file.
func ProjectOf(a *repository.Access, files []api.FileEdit) (id string, err error) {
	err = a.View(func(_ *gitstore.Tx, s *repository.Snapshot) error {
		var choices []string
		for _, p := range slices.Concat(s.Layout.Projects(), s.Layout.Scopes()) {
			if !a.SeesProject(p.ID) {
				continue
			}
			if !slices.ContainsFunc(files, func(f api.FileEdit) bool { return !s.Layout.Writable(p.ID).Contains(f.Path) }) {
				id = p.ID
				return nil
			}
			choices = append(choices, p.Paths...)
		}
		return projection.Fail(projection.OutOfScope, "No one project holds these files. The projects have %.500s.", strings.Join(choices, ", ")).At(files[0].Path)
	})
	return id, err
}

// Filter narrows a list of files. An empty field takes all that the caller sees, as it is now.
type Filter struct{ Project, Revision string }

// Scope returns the accepted paths that the caller sees in one project, or in all for "".
func Scope(a *repository.Access, s *repository.Snapshot, project string) (pathset.Set, error) {
	switch {
	case project == "":
		return a.Readable(s), nil
	case !a.SeesProject(project) || !s.Layout.Has(project):
		return nil, projection.Absent()
	}
	return s.Layout.Readable([]string{project}), nil
}

// Files lists accepted files in path order. A cursor stays on the revision of
// the first page, so that the pages together are one snapshot.
func Files(a *repository.Access, f Filter, page api.Page) (api.FileList, error) {
	list := api.FileList{Files: []api.File{}}
	limit, after, err := paging.Large.Read(page)
	if err != nil {
		return list, err
	}
	if after != "" {
		const digits = 2 * len(gitstore.ID{})
		if len(after) <= digits || f.Revision != "" && f.Revision != after[:digits] {
			return list, paging.BadCursor()
		}
		f.Revision, after = after[:digits], after[digits:]
	}
	err = read(a, f.Revision, func(tx *gitstore.Tx, s *repository.Snapshot) error {
		scope, err := Scope(a, s, f.Project)
		if err != nil {
			return err
		}
		list.Snapshot = a.Repo.Stamp(s.Revision)
		return tx.Walk(s.Tree, after, scope.Enters, func(path string, v gitstore.Version) error {
			switch {
			case !v.IsFile() || !scope.Contains(path):
			case len(list.Files) == limit:
				list.Next = paging.Cursor(list.Revision + list.Files[limit-1].Path)
				return gitstore.ErrStop
			default:
				list.Files = append(list.Files, api.File{Path: path, Blob: v.ID.String(), Executable: v.Mode == gitstore.Executable})
			}
			return nil
		})
	})
	return list, err
}

// Document is an accepted file, and the revision that it was read from.
type Document struct {
	repository.Document
	api.Snapshot
}

// File reads an accepted file, at an accepted revision or by default the newest.
func File(a *repository.Access, path, revision string) (d Document, err error) {
	err = read(a, revision, func(tx *gitstore.Tx, s *repository.Snapshot) error {
		if !a.Readable(s).Contains(path) {
			return projection.Absent()
		}
		v, err := tx.Lookup(s.Tree, path)
		if err != nil {
			return err
		}
		d.Snapshot = a.Repo.Stamp(s.Revision)
		d.Document, err = repository.ReadDocument(tx, path, v)
		return err
	})
	return d, err
}

func read(a *repository.Access, revision string, fn func(*gitstore.Tx, *repository.Snapshot) error) error {
	if err := a.Need(config.Reader, api.OperationRead); err != nil {
		return err
	}
	return a.View(func(tx *gitstore.Tx, s *repository.Snapshot) error {
		at, err := s.At(tx, revision, "revision")
		if err != nil {
			return err
		}
		return fn(tx, at)
	})
}
