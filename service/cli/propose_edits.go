package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
	"anteroom/service/client"
)

// openFolder opens the folder, and turns paths into places in it. They are
// relative to --dir or, without it, to where the user is.
func (r *proposeRequest) openFolder(paths []string) (*checkout.Folder, *checkout.Lock, error) {
	dir, err := folderOf(r.dir)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, typed := range paths {
		name := typed
		if !filepath.IsAbs(name) {
			name = filepath.Join(r.dir, name)
		}
		if name, err = filepath.Abs(name); err == nil {
			name, err = filepath.Rel(dir, name)
		}
		if err != nil || !filepath.IsLocal(name) {
			return nil, nil, misuse("%s is not inside %s", typed, dir).withHint("Name another folder with --dir.")
		}
		place, err := checkout.CleanPath(name)
		if err != nil {
			return nil, nil, misuse("%w", err)
		}
		r.Places = append(r.Places, place)
	}
	if r.prefix, err = checkout.CleanPath(r.prefix); err != nil {
		return nil, nil, misuse("--prefix: %w", err)
	}
	lock, err := checkout.LockIn(dir)
	if err != nil {
		return nil, nil, err
	}
	if lock != nil && r.prefix != "" {
		return nil, nil, misuse("this folder is synced, so its files' places are known and --prefix does not apply")
	}
	folder, err := checkout.Open(dir)
	return folder, lock, err
}

// projects lists what a proposal can name, scopes last.
func (s *session) projects(ctx context.Context) (projects, scopes []api.Project, err error) {
	for project, err := range client.All(func(page api.Page) ([]api.Project, string, error) {
		list, err := s.Projects(ctx, page)
		if page.Cursor == "" {
			scopes = list.Scopes
		}
		return list.Projects, list.Next, err
	}) {
		if err != nil {
			return nil, nil, err
		}
		projects = append(projects, project)
	}
	return projects, scopes, nil
}

// differences compares a folder that is not synced, and sets Project and Base.
func (r *proposeRequest) differences(ctx context.Context, s *session, folder *checkout.Folder) (checkout.Edits, error) {
	projects, scopes, err := s.projects(ctx)
	if err != nil {
		return checkout.Edits{}, err
	}
	if r.Project == "" && len(projects) == 1 {
		r.Project = projects[0].ID
	}
	// Only the service knows the paths of a project that this proposal creates.
	project := api.Project{ID: r.Project, Paths: []string{""}}
	known := slices.Concat(projects, scopes)
	if at := slices.IndexFunc(known, func(p api.Project) bool { return p.ID == r.Project }); at >= 0 {
		project = known[at]
	} else if r.ProjectTitle == "" || r.Project == "" {
		f := misuse("choose one of the token's projects:")
		for _, p := range known {
			f.details = append(f.details, "--project "+p.ID+"  ("+strings.Join(p.Paths, ", ")+")")
		}
		return checkout.Edits{}, f
	}
	accepted, err := s.AllFiles(ctx, client.FileFilter{Revision: r.Base})
	if err != nil {
		return checkout.Edits{}, err
	}
	r.Base = accepted.Revision
	return folder.Differences(accepted, strings.TrimPrefix(r.prefix+"/", "/"), project, r.Selection)
}

// syncedEdits finds the edits of one project in a synced folder, and sets Project and Base.
func (r *proposeRequest) syncedEdits(ctx context.Context, s *session, folder *checkout.Folder, lock *checkout.Lock) (checkout.Edits, error) {
	projects, scopes, err := s.projects(ctx)
	if err != nil {
		return checkout.Edits{}, err
	}
	projects = slices.DeleteFunc(append(projects, scopes...), func(p api.Project) bool {
		return p.ID != r.Project && (r.Project != "" || !slices.Contains(lock.Projects, p.ID))
	})
	edits, err := folder.SyncedEdits(lock, r.Selection, projects)
	if err != nil {
		return edits, err
	}
	var choices []string
	edits.Files = slices.DeleteFunc(edits.Files, func(edit checkout.Edit) bool {
		choices = append(choices, "--project "+edit.Project)
		other := r.Project != "" && edit.Project != r.Project
		if other {
			edits.Ignored = append(edits.Ignored, api.Skipped{Path: edit.Target, Reason: "it belongs to the project " + edit.Project})
		}
		return other
	})
	if len(edits.Files) == 0 {
		return edits, nil
	}
	if slices.Sort(choices); r.Project == "" && choices[0] != choices[len(choices)-1] {
		return edits, misuse("the edits belong to several projects, and a proposal to one; choose:").withDetails(slices.Compact(choices)...)
	}
	if r.Project = edits.Files[0].Project; r.Base == "" {
		r.Base, err = commonBase(ctx, s, lock, edits.Files)
	}
	return edits, err
}

// commonBase finds a revision that has every file as its edit began. Any other
// base would pass off an old version of someone else's work as part of the edit.
func commonBase(ctx context.Context, s *session, lock *checkout.Lock, edits []checkout.Edit) (string, error) {
	candidates := []string{lock.Revision}
	for _, edit := range edits {
		if edit.From != "" && edit.Revision == "" {
			return "", failed("it is not known which accepted version %s started from", edit.Target).
				withHint("If it has all that was accepted by the lock's revision, give --base %s.", lock.Revision)
		}
		if edit.From != "" && !slices.Contains(candidates, edit.Revision) {
			candidates = append(candidates, edit.Revision)
		}
	}
	for _, revision := range candidates {
		accepted, err := s.AllFiles(ctx, client.FileFilter{Revision: revision})
		if err != nil {
			return "", err
		}
		blobs := map[string]string{}
		for _, file := range accepted.Files {
			blobs[file.Path] = file.Blob
		}
		if !slices.ContainsFunc(edits, func(edit checkout.Edit) bool { return blobs[edit.Path] != edit.From }) {
			return revision, nil
		}
	}
	return "", failed("no one accepted revision has all these files as they were before your edits").
		withHint("Propose them separately, by naming their paths.")
}
