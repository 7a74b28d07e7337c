package checkout

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
)

// Edit is a local file that is to be proposed.
type Edit struct {
	// Path is in the repository, and Target in the folder.
	Path    string     `json:"path"`
	Target  string     `json:"target"`
	Project string     `json:"project"`
	Status  api.Status `json:"status"`
	Content []byte     `json:"-"`
	// Executable is nil on a system that cannot tell.
	Executable *bool `json:"-"`

	// from is the accepted version that the edit began with.
	from version
	// revision has that version, if one is known to.
	revision string
}

// Selection says which local differences count.
type Selection struct {
	// Places narrows the search to some files and folders.
	Places []string
	// Delete counts missing files.
	Delete bool
	// LineEnds counts line ends, which otherwise stay as they were accepted.
	LineEnds bool
	// Resend lists repository paths that count even if they are as accepted,
	// because a proposal that is being updated has them otherwise.
	Resend []string
	// Added are those of Resend that only the proposal has.
	Added []string
}

func (s Selection) covers(target string) bool { return len(s.Places) == 0 || below(target, s.Places) }

// Edits are what a search found, and what it passed over.
type Edits struct {
	Files   []Edit
	Ignored []api.Skipped
	// Untraced are edited files of which the folder's records do not say where they began.
	Untraced []api.InstallFile
}

type search struct {
	*Folder
	Selection
	byPath   map[string]Edit
	ignored  []api.Skipped
	untraced []api.InstallFile
}

func (f *Folder) search(selection Selection) *search {
	return &search{Folder: f, Selection: selection, byPath: map[string]Edit{}}
}

// SyncedEdits finds what was edited since a sync. A checkout has files of its own,
// so a new file counts only inside a synced skill, or where Places names it.
// projects are those that could take a new file. What traced says of a file
// overrides the folder's records.
func (f *Folder) SyncedEdits(lock *Source, traced Trace, selection Selection, projects []api.Project) (Edits, error) {
	st, err := f.stateOf(lock)
	if err != nil {
		return Edits{}, err
	}
	for _, file := range lock.Files {
		if _, known := st.origins[file.Target]; !known && slices.Contains(selection.Places, file.Target) {
			// It was edited before this machine saw it, so it counts only if the user names it.
			st.origins[file.Target] = origin{InstallFile: file}
		}
	}
	for _, file := range traced.Origins {
		st.origins[file.Target] = origin{InstallFile: file, Revision: traced.Revision}
	}
	s, skills := f.search(selection), map[string]origin{}
	for _, o := range st.sorted() {
		if o.Path == "" { // only the lock's digests know it
			if o.Path, o.Project = sourceOf(o.Target, lock, nil, projects); o.Project == "" {
				continue
			}
			st.origins[o.Target] = o
		}
		if o.Kind == api.InstallSkill {
			skills[skillOf(o.Target)] = o
		}
		if err := s.compare(o); err != nil {
			return Edits{}, err
		}
	}
	places := selection.Places
	if len(places) == 0 {
		places = slices.Sorted(maps.Keys(skills))
	}
	locked := map[string]bool{}
	for _, file := range lock.Files {
		locked[file.Target] = true
		if _, known := st.origins[file.Target]; !known && s.covers(file.Target) {
			if found, _ := f.versionAt(file.Target); found.blob != "" {
				s.ignore(file.Target, "sync did not write it; name it to propose it")
			}
		}
	}
	for _, name := range selection.Added {
		for _, file := range placesOf(name, lock, skills, projects) {
			if !locked[file.Target] {
				if err := s.follow(file, st.origins); err != nil {
					return Edits{}, err
				}
			}
		}
	}
	err = s.walk(places, func(string) bool { return true }, func(target string) error {
		if _, known := st.origins[target]; known || locked[target] {
			return nil
		}
		name, project := sourceOf(target, lock, skills, projects)
		if project == "" {
			return s.outside(target)
		}
		return s.compare(origin{InstallFile: api.InstallFile{Target: target, File: api.File{Path: name}, Project: project}})
	})
	if err != nil {
		return Edits{}, err
	}
	return s.result(st.origins)
}

// SyncedPlaces lists where the folder holds synced files, and those of now that are missing here.
func (f *Folder) SyncedPlaces(lock, now *Source) ([]api.InstallFile, error) {
	st, err := f.stateOf(lock)
	if err != nil {
		return nil, err
	}
	for _, file := range slices.Concat(lock.Files, now.Files) {
		if _, known := st.origins[file.Target]; known {
			continue
		}
		if info, err := f.lstat(file.Target); info == nil && err == nil {
			st.origins[file.Target] = origin{InstallFile: file}
		}
	}
	var places []api.InstallFile
	for _, o := range st.sorted() {
		places = append(places, o.InstallFile)
	}
	return places, nil
}

// sourceOf is the path in the repository of a file that sync would install at target.
func sourceOf(target string, lock *Source, skills map[string]origin, projects []api.Project) (name, project string) {
	skill := skillOf(target)
	if sibling, ok := skills[skill]; ok {
		return strings.TrimSuffix(sibling.Path, sibling.Target[len(skill):]) + target[len(skill):], sibling.Project
	}
	// A mapped folder holds what is below it, but one at the top leaves the others their own places.
	mapped, project, folder := mappedSource(target, projects)
	if folder == "" {
		if name, owner := unmappedSource(target, lock, projects); owner != "" {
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

func unmappedSource(target string, lock *Source, projects []api.Project) (name, project string) {
	skill := skillOf(target)
	name, isDocument := strings.CutPrefix(target, strings.TrimPrefix(lock.Docs+"/", "/"))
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
func placesOf(name string, lock *Source, skills map[string]origin, projects []api.Project) (places []api.InstallFile) {
	folders := append([]string{lock.Docs}, SkillFolders...)
	for _, p := range projects {
		for _, targets := range p.Install {
			folders = append(folders, targets...)
		}
	}
	// The final slash adds an empty end, for a target that is a file.
	for end, more := name+"/", true; more; _, end, more = strings.Cut(end, "/") {
		for _, folder := range folders {
			target := path.Join(folder, end)
			if source, project := sourceOf(target, lock, skills, projects); source == name && fs.ValidPath(target) {
				places = append(places, api.InstallFile{Target: target, File: api.File{Path: name}, Project: project})
			}
		}
	}
	return places
}

// Differences compares a folder that is not synced with the accepted files. The
// folder stands for prefix in the repository, which is "" or ends in a slash.
func (f *Folder) Differences(accepted api.FileList, prefix string, project api.Project, selection Selection) (Edits, error) {
	s, scope := f.search(selection), pathset.Set(project.Paths)
	origins := map[string]origin{}
	for _, file := range accepted.Files {
		if target, ok := strings.CutPrefix(file.Path, prefix); ok && scope.Contains(file.Path) && fs.ValidPath(target) {
			origins[target] = origin{InstallFile: api.InstallFile{Target: target, File: file, Project: project.ID}, Revision: accepted.Revision}
			if err := s.compare(origins[target]); err != nil {
				return Edits{}, err
			}
		}
	}
	for _, name := range selection.Added {
		if target, ok := strings.CutPrefix(name, prefix); ok && scope.Contains(name) && fs.ValidPath(target) {
			if err := s.follow(api.InstallFile{Target: target, File: api.File{Path: name}, Project: project.ID}, origins); err != nil {
				return Edits{}, err
			}
		}
	}
	places := selection.Places
	if len(places) == 0 {
		places = []string{""}
	}
	err := s.walk(places, func(folder string) bool { return scope.Enters(prefix + folder) }, func(target string) error {
		if _, known := origins[target]; known {
			return nil
		}
		if !scope.Contains(prefix + target) {
			return s.outside(target)
		}
		return s.compare(origin{InstallFile: api.InstallFile{Target: target, File: api.File{Path: prefix + target}, Project: project.ID}})
	})
	if err != nil {
		return Edits{}, err
	}
	return s.result(origins)
}

// follow counts a file that the proposal added, without its being named again.
func (s *search) follow(file api.InstallFile, origins map[string]origin) error {
	if _, known := origins[file.Target]; known {
		return nil
	}
	origins[file.Target] = origin{InstallFile: file}
	return s.compare(origins[file.Target])
}

// compare notes how the local file differs from its origin, if it does.
func (s *search) compare(o origin) error {
	if !s.covers(o.Target) {
		return nil
	}
	content, found, err := s.read(o.Target, MaxFileBytes)
	if from := versionOf(o.InstallFile); err != nil || found.isExactly(from) || found.is(from) && !s.LineEnds {
		return err
	}
	edit := editOf(o, content, found)
	if edit.Status == api.Deleted && !s.Delete {
		return nil
	}
	// A skill has two copies here, and one source.
	if other, ok := s.byPath[o.Path]; ok && (other.Status != edit.Status || content != nil && !found.has(BlobID(other.Content)) ||
		other.Executable != nil && *other.Executable != found.executable) {
		return fmt.Errorf("%s and %s are copies of one file, and were changed differently: make them the same, or name one", other.Target, o.Target)
	}
	if s.byPath[o.Path] = edit; o.Blob != "" && o.Revision == "" {
		s.untraced = append(s.untraced, o.InstallFile)
	}
	return nil
}

func editOf(o origin, content []byte, found version) Edit {
	edit := Edit{Path: o.Path, Target: o.Target, Project: o.Project, Status: api.Modified, Content: content, from: versionOf(o.InstallFile), revision: o.Revision}
	switch {
	case found.blob == "":
		edit.Status = api.Deleted
		return edit
	case o.Blob == "":
		edit.Status = api.Added
	}
	if !found.anyMode {
		edit.Executable = &found.executable
	}
	return edit
}

func (s *search) result(origins map[string]origin) (Edits, error) {
	resend := map[string]bool{}
	for _, name := range s.Resend {
		resend[name] = true
	}
	for _, o := range origins {
		if _, edited := s.byPath[o.Path]; edited || !resend[o.Path] || !s.covers(o.Target) {
			continue
		}
		content, found, err := s.read(o.Target, MaxFileBytes)
		if err != nil {
			return Edits{}, err
		}
		if found.blob != "" || s.Delete && o.Blob == "" && slices.Contains(s.Added, o.Path) {
			s.byPath[o.Path] = editOf(o, content, found)
		}
	}
	for _, place := range s.Places {
		info, _ := s.lstat(place)
		if place != "" && info == nil && !slices.ContainsFunc(slices.Collect(maps.Values(s.byPath)), func(e Edit) bool { return below(e.Target, []string{place}) }) {
			return Edits{}, fmt.Errorf("%s does not exist; to propose deleting an accepted file, give --delete", place)
		}
	}
	return Edits{slices.SortedFunc(maps.Values(s.byPath), func(a, b Edit) int { return strings.Compare(a.Path, b.Path) }), s.ignored, s.untraced}, nil
}

func (s *search) ignore(target, reason string) {
	s.ignored = append(s.ignored, api.Skipped{Path: target, Reason: reason})
}

func (s *search) holdsRules() bool {
	info, _ := s.lstat(layout.RulesFile)
	return info != nil
}

// outside passes over what no project covers, unless the user asked for it.
func (s *search) outside(target string) error {
	if slices.Contains(s.Places, strings.TrimSuffix(target, "/")) {
		return fmt.Errorf("%s is outside the project; leave it out, or name the project that covers it", target)
	}
	s.ignore(target, "it is outside the project")
	return nil
}

// walk visits everything but folders below places. What is hidden, such as .env,
// and what tools leave behind, is visited only if it is one of the places.
func (s *search) walk(places []string, enter func(folder string) bool, visit func(target string) error) error {
	for _, place := range places {
		place = path.Clean(place)
		if _, err := s.lstat(place); err != nil {
			return err
		}
		err := fs.WalkDir(s.root.FS(), place, func(target string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil || target == "." {
				return err
			}
			name := entry.Name()
			switch {
			case target == privateFolder && s.holdsRules():
				s.ignore(layout.RulesFile, "the rules are proposed by themselves, by naming that file")
			case name == ".git" || name == ".DS_Store" || name == privateFolder || name == LockName:
			case target != place && (name[0] == '.' || name == "node_modules" || name == "__pycache__" || strings.HasSuffix(name, "~")):
				s.ignore(target, "new hidden files and tools' leftovers are sent only if you name them")
			case !entry.IsDir():
				return visit(target)
			case enter(target + "/"):
				return nil
			default:
				if err := s.outside(target + "/"); err != nil {
					return err
				}
			}
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
