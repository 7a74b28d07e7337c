package checkout

import (
	"context"
	"maps"
	"slices"

	"anteroom/service/api"
)

// Tracing asks which accepted version each of some local files came from.
type Tracing struct {
	// Places give a target and a path for each file, whether it is there or not.
	Places []api.InstallFile
	Selection
	// Ancestor is the newest of the history's changes that Git says the folder has, if it says so.
	Ancestor string
	// ProposalBase is the change that a proposal which is being updated builds on.
	ProposalBase string
	Fetch        Fetch
}

// Trace is where a folder's files came from.
type Trace struct {
	// Revision is the one that the folder is a copy of.
	Revision string
	// Origins are the places, each with its accepted version or with no blob.
	Origins []api.InstallFile
	// Behind lists the selected targets that lack something which was accepted since.
	Behind []string
}

// UnknownOriginError says that a folder could have come from several revisions,
// and that it matters which.
type UnknownOriginError struct {
	// Reason names the files that leave it open.
	Reason string
	// Candidates are newest first.
	Candidates []api.Change
}

func (e *UnknownOriginError) Error() string {
	return "it cannot be told which accepted revision this folder came from: " + e.Reason
}

// Trace looks for the revision that explains the folder with the least editing. So a
// file that is an older accepted version counts as unedited, and is listed as behind,
// and one that is missing counts as deleted only if the copy must have had it.
func (f *Folder) Trace(ctx context.Context, h *History, t Tracing) (Trace, error) {
	if len(h.changes) == 0 {
		return TraceTo(api.FileList{Snapshot: api.Snapshot{Revision: h.newest}}, t.Places), nil
	}
	ancestor := h.index(t.Ancestor)
	clues, err := f.clues(ctx, h, t, max(ancestor, 0))
	if err != nil {
		return Trace{}, err
	}
	tr := tracer{History: h, Tracing: t, proposed: map[string]bool{}, byGit: ancestor >= 0}
	for _, name := range t.Resend {
		tr.proposed[name] = true
	}
	if tr.byGit {
		tr.possible = between(ancestor, ancestor+1)
	} else if err := tr.weigh(clues); err != nil {
		return Trace{}, err
	}
	trace := Trace{Revision: h.commit(tr.possible.newest())}
	for _, c := range clues {
		v, err := tr.originOf(c)
		if err != nil {
			return Trace{}, err
		}
		trace.Origins = append(trace.Origins, withVersion(c.InstallFile, v))
		if now := h.at(c.Path, h.last()); c.selected && v != now && (c.found.blob != "" || t.Delete && now.blob != "") {
			trace.Behind = append(trace.Behind, c.Target)
		}
	}
	return trace, nil
}

// TraceTo takes the files at some places to have come from one revision.
func TraceTo(accepted api.FileList, places []api.InstallFile) Trace {
	trace, versions := Trace{Revision: accepted.Revision}, versionsOf(accepted)
	for _, place := range places {
		trace.Origins = append(trace.Origins, withVersion(place, versions[place.Path]))
	}
	return trace
}

func versionsOf(accepted api.FileList) map[string]version {
	versions := map[string]version{}
	for _, file := range accepted.Files {
		versions[file.Path] = version{blob: file.Blob, executable: file.Executable}
	}
	return versions
}

func withVersion(file api.InstallFile, v version) api.InstallFile {
	file.Blob, file.Executable = v.blob, v.executable
	return file
}

type tracer struct {
	*History
	Tracing
	// proposed has the paths that the proposal already changes.
	proposed map[string]bool
	byGit    bool
	// possible are the revisions that the folder could be a copy of.
	possible revisions
	// blind is set if no file in the folder was ever accepted.
	blind bool
}

// allows returns the revisions that the whole folder could be a copy of, for all that a clue says.
func (t *tracer) allows(c *clue) revisions {
	allowed := c.fits
	// The author's own change may have been here before it was accepted.
	if first := c.fits.oldest(); c.found.blob != "" && t.isOwn(first) {
		allowed = allowed.or(between(0, first))
	}
	if t.proposed[c.Path] {
		allowed = allowed.or(between(c.fits.newest(), len(t.changes)))
	}
	return allowed
}

// weigh finds the revisions that agree with every clue.
func (t *tracer) weigh(clues []*clue) error {
	all := between(0, len(t.changes))
	exactly, allowed, selected := all, all, all
	var freshest, stalest *clue
	reached, left := -1, len(t.changes)
	t.blind = true
	for _, c := range clues {
		allows := t.allows(c)
		exactly, allowed = exactly.and(c.fits), allowed.and(allows)
		t.blind = t.blind && (c.found.blob == "" || t.spans[c.Path] == nil)
		if allows.oldest() > reached {
			freshest, reached = c, allows.oldest()
		}
		if c.selected {
			if selected = selected.and(allows); allows.newest() < left {
				stalest, left = c, allows.newest()
			}
		}
	}
	// An old file that is not being proposed does no harm.
	for _, t.possible = range []revisions{exactly, allowed, selected.and(between(max(reached, 0), len(t.changes)))} {
		if !t.possible.empty() {
			return nil
		}
	}
	// Either an old text was put back on purpose, or only part of the folder was refreshed.
	reason := stalest.Target + " is from an older revision than " + freshest.Target
	if left >= reached {
		reason = "its files are from different revisions"
	}
	return t.unknown(reason, left, reached, t.allows(freshest).newest())
}

func (t *tracer) originOf(c *clue) (version, error) {
	options := c.fits.narrow(t.possible)
	switch {
	case c.found.blob == "":
		return t.originOfMissing(c)
	case t.byGit && c.edited && t.at(c.Path, t.possible.oldest()).blob == "" && !t.isOwn(options.oldest()):
		return version{}, nil // two people wrote a file of one name
	case t.byGit:
		// Later versions count only if the file plainly has them.
		return t.at(c.Path, options.oldest()), nil
	}
	newest := t.at(c.Path, options.newest())
	// A file like no accepted one may be new, unless its name is taken by the author's own.
	versions := t.versionsIn(c.Path, options)
	if !c.unrelated || t.isOwn(versions[len(versions)-1].start) {
		versions = slices.DeleteFunc(versions, func(s span) bool { return s.blob == "" })
	}
	if !c.edited || newest.blob == "" || len(versions) == 1 {
		return newest, nil
	}
	if base := t.index(t.ProposalBase); t.proposed[c.Path] && options.has(base) {
		return t.at(c.Path, base), nil
	}
	return version{}, t.unknownAmong(c.Target+" could have been written at any of these", versions, options)
}

func (t *tracer) originOfMissing(c *clue) (version, error) {
	options := t.possible.narrow(c.fits)
	versions := t.versionsIn(c.Path, options)
	switch {
	case !c.selected || !t.Delete:
		return t.at(c.Path, options.newest()), nil
	case t.at(c.Path, t.last()).blob == "":
		return version{}, nil // it is gone already
	case t.proposed[c.Path] && t.Has(t.ProposalBase):
		return t.at(c.Path, t.index(t.ProposalBase)), nil
	case len(versions) == 1:
		return versions[0].version, nil
	case !t.blind && slices.ContainsFunc(versions, func(s span) bool { return s.blob == "" }):
		return version{}, nil
	}
	return version{}, t.unknownAmong(c.Target+" is missing here, and differs between these", versions, options)
}

func (t *tracer) unknownAmong(reason string, versions []span, options revisions) error {
	var candidates []int
	for _, s := range versions {
		candidates = append(candidates, options.and(between(s.start, s.end)).newest())
	}
	return t.unknown(reason, candidates...)
}

func (h *History) unknown(reason string, candidates ...int) error {
	distinct := map[int]bool{}
	for _, i := range candidates {
		distinct[i] = true
	}
	e := &UnknownOriginError{Reason: reason}
	for _, i := range slices.Backward(slices.Sorted(maps.Keys(distinct))) {
		e.Candidates = append(e.Candidates, h.changes[i])
	}
	return e
}
