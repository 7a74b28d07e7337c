package checkout

import (
	"context"
	"io/fs"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
)

// Differences compares a folder that is not synced with the accepted files. The
// folder stands for prefix in the repository, which is "" or ends in a slash.
func (f *Folder) Differences(ctx context.Context, accepted api.FileList, prefix string, project api.Project, selection Selection) (Edits, error) {
	s, scope, origins := f.search(selection), pathset.Set(project.Paths), map[string]origin{}
	for _, file := range append(mapped(selection.Added, func(name string) api.File { return api.File{Path: name} }), accepted.Files...) {
		if target, ok := strings.CutPrefix(file.Path, prefix); ok && scope.Contains(file.Path) && fs.ValidPath(target) {
			origins[target] = origin{InstallFile: api.InstallFile{Target: target, File: file, Project: project.ID}, Revision: accepted.Revision}
		}
	}
	for _, o := range origins {
		if err := s.compare(o); err != nil {
			return Edits{}, err
		}
	}
	places := selection.Places
	if len(places) == 0 {
		places = []string{""}
	}
	targets, left, err := s.newFiles(ctx, places, func(name string) bool {
		return scope.Contains(prefix+name) || pathset.IsFolder(name) && scope.Enters(prefix+name)
	})
	if err != nil {
		return Edits{}, err
	}
	for _, skipped := range left {
		s.ignore(skipped.Path, skipped.Reason)
	}
	for _, target := range targets {
		if err := s.compareNew(ctx, api.InstallFile{Target: target, File: api.File{Path: prefix + target}, Project: project.ID}); err != nil {
			return Edits{}, err
		}
	}
	s.resend(origins, false)
	return s.result(), nil
}

// Has reports whether there is anything of that name in the folder.
func (f *Folder) Has(name string) bool {
	info, _ := f.lstat(name)
	return info != nil
}

// Read returns a file in the folder, or nil if there is none.
func (f *Folder) Read(name string) ([]byte, error) { return f.content(name, MaxFileBytes) }
