package checkout

import (
	"fmt"
	"maps"
	"slices"

	"anteroom/service/api"
)

// origin is the accepted file that a local one was last seen to equal.
type origin struct {
	api.InstallFile
	// Revision has that accepted file. It is empty when an edit may have started
	// from another version.
	Revision string `json:"revision"`
}

// state is what this machine knows of the folder.
type state struct {
	// revision is that of the last lock that was taken into account.
	revision string
	origins  map[string]origin
}

type stateRecord struct {
	Revision string   `json:"revision"`
	Files    []origin `json:"files"`
}

// state reads the state, and brings it up to date with the lock on disk.
func (f *Folder) state() (*state, error) {
	var record stateRecord
	if _, err := f.readRecord(stateName, &record); err != nil {
		return nil, fmt.Errorf("%w; deleting it loses no file", err)
	}
	s := &state{record.Revision, map[string]origin{}}
	for _, o := range record.Files {
		if err := checkFile(o.InstallFile); err != nil {
			return nil, fmt.Errorf("%s is refused: %w", stateName, err)
		}
		s.origins[o.Target] = o
	}
	lock, err := f.Lock()
	if lock != nil {
		s.reconcile(f, lock)
	}
	return s, err
}

// reconcile records as synced the files that already match the lock, because Git or an
// interrupted sync wrote them.
func (s *state) reconcile(f *Folder, lock *Lock) {
	for _, file := range lock.Files {
		old, known := s.origins[file.Target]
		if known && old.InstallFile == file {
			continue
		}
		switch found, err := f.versionAt(file.Target); {
		case err != nil || found.blob == "":
			// Whoever wants the file will get the same error.
		case found.is(versionOf(file)):
			s.origins[file.Target] = origin{file, lock.Revision}
		case known && lock.Revision != s.revision && !found.is(versionOf(old.InstallFile)):
			old.Revision = ""
			s.origins[file.Target] = old
		}
	}
	s.revision = lock.Revision
}

func (s *state) sorted() []origin {
	origins := []origin{}
	for _, target := range slices.Sorted(maps.Keys(s.origins)) {
		origins = append(origins, s.origins[target])
	}
	return origins
}

func (f *Folder) save(s *state) error {
	return f.writeRecord(stateName, stateRecord{s.revision, s.sorted()})
}
