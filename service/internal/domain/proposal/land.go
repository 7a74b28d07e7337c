package proposal

import (
	"errors"
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// Landing is what a proposal would do to one accepted revision.
type Landing struct {
	// Changes lead from that revision to the merged result. A file that
	// conflicts has the proposal's side.
	Changes []gitstore.Change
	// Conflicts have no hunks, only their number.
	Conflicts []api.Conflict
}

// Land merges a proposal three ways. A merged file cannot be read until [Record.PutMerged].
func Land(tx *gitstore.Tx, onto *history.Snapshot, rec *Record) (Landing, error) {
	if rec.Invalid != nil || rec.Base == onto.Revision.String() {
		return Landing{Changes: rec.Changes}, nil
	}
	var l Landing
	for _, c := range rec.Changes {
		accepted, err := tx.Leaf(onto.Tree, c.Path)
		if err != nil {
			return l, err
		}
		result, conflict, err := mergeFile(tx, c, accepted)
		if err != nil {
			return l, err
		}
		if against, resolved := rec.Resolved[c.Path]; conflict != nil && (!resolved || against != accepted) {
			l.Conflicts = append(l.Conflicts, *conflict)
		}
		if result != accepted {
			l.Changes = append(l.Changes, gitstore.Change{Path: c.Path, Before: accepted, After: result})
		}
	}
	return l, nil
}

// Rebase gives what a change would make of a later accepted version, if the two merge.
// It stores nothing.
func Rebase(tx *gitstore.Tx, c gitstore.Change, accepted gitstore.Version) (result gitstore.Version, clean bool, err error) {
	result, conflict, err := mergeFile(tx, c, accepted)
	return result, conflict == nil, err
}

func mergeFile(tx *gitstore.Tx, c gitstore.Change, accepted gitstore.Version) (gitstore.Version, *api.Conflict, error) {
	conflict := func(reason string) *api.Conflict {
		return &api.Conflict{Path: c.Path, Reason: reason, Hunks: []api.Hunk{}}
	}
	switch {
	case accepted == c.Before || accepted == c.After:
		return c.After, nil, nil
	case !accepted.Exists():
		return c.After, conflict("changed here, but deleted or moved on the accepted branch"), nil
	case !c.After.Exists():
		return c.After, conflict("deleted or moved here, but changed on the accepted branch"), nil
	case !accepted.IsFile():
		return c.After, conflict("no longer a regular file on the accepted branch"), nil
	}
	result := c.After
	if c.After.Mode == c.Before.Mode {
		result.Mode = accepted.Mode
	}
	switch {
	case c.After.ID == c.Before.ID:
		result.ID = accepted.ID
		return result, nil, nil
	case !c.Before.Exists() && accepted.Mode != c.After.Mode:
		return result, conflict("added on both sides, with different modes"), nil
	case accepted.ID == c.Before.ID || accepted.ID == c.After.ID:
		return result, nil, nil
	}
	if oversized, err := history.Oversized(tx, c.Before, c.After, accepted); err != nil || oversized {
		return result, conflict("changed on both sides, and too large to merge"), err
	}
	merged, err := threeWay{c.Before, c.After, accepted}.outcome(tx)
	if err != nil || merged.blob.IsZero() {
		return result, conflict("changed on both sides, and not text"), err
	}
	if result.ID = merged.blob; merged.hunks == 0 {
		return result, nil, nil
	}
	overlap := conflict("the same lines were changed on both sides")
	overlap.HunksOmitted = merged.hunks
	return result, overlap, nil
}

// Err is the error of a landing with conflicts, or nil.
func (l Landing) Err() error {
	if len(l.Conflicts) == 0 {
		return nil
	}
	first := l.Conflicts[0]
	return projection.Fail(projection.ProposalConflict, "%d file(s) conflict with the accepted branch, first %q: %s. One update with all of them, and the newest revision as base, resolves that.",
		len(l.Conflicts), first.Path, first.Reason).At(first.Path)
}

// Apply returns the tree that changes make of root.
func Apply(tx *gitstore.Tx, root gitstore.ID, changes []gitstore.Change) (gitstore.ID, error) {
	tree, err := tx.Edit(root, versions(changes))
	if clash, ok := errors.AsType[*gitstore.ClashError](err); ok {
		return tree, errClash(clash.Path)
	}
	return tree, err
}

func errClash(path string) *projection.Error {
	return projection.Fail(projection.UnsafePath, "%q would be both a folder and a file or link.", path).At(path)
}

func versions(changes []gitstore.Change) map[string]gitstore.Version {
	after := make(map[string]gitstore.Version, len(changes))
	for _, c := range changes {
		after[c.Path] = c.After
	}
	return after
}

// Overlay reads the files that changes make of root, without building the tree.
func Overlay(tx *gitstore.Tx, root gitstore.ID, changes []gitstore.Change) layout.Files {
	return history.LayoutFiles(tx, root, versions(changes))
}

// landed is Overlay for a landing's changes, of which it merges those that are read.
func (rec *Record) landed(tx *gitstore.Tx, s *history.Snapshot, landing []gitstore.Change) layout.Files {
	read := Overlay(tx, s.Tree, landing)
	return func(path string) ([]byte, bool, error) {
		at := slices.IndexFunc(landing, func(c gitstore.Change) bool { return c.Path == path })
		if at >= 0 && landing[at].After.IsFile() && !tx.Has(landing[at].After.ID) {
			if err := rec.PutMerged(tx, landing[at:at+1]); err != nil {
				return nil, false, err
			}
		}
		return read(path)
	}
}

// Paths lists the paths of changes.
func Paths(changes []gitstore.Change) []string {
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = c.Path
	}
	return names
}
