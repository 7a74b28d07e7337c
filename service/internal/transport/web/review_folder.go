package web

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/review"
)

var folderPage = newPage("queue", "review-folder")

// fewUndecided files are as quickly decided one by one.
const fewUndecided = 2

// Folder is the one that holds all the files that this person can still decide, or "" if those are few.
func (r *reviewView) Folder() string {
	open := slices.DeleteFunc(slices.Clone(r.Files), func(f *fileView) bool { return !f.Decidable || f.Mine.By != "" })
	if len(open) <= fewUndecided {
		return ""
	}
	folder := open[0].Folder
	for _, f := range open {
		for !strings.HasPrefix(f.Path, folder) {
			folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
		}
	}
	return cmp.Or(folder, api.TopFolder)
}

type subfolder struct {
	link
	Files int
}

// folder shows what a decision on a folder would take and leave, before it is made.
func (v *pageRequest) folder(h handle, id string) (answer, error) {
	rest, err := review.Folder(h, id, v.Query.Get("folder"))
	if err != nil {
		return answer{}, err
	}
	page := struct {
		api.FolderRest
		URL    string
		Crumbs []link
		Below  []subfolder
	}{FolderRest: rest, URL: reviewURL(id)}
	to := func(name, folder string) link { return link{name, with(page.URL+"/folder", "folder", folder)} }
	prefix := strings.TrimPrefix(rest.Folder, api.TopFolder)
	page.Crumbs = []link{to("All files", api.TopFolder)}
	for i, c := range prefix {
		if c == '/' {
			page.Crumbs = append(page.Crumbs, to(path.Base(prefix[:i]), prefix[:i+1]))
		}
	}
	below := map[string]int{}
	for _, file := range rest.Files {
		if name, _, deeper := strings.Cut(file[len(prefix):], "/"); deeper {
			below[name+"/"]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(below)) {
		page.Below = append(page.Below, subfolder{to(name, prefix+name), below[name]})
	}
	return v.show(folderPage, "Decide "+rest.Folder, page)
}

// decideFolder goes on to the first file that is left, or else to the first that still waits.
func (v *pageRequest) decideFolder(h handle, id string) (answer, error) {
	done, err := review.DecideFolder(v.Context(), h, id, api.DecideFolder{Folder: v.field("folder"), Decision: api.Decision(v.field("decision"))})
	if at := slices.IndexFunc(done.Left, func(f api.LeftFile) bool { return f.Reason != api.LeftNotYours }); at >= 0 {
		return toFile(id, done.Review, done.Left[at].Path), err
	}
	if at := slices.IndexFunc(done.Review.Files, func(f api.ReviewFile) bool { return f.YourTurn }); at >= 0 {
		return projection.Redirect(reviewURL(id) + "#" + anchor(at)), err
	}
	return projection.Redirect(reviewURL(id)), err
}
