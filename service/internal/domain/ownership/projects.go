package ownership

import (
	"reflect"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
)

// projects lists those that the new rules define, and then those that only the accepted ones do.
func projects(before, after []layout.Definition, l *layout.Layout) []api.ProjectPreview {
	list, old := []api.ProjectPreview{}, map[string]api.ProjectPreview{}
	for _, d := range before {
		old[d.ID] = project(d)
	}
	for _, d := range after {
		p := project(d)
		if was, known := old[d.ID]; !known {
			p.Status = api.Added
		} else if !reflect.DeepEqual(p, was) {
			p.Status = api.Modified
		}
		if at := slices.IndexFunc(l.Projects(), func(listed api.Project) bool { return listed.ID == d.ID }); at >= 0 && len(d.Paths) == 0 {
			p.Paths = l.Projects()[at].Paths // the tenants file's
		}
		list = append(list, p)
		delete(old, d.ID)
	}
	for _, d := range before {
		if p, gone := old[d.ID]; gone {
			p.Status = api.Deleted
			list = append(list, p)
		}
	}
	return list
}

func project(d layout.Definition) api.ProjectPreview {
	p := api.ProjectPreview{ID: d.ID, Paths: append([]string{}, d.Paths...), Install: []api.InstallPreview{}}
	for _, m := range d.Install {
		p.Install = append(p.Install, api.InstallPreview{Path: m.Source, Targets: m.Targets})
	}
	return p
}
