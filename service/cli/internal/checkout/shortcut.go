package checkout

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// shortcut returns the last sync's outcome, if nothing that it depended on has changed.
func (r *run) shortcut(ctx context.Context) (out Outcome, ok bool, err error) {
	last := r.earlier.settled
	if last == nil || last.Program != r.Program || last.Frozen != r.Frozen || r.Remove != "" || r.migrates(last.Lock) || r.Has(editedName) {
		return out, false, nil
	}
	before := r.earlier.files
	files := slices.Clone(before)
	same := func(a, b sighting) bool { return a.version.is(b.version) }
	// The lock comes first, as it says what to ask the service.
	if problems, err := refresh(ctx, r.root, files[:1], r.clock); err != nil || len(problems) > 0 || !same(files[0], before[0]) {
		return out, false, err
	}
	looked := make(chan bool)
	go func() {
		problems, err := refresh(ctx, r.root, files[1:], r.clock)
		looked <- err == nil && len(problems) == 0 && last.Links.hold(r.Folder)
	}()
	out, ok, err = r.stillAccepted(ctx, last)
	unchanged := <-looked && slices.EqualFunc(files, before, same)
	if r.earlier = (&index{files: files}); unchanged {
		r.earlier.settled = last
	}
	r.learnt = !slices.Equal(files, before)
	return out, ok && unchanged, err
}

// stillAccepted reports whether the service would have a settled folder stay as it is.
// A source's failure is left for the full sync to find, and is not asked for again.
func (r *run) stillAccepted(ctx context.Context, last *settled) (out Outcome, ok bool, err error) {
	if err := r.choose(last.Lock); err != nil || len(r.feeds) != len(last.Plans) {
		return out, false, err
	}
	out = last.Outcome
	out.Sources = slices.Clone(out.Sources)
	var (
		asking sync.WaitGroup
		same   atomic.Int32
	)
	for i, source := range last.Lock.Sources {
		f := r.feed(source.Name())
		if f == nil || last.Plans[f.name] == "" || !f.narrowLike(source.Choices) || f.Pin != source.Pin() {
			continue
		}
		f.holds = last.Plans[f.name]
		asking.Go(func() {
			outline, err := f.outline(ctx, r.queryFor(f, r.revisionFor(f, last.Lock)))
			if err != nil || outline.Plan != f.holds {
				return
			}
			out.Sources[i].Snapshot = r.snapshotOf(outline)
			if known, _ := f.knows(ctx, source.Revision); known {
				same.Add(1)
			}
		})
	}
	asking.Wait()
	return out, int(same.Load()) == len(r.feeds), nil
}

// settle makes the index for a sync that came to its end.
func (r *run) settle(s *state, out Outcome) *index {
	x, again := &index{files: make([]sighting, 0, len(out.Steps)+2)}, out
	add := func(name string, v version) {
		file := sighting{name: name, version: v}
		if known := r.known[name]; known.version.is(v) {
			file.stamp, file.version = known.stamp, known.version
		}
		x.files = append(x.files, file)
	}
	add(LockName, s.lockVersion)
	add(stateName, s.version)
	again.LockChanged, again.Steps, again.Notes = false, []Step{}, nil
	blocked := false
	for _, step := range out.Steps {
		switch {
		case step.Action == Blocked:
			add(step.Target, step.found)
			blocked = true
		case step.Action == Edited:
			add(step.Target, step.found)
			again.Steps = append(again.Steps, step)
		case step.want.Blob != "":
			add(step.Target, versionOf(step.want))
		}
	}
	if !blocked && !r.stuck && len(r.feeds) > 0 && len(r.live()) == len(r.feeds) {
		plans := map[string]string{}
		for _, f := range r.feeds {
			plans[f.name] = f.answer.Plan
		}
		again.Steps = changedSteps(again.Steps)
		x.settled = &settled{Program: r.Program, Frozen: r.Frozen, Lock: out.lock, Plans: plans, Outcome: again, Links: r.links}
	}
	return x
}

// remember saves what the run has learnt. One that was cut short does so too, or
// a folder too large to read within a hook would never be.
func (r *run) remember() {
	switch {
	case r.final != nil:
		r.writeIndex(r.final)
	case r.known != nil:
		r.writeIndex(&index{files: slices.Collect(maps.Values(r.known))})
	case r.learnt:
		r.writeIndex(r.earlier)
	}
}
