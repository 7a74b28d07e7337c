package checkout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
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
	// confirmed is the digest of the last lock that the service was seen to agree with.
	confirmed string
	// lock is the one on disk, if there is one.
	lock *Lock
	// version and lockVersion are those of the two files.
	version, lockVersion version
	// unsaved is set while the state differs from its file.
	unsaved bool
}

type stateRecord struct {
	Revision  string   `json:"revision"`
	Confirmed string   `json:"confirmed,omitempty"`
	Files     []origin `json:"files"`
}

// state reads the state, and brings it up to date with the lock on disk.
func (f *Folder) state() (*state, error) { return f.survey().readState(context.Background()) }

func (v *survey) readState(ctx context.Context) (*state, error) {
	var (
		lock    *Lock
		found   version
		lockErr error
		reading sync.WaitGroup
	)
	reading.Go(func() { lock, found, lockErr = v.readLock() })
	s, err := v.savedState()
	if reading.Wait(); err != nil || lockErr != nil {
		return nil, cmp.Or(err, lockErr)
	}
	if s.lock, s.lockVersion = lock, found; lock != nil {
		err = s.reconcile(ctx, v, lock)
	}
	return s, err
}

func (f *Folder) savedState() (*state, error) {
	var record stateRecord
	content, found, err := f.read(stateName, maxRecordBytes)
	if content != nil {
		err = decodeRecord(stateName, content, &record)
	}
	if err != nil {
		return nil, &RecordError{stateName, fmt.Errorf("%w; deleting it loses no file", err)}
	}
	s := &state{revision: record.Revision, origins: make(map[string]origin, len(record.Files)), confirmed: record.Confirmed, version: found}
	for _, o := range record.Files {
		if layout.IsWorkflow(o.Target) {
			continue // as in Lock
		}
		if err := checkFile(o.InstallFile); err != nil {
			return nil, &RecordError{stateName, fmt.Errorf("%s is refused: %w", stateName, err)}
		}
		s.origins[o.Target] = o
	}
	return s, nil
}

// reconcile records as synced the files that already match the lock, because Git or an
// interrupted sync wrote them.
func (s *state) reconcile(ctx context.Context, v *survey, lock *Lock) error {
	files := slices.DeleteFunc(slices.Clone(lock.Files), func(file api.InstallFile) bool { return s.origins[file.Target].InstallFile == file })
	if err := v.look(ctx, targetsOf(files)); err != nil {
		return err
	}
	for _, file := range files {
		old, known := s.origins[file.Target]
		switch found, err := v.found(file.Target); {
		case err != nil || found.blob == "":
			// Whoever wants the file will get the same error.
		case found.blob == old.Blob && found.blob != file.Blob:
			// If only the line ends were changed, that is still to be done here.
		case found.is(versionOf(file)):
			s.origins[file.Target], s.unsaved = origin{file, lock.Revision}, true
		case known && lock.Revision != s.revision && !found.is(versionOf(old.InstallFile)):
			old.Revision = ""
			s.origins[file.Target] = old
		}
	}
	s.revision, s.unsaved = lock.Revision, s.unsaved || s.revision != lock.Revision
	return nil
}

func targetsOf(files []api.InstallFile) []string {
	targets := make([]string, len(files))
	for i, file := range files {
		targets[i] = file.Target
	}
	return targets
}

func (s *state) sorted() []origin {
	origins := make([]origin, 0, len(s.origins))
	for _, target := range slices.Sorted(maps.Keys(s.origins)) {
		origins = append(origins, s.origins[target])
	}
	return origins
}

// record saves the outcome of a step. A blocked file keeps its old origin, which is
// the base of the edit in it.
func (s *state) record(step *Step, revision string) {
	switch {
	case step.Action == Blocked, step.Action == Edited && s.origins[step.Target].Revision == "":
	case step.want.Blob == "":
		delete(s.origins, step.Target)
	default:
		s.origins[step.Target] = origin{step.want, revision}
	}
}

func (f *Folder) save(s *state) error {
	content, err := json.Marshal(stateRecord{s.revision, s.confirmed, s.sorted()}, compact)
	if err == nil {
		s.version, err = f.writeRecord(stateName, append(content, '\n'))
	}
	return err
}
