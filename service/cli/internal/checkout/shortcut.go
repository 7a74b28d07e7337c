package checkout

import (
	"context"
	"maps"
	"slices"
)

// shortcut returns the last sync's outcome, if nothing that it depended on has changed.
func (r *run) shortcut(ctx context.Context) (out Outcome, ok bool, err error) {
	last := r.earlier.settled
	if last == nil || last.Program != r.Program || last.Frozen != r.Frozen {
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
		looked <- err == nil && len(problems) == 0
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
func (r *run) stillAccepted(ctx context.Context, last *settled) (out Outcome, ok bool, err error) {
	choices, err := r.Choose(last.Lock)
	if err != nil || choices.Docs != last.Lock.Docs || !slices.Equal(choices.Skip, last.Lock.Skip) {
		return out, false, err
	}
	out, revision := last.Outcome, ""
	if r.Frozen {
		revision = last.Lock.Revision
		if known, err := r.source.Knows(ctx, revision); !known {
			return out, false, err
		}
	}
	outline, err := r.outline(ctx, revision, choices.Projects)
	if err != nil || digestOf(outline) != last.Plan {
		return out, false, err
	}
	if r.Frozen {
		return out, true, nil
	}
	if out.Snapshot, ok = outline.Snapshot, true; outline.Revision != last.Lock.Revision {
		ok, err = r.source.Knows(ctx, last.Lock.Revision)
	}
	return out, ok, err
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
	again.LockChanged, again.Steps = false, []Step{}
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
	if !blocked {
		head := *out.lock
		head.Files, again.Steps = nil, changedSteps(again.Steps)
		x.settled = &settled{r.Program, r.Frozen, &head, out.plan, again}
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
