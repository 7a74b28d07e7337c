package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"anteroom/service/api"
)

// Request says what a sync is to do.
type Request struct {
	// Choose gets the folder's lock, or nil, as it is when the sync's turn comes. The
	// lock may lack its digests. A source that gets no order stays as it is.
	Choose func(old *Lock) ([]Order, error)
	// Frozen takes the lock's revisions in place of the newest. Choose must order nothing but what the lock has.
	Frozen bool
	// GoBack lets the sync replace what the service no longer has.
	GoBack bool
	// Migrate rewrites a lock of an earlier version, even if it says the right thing.
	Migrate bool
	// Unasked is set for a hook. It replaces and removes no file whose origin is unconfirmed.
	Unasked bool
	// Remove names a source that is to go, with its unedited files.
	Remove string
	// Program names this build. Another may skip other files, so its outcome is not reused.
	Program string
	// Progress, if set, is told how many of the downloads are done.
	Progress func(done, total int)
	// Changed, if set, is told each file that the sync writes or removes, and each that
	// another changed while this one waited.
	Changed func(target string)
	// Recalled, if set, is told each file that goes because of a recall, as it does.
	Recalled func(TakenOut)
}

// Outcome is what a sync did, or would do.
type Outcome struct {
	// Sources are those of the lock, and then those that could not be added to it.
	Sources     []Result
	LockChanged bool
	// Steps are in order of target.
	Steps []Step
	// Notes say what was given up to mend a merge conflict, and what a check lets pass.
	Notes []string

	lock *Lock
}

// Result is one source's part of an outcome.
type Result struct {
	Tenant, Repository string
	// Synced is not set for a source that had no order, or failed with Err.
	Synced bool
	Err    error `json:"-"`
	// Snapshot is empty if the service was not asked.
	api.Snapshot
	Pinned         bool
	Projects, Only []string
	// Files counts those that it installs.
	Files int
	// NotSkills counts those that a home does not take.
	NotSkills int
	Skipped   []api.Skipped
}

// Name is the source's.
func (r Result) Name() string { return r.Tenant + "/" + r.Repository }

func resultOf(s *Source) Result {
	return Result{Tenant: s.Tenant, Repository: s.Repository, Pinned: s.Pinned, Projects: s.Projects, Only: s.Only}
}

// run is one sync, or one check.
type run struct {
	*survey
	Request
	feeds []*feed
	// held is set if it has the folder's turn, and so may write. name is then the folder's own.
	held    bool
	name    string
	origins map[string]origin
	// leaving has the files that the lock has for the source to remove, and its skills of which they are not known.
	leaving []string
	// came has each file's origin before the run, if its revision is known.
	came map[string]origin
	// stuck is set if a recalled file could not be taken out.
	stuck bool

	// moved has the folders that were brought in whole, and withheld the skills that cannot be.
	moved    map[string]bool
	withheld map[string]error

	// learnt is set if the shortcut has found newer stamps, and final by a sync that came to its end.
	learnt bool
	final  *index
}

func (f *Folder) start(request Request) *run {
	if request.Progress == nil {
		request.Progress = func(int, int) {}
	}
	return &run{survey: f.survey(), Request: request, moved: map[string]bool{}, withheld: map[string]error{}}
}

// Check returns what Sync would do. It writes nothing.
func (f *Folder) Check(ctx context.Context, request Request) (Outcome, error) {
	r := f.start(request)
	out, ok, err := r.shortcut(ctx)
	if !ok && err == nil {
		_, out, err = r.prepare(ctx)
	}
	out.excuseLostBits()
	out.Steps = changedSteps(out.Steps)
	return out, err
}

// Sync makes the folder what was accepted, except where that would lose something. A source that
// fails stays as it is, and has the cause in its result. If it is the only one, the sync fails with that.
func (f *Folder) Sync(ctx context.Context, request Request) (Outcome, error) {
	if request.Changed == nil {
		request.Changed = func(string) {}
	}
	request.Changed = f.alsoThroughLinks(request.Changed)
	release, err := f.takeTurn(ctx, request.Changed)
	if err != nil {
		return Outcome{}, err
	}
	defer release()
	// A plan from before the wait could be older than what the sync ahead installed.
	r := f.start(request)
	r.held, r.name, r.clock = true, f.ownName(), sync.OnceValue(f.clock)
	defer r.remember()
	if out, ok, err := r.shortcut(ctx); ok || err != nil {
		return out, err
	}
	s, out, err := r.prepare(ctx)
	for err == nil && r.hasWork() {
		live := len(r.live())
		if err = r.stage(ctx, out.Steps); err == nil {
			err = r.install(ctx, s, out)
			break
		} else if len(r.live()) < live {
			// The others go on without that source, and keep what they have downloaded.
			out, err = r.decideAll(ctx, s)
		}
	}
	out.Steps = changedSteps(out.Steps)
	return out, err
}

func (r *run) hasWork() bool { return len(r.live()) > 0 || r.Remove != "" }

// migrates reports whether a lock is to be rewritten for its version's sake.
func (r *run) migrates(lock *Lock) bool {
	return r.Migrate && lock != nil && lock.Version != lockVersion
}

// prepare returns a step for every file.
func (r *run) prepare(ctx context.Context) (*state, Outcome, error) {
	s, err := r.readState()
	if err == nil {
		err = r.choose(s.lock)
	}
	switch {
	case err != nil:
	case s.lock.Unmerged() != nil && (r.Frozen || !r.held):
		err = ErrUnmerged
	case r.Frozen:
		err = s.lock.checkShared()
	}
	if err != nil {
		return nil, Outcome{}, err
	}
	if len(r.feeds) == 1 {
		s.nameAfter(&Lock{Sources: []*Source{{Tenant: r.feeds[0].Tenant, Repository: r.feeds[0].Repository}}})
	}
	if r.origins = s.origins; r.Unasked && r.held {
		if err := r.doubtForeignState(s); err != nil {
			return nil, Outcome{}, err
		}
	}
	if err := r.takeOutRecalled(ctx, s); err != nil {
		return nil, Outcome{}, err
	}
	for _, f := range r.live() {
		f.err = r.advance(ctx, s, f)
	}
	if err := r.catchUp(ctx, s); err != nil {
		return nil, Outcome{}, err
	}
	out, err := r.decideAll(ctx, s)
	return s, out, err
}

// catchUp brings the state up to date with all of the lock that may be replaced.
func (r *run) catchUp(ctx context.Context, s *state) error {
	for _, name := range s.lock.names() {
		var before []prior
		if f := r.feed(name); f != nil && f.err == nil {
			before = f.before
			r.noteBrought(f)
		} else if name == r.Remove || s.lock.Unmerged() != nil {
			for _, version := range s.lock.versions(name) {
				source, unknown, err := r.recognize(ctx, s, version, nil, name == r.Remove)
				if err != nil {
					return err
				} else if name == r.Remove {
					r.leaving = sortedSet(r.leaving, unknown, targetsOf(source.Files))
				}
				before = append(before, prior{Source: source})
			}
		}
		if before != nil {
			if err := s.reconcile(ctx, r.survey, before...); err != nil {
				return err
			}
		}
	}
	return nil
}

// decideAll works out the new lock and its steps, and again without each source that cannot go ahead.
func (r *run) decideAll(ctx context.Context, s *state) (out Outcome, err error) {
	var lock *Lock
	for live := -1; live != len(r.live()); {
		var stay map[string]bool
		live = len(r.live())
		lock, stay = r.nextLock(ctx, s.lock)
		if out.Steps, err = r.plan(ctx, s, lock, stay); err != nil {
			return Outcome{}, err
		}
		r.assign(s, lock, out.Steps)
		if r.Unasked {
			spareUnconfirmed(s, out.Steps)
		}
		keepApart(s, lock, out.Steps)
		for _, f := range r.live() {
			f.err = r.refuseToGoBack(ctx, s, f, out.Steps)
		}
	}
	for _, f := range r.feeds {
		if f.err != nil && (len(r.feeds) == 1 || ctx.Err() != nil) {
			return Outcome{}, cmp.Or(ctx.Err(), f.err)
		}
	}
	if out.Sources = r.results(lock); !r.hasWork() {
		return Outcome{Sources: out.Sources}, nil
	}
	out.Steps = append(out.Steps, r.leftBehind(out.Steps)...)
	// A lock that says the same stays as it is, with whatever line ends Git gave it.
	if out.lock, out.LockChanged = lock, !lock.Equal(s.lock) || s.lock.Unmerged() != nil || r.migrates(s.lock); !out.LockChanged && s.lock != nil {
		lock.Version = s.lock.Version
	}
	if s.lock.Unmerged() != nil {
		out.Notes = slices.Clone(s.lock.conflict.dropped)
		for _, result := range out.Sources {
			if !result.Synced && len(s.lock.versions(result.Name())) > 1 {
				out.Notes = append(out.Notes, fmt.Sprintf("%s has one side's digests, unchecked, until a sync reaches it", result.Name()))
			}
		}
	}
	return out, nil
}

// leftBehind names what stays of a removed source because it was edited before this machine saw it.
func (r *run) leftBehind(steps []Step) (kept []Step) {
	if r.leaving == nil {
		return nil
	}
	covered := map[string]bool{}
	for _, step := range steps {
		covered[step.Target], covered[skillOf(step.Target)] = true, true
	}
	for _, name := range r.leaving {
		if covered[name] {
			continue
		} else if info, _ := r.lstat(path.Clean(name)); info != nil {
			kept = append(kept, Step{Target: name, Action: Kept, Reason: keptReason})
		}
	}
	return kept
}

// assign gives each step the feed of the source that wants its file, or else that had it.
func (r *run) assign(s *state, lock *Lock, steps []Step) {
	for i := range steps {
		switch step := &steps[i]; {
		case step.want.Blob == "":
			step.from = r.feed(s.origins[step.Target].Source)
		case len(r.feeds) == 1:
			step.from = r.feeds[0]
		default:
			step.from = r.feed(lock.Holder(step.Target).Name())
		}
	}
}

func (r *run) results(lock *Lock) (results []Result) {
	for _, source := range lock.Sources {
		result := resultOf(source)
		if f := r.feed(source.Name()); f != nil && f.err == nil {
			result.Synced, result.Snapshot, result.Files = true, r.snapshotOf(f.answer), len(source.installed())
			result.Skipped, result.NotSkills = slices.Concat(f.skipped, lock.losses(source, f.next)), f.next.notSkills
		} else if f != nil {
			result.Err = f.err
		}
		results = append(results, result)
	}
	for _, f := range r.feeds {
		if lock.Source(f.name) == nil {
			results = append(results, Result{Tenant: f.Tenant, Repository: f.Repository, Err: f.err})
		}
	}
	return results
}

// snapshotOf says what a sync has. One that is frozen wants nothing newer, and so cannot be stale.
func (r *run) snapshotOf(outline api.InstallOutline) api.Snapshot {
	return api.Snapshot{Revision: outline.Revision, Stale: outline.Stale && !r.Frozen}
}

// install carries out steps whose files are staged.
func (r *run) install(ctx context.Context, s *state, out Outcome) error {
	empty := len(out.lock.Sources) == 0
	if out.LockChanged && !empty {
		r.noteEnds(out.lock, s.lock)
		if err := r.replaceLock(s, out.lock); err != nil {
			return err
		}
	}
	if err := r.move(ctx, out.Steps); err != nil {
		return err
	}
	// Without a lock nothing would finish an interrupted removal, so that goes last.
	if empty {
		if err := r.root.RemoveAll(LockName); err != nil {
			return err
		}
	}
	for _, f := range r.live() {
		s.sources[f.name] = sourceState{f.final.Revision, f.final.fingerprint()}
	}
	maps.DeleteFunc(s.sources, func(name string, _ sourceState) bool { return out.lock.Source(name) == nil })
	for i := range out.Steps {
		s.record(&out.Steps[i])
	}
	if err := cmp.Or(r.keepEdited(s, out.lock), r.save(s)); err != nil {
		return err
	}
	r.final = r.settle(s, out)
	r.dropOldParts()
	err := errors.Join(r.root.RemoveAll(partialName), r.discard(downloads))
	r.tellInventory(ctx, out.Steps)
	return err
}

func (f *Folder) replaceLock(s *state, lock *Lock) (err error) {
	// Save which files matched the old lock, before it is replaced.
	if s.unsaved {
		if err := f.save(s); err != nil {
			return err
		}
	}
	s.lockVersion, err = f.writeRecord(LockName, lock.encode())
	return err
}
