package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json"

	"anteroom/service/api"
)

// Fetch returns an accepted file. It is called concurrently.
type Fetch func(ctx context.Context, path, revision string) ([]byte, error)

// Source is the service that supplies a sync.
type Source struct {
	Tenant, Repository string
	// Outline names the parts of some projects' plan as of an accepted revision, or the newest for "".
	Outline func(ctx context.Context, revision string, projects ...string) (api.InstallOutline, error)
	// Parts and Download give receive each item in order, with its index.
	Parts    func(ctx context.Context, outline api.InstallOutline, parts []string, receive func(int, io.Reader) error) error
	Download func(ctx context.Context, revision string, files api.Download, receive func(int, io.Reader) error) error
	// Knows reports whether a revision is in the accepted history.
	Knows func(ctx context.Context, revision string) (bool, error)
}

// Request says what a sync is to do.
type Request struct {
	// Choose gets the folder's lock, or nil, as it is when the sync's turn comes. The
	// lock may lack its files.
	Choose func(old *Lock) (Choices, error)
	// Frozen takes the lock's revision in place of the newest. Choose must insist on a lock.
	Frozen bool
	// GoBack lets the sync replace what the service no longer has.
	GoBack bool
	// Program names this build. Another may skip other files, so its outcome is not reused.
	Program string
	// Progress, if set, is told how many of the downloads are done.
	Progress func(done, total int)
	// Changed, if set, is told each file that the sync writes or removes, and each that
	// another changed while this one waited.
	Changed func(target string)
}

// Outcome is what a sync did, or would do.
type Outcome struct {
	api.Snapshot
	Projects []string
	// Files counts those in the lock.
	Files       int
	LockChanged bool
	// Steps are in order of target.
	Steps   []Step
	Skipped []api.Skipped

	lock *Lock
	// plan is the digest of the plan that gives the lock.
	plan string
}

func (o *Outcome) setLock(lock *Lock) {
	o.lock, o.Projects, o.Files = lock, lock.Projects, len(lock.Files)
}

// run is one sync, or one check.
type run struct {
	*survey
	Request
	source Source
	// held is set if it has the folder's turn, and so may write.
	held     bool
	outlines map[string]api.InstallOutline
	origins  map[string]origin

	// moved has the folders that were brought in whole, and withheld the skills that cannot be.
	moved    map[string]bool
	withheld map[string]error

	// learnt is set if the shortcut has found newer stamps, and final by a sync that came to its end.
	learnt bool
	final  *index
}

func (f *Folder) start(request Request, source Source) *run {
	if request.Progress == nil {
		request.Progress = func(int, int) {}
	}
	return &run{
		survey: f.survey(), Request: request, source: source,
		outlines: map[string]api.InstallOutline{}, moved: map[string]bool{}, withheld: map[string]error{},
	}
}

// Drift returns how the files differ from the folder's lock, which must exist. It needs no
// service, and so cannot tell whether the lock is true, and names no revision.
func (f *Folder) Drift(ctx context.Context) (out Outcome, err error) {
	v := f.survey()
	s, err := v.readState(ctx)
	if err != nil {
		return out, err
	} else if s.lock == nil {
		return out, fmt.Errorf("there is no %s", LockName)
	}
	out.setLock(s.lock)
	steps, err := v.plan(ctx, s, s.lock)
	out.Steps = changedSteps(steps)
	return out, err
}

// Check returns what Sync would do. It writes nothing.
func (f *Folder) Check(ctx context.Context, request Request, source Source) (Outcome, error) {
	r := f.start(request, source)
	out, ok, err := r.shortcut(ctx)
	if !ok && err == nil {
		_, out, err = r.prepare(ctx)
	}
	out.Steps = changedSteps(out.Steps)
	return out, err
}

// Sync makes the folder what was accepted, except where that would lose something.
func (f *Folder) Sync(ctx context.Context, request Request, source Source) (Outcome, error) {
	if request.Changed == nil {
		request.Changed = func(string) {}
	}
	release, err := f.takeTurn(ctx, request.Changed)
	if err != nil {
		return Outcome{}, err
	}
	defer release()
	// A plan from before the wait could be older than what the sync ahead installed.
	r := f.start(request, source)
	r.held, r.clock = true, sync.OnceValue(f.clock)
	defer r.remember()
	if out, ok, err := r.shortcut(ctx); ok || err != nil {
		return out, err
	}
	s, out, err := r.prepare(ctx)
	if err == nil {
		err = r.install(ctx, s, out)
	}
	out.Steps = changedSteps(out.Steps)
	return out, err
}

// prepare returns a step for every file.
func (r *run) prepare(ctx context.Context) (*state, Outcome, error) {
	s, err := r.readState(ctx)
	if err != nil {
		return nil, Outcome{}, err
	}
	r.origins = s.origins
	out, err := r.nextLock(ctx, s)
	if err != nil {
		return nil, Outcome{}, err
	}
	if out.Steps, err = r.plan(ctx, s, out.lock); err == nil && !r.GoBack {
		err = r.refuseToGoBack(ctx, s, out)
	}
	return s, out, err
}

func (r *run) install(ctx context.Context, s *state, out Outcome) error {
	lock := out.lock
	if err := r.stage(ctx, out.Steps, lock.Revision); err != nil {
		return err
	}
	// A lock that says the same stays as it is, with whatever line ends Git gave it.
	if s.lock == nil || s.lock.Revision != lock.Revision || !s.lock.Equal(lock) {
		if err := r.replaceLock(s, lock); err != nil {
			return err
		}
	}
	if err := r.move(ctx, out.Steps); err != nil {
		return err
	}
	s.revision, s.confirmed = lock.Revision, lock.digest()
	for i := range out.Steps {
		s.record(&out.Steps[i], lock.Revision)
	}
	if err := r.save(s); err != nil {
		return err
	}
	r.final = r.settle(s, out)
	r.dropOldParts()
	return errors.Join(r.root.RemoveAll(partialName), r.discard(downloads))
}

func (f *Folder) replaceLock(s *state, lock *Lock) error {
	// Save which files matched the old lock, before it is replaced.
	if s.unsaved {
		if err := f.save(s); err != nil {
			return err
		}
	}
	content, err := json.Marshal(lock, indented)
	if err == nil {
		s.lockVersion, err = f.writeRecord(LockName, append(content, '\n'))
	}
	return err
}
