package checkout

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
)

// editedName says where edited files came from, for those of which the state no longer does:
// after --skip, or once Git has moved the lock. A later recall must still find them.
const editedName = privateFolder + "/edited.json"

type editedFile struct {
	Source string `json:"source"`
	Origin origin `json:"origin"`
}

func (f *Folder) readEdited() map[string]origin {
	var files []editedFile
	if content, _ := f.content(editedName, maxRecordBytes); content != nil && decodeRecord(editedName, content, &files) != nil {
		files = nil
	}
	origins := map[string]origin{}
	for _, file := range files {
		if o := file.Origin; checkTarget(o.InstallFile) == nil && f.Has(o.Target) {
			o.Source, o.Unconfirmed = file.Source, true
			origins[o.Target] = o
		}
	}
	return origins
}

// noteBrought takes what lies at the lock's places in a fresh clone for copies, even if they were
// committed with an edit, so that a later recall does with them what one before this sync would have.
func (r *run) noteBrought(f *feed) {
	for _, was := range f.before {
		if !f.fresh || was.held == nil {
			continue
		}
		for _, file := range was.held.installed() {
			if _, locked := was.digests[entryOf(file.Target)]; locked {
				r.came[file.Target] = origin{InstallFile: file, Revision: was.Revision, Source: f.name}
			}
		}
	}
}

// keepEdited saves those of the origins before a sync that it has dropped, although their files stay.
func (r *run) keepEdited(s *state, lock *Lock) error {
	maps.DeleteFunc(r.came, func(target string, o origin) bool {
		return s.origins[target].Revision != "" || lock.Source(o.Source) == nil || !r.Has(target)
	})
	if len(r.came) == 0 {
		return r.root.RemoveAll(editedName)
	}
	var files []editedFile
	for _, target := range slices.Sorted(maps.Keys(r.came)) {
		files = append(files, editedFile{r.came[target].Source, r.came[target]})
	}
	content, err := json.Marshal(files)
	if err == nil {
		_, err = r.writeRecord(editedName, content)
	}
	return err
}
