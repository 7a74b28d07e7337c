package checkout

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
)

// A placing undoes what sync does: it tells where in the repository a new file of a synced folder belongs.
type placing struct {
	// docs is the folder that documents go below.
	docs string
	// projects are those that could take a new file.
	projects []api.Project
	// skills has the source of each skill's folder. Both end in a slash.
	skills map[string]skillSource
}

type skillSource struct{ folder, project string }

// noteSkill learns a skill's source from one of its files.
func (p placing) noteSkill(file api.InstallFile) {
	if skill := skillOf(file.Target); skill != "" {
		p.skills[skill] = skillSource{strings.TrimSuffix(file.Path, file.Target[len(skill):]), file.Project}
	}
}

// fileAt is the file that sync would install at target. It has no project if there can be none.
func (p placing) fileAt(target string) api.InstallFile {
	name, project := p.sourceOf(target)
	return api.InstallFile{Target: target, File: api.File{Path: name}, Project: project}
}

func (p placing) sourceOf(target string) (name, project string) {
	skill := skillOf(target)
	if source, ok := p.skills[skill]; ok {
		return source.folder + target[len(skill):], source.project
	}
	// A mapped folder holds what is below it, but one at the top leaves the others their own places.
	mapped, project, folder := mappedSource(target, p.projects)
	if folder == "" {
		if name, owner := unmappedSource(target, p.docs, p.projects); owner != "" {
			return name, owner
		}
	}
	return mapped, project
}

// mappedSource undoes the mapping with the longest target that holds a place, and returns that target too.
func mappedSource(place string, projects []api.Project) (name, project, longest string) {
	for _, p := range projects {
		for _, source := range slices.Sorted(maps.Keys(p.Install)) {
			for _, target := range p.Install[source] {
				rest, ok := strings.CutPrefix(place, target)
				if ok && (rest == "" || pathset.IsFolder(target) || rest[0] == '/') && (project == "" || len(target) > len(longest)) {
					name, project, longest = source+rest, p.ID, target
				}
			}
		}
	}
	return name, project, longest
}

func unmappedSource(target, docs string, projects []api.Project) (name, project string) {
	skill := skillOf(target)
	name, isDocument := strings.CutPrefix(target, strings.TrimPrefix(docs+"/", "/"))
	if skill != "" {
		name = "skills/" + path.Base(skill) + "/" + target[len(skill):]
	} else if !isDocument {
		return "", ""
	}
	top, rest, _ := strings.Cut(name, "/")
	for _, p := range projects {
		if pathset.Set(p.Paths).Contains(name) {
			return name, p.ID
		}
		for _, folder := range p.Paths { // such as projects/atlas/docs/
			if rest != "" && (top == "docs" || skill != "") && strings.HasSuffix(folder, "/"+top+"/") {
				return folder + rest, p.ID
			}
		}
	}
	return "", ""
}

// placesOf lists where a synced folder would hold a file that is not accepted yet. It undoes
// sourceOf, by trying each end of the path in each folder that sync fills.
func (p placing) placesOf(name string) (places []api.InstallFile) {
	folders := slices.Concat([]string{p.docs}, SkillFolders, p.mappedTargets())
	// The final slash adds an empty end, for a target that is a file.
	for end, more := name+"/", true; more; _, end, more = strings.Cut(end, "/") {
		for _, folder := range folders {
			if file := p.fileAt(path.Join(folder, end)); file.Path == name && fs.ValidPath(file.Target) {
				places = append(places, file)
			}
		}
	}
	return places
}

func (p placing) mappedTargets() (all []string) {
	for _, project := range p.projects {
		for _, targets := range project.Install {
			all = append(all, targets...)
		}
	}
	return all
}

// documentFolders lists the folders, without their final slashes, in which a new file would be a document or a mapped file.
func (p placing) documentFolders() (folders []string) {
	for _, project := range p.projects {
		for _, folder := range project.Paths {
			if strings.HasSuffix(folder, "/docs/") {
				folders = append(folders, path.Join(p.docs, "docs"))
			}
			if pathset.IsFolder(folder) {
				folders = append(folders, path.Join(p.docs, folder))
			}
		}
	}
	for _, target := range p.mappedTargets() {
		if pathset.IsFolder(target) {
			folders = append(folders, strings.TrimSuffix(target, "/"))
		}
	}
	return folders
}
