package proposal

import (
	"maps"
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// A Purge is how far a closed proposal's content has been removed.
type Purge string

// From the first on, nothing of it is served or keeps an object alive. With the
// second, its bytes have left the disk.
const (
	purgeBegun Purge = "begun"
	purgeDone  Purge = "done"
)

// PlanPurge describes dropping a closed proposal's refs, its comments and all that
// its record says of its content.
func (rec *Record) PlanPurge(tx *gitstore.Tx, r *repository.Repository, s *history.Snapshot, by stored.Actor) (*delivery.Plan, error) {
	switch rec.State {
	case api.Rejected, api.Withdrawn:
	case api.Accepted:
		return nil, projection.Fail(projection.ProposalClosed, "The proposal was accepted, so its content is part of the history and cannot be purged.")
	default:
		return nil, projection.Fail(projection.ReviewIncomplete, "The proposal is still open. Reject or withdraw it first.")
	}
	next := rec.Next()
	if rec.Purge == "" {
		var err error
		if next.Purging, err = rec.everyVersion(tx, s); err != nil {
			return nil, err
		}
	}
	next.Purge, next.Vanished, next.DraftBytes = purgeBegun, false, 0
	next.Description, next.ClosedReason, next.Changes, next.Files, next.Resolved, next.Invalid, next.Sent = "", "", nil, nil, nil, nil, nil
	plan := &delivery.Plan{
		Kind: "purge", Subject: rec.ID, Entries: []audit.Entry{next.Event("purged", by)},
		Writes: slices.Concat(Save(rec, next), PurgeComments(tx, rec.ID)),
	}
	l := s.Layout
	if state := l.StateRef(rec.Branch); !rec.Outside && len(delivery.Logged(tx, state)) > 0 {
		log, err := delivery.DropFromLog(tx, r, l, state)
		if err != nil {
			return nil, err
		}
		plan.Updates = append(plan.Updates, log)
	}
	for _, ref := range []string{l.StateRef(rec.Branch), l.ProposalRef(rec.Branch), l.ArchiveRef(rec.Branch, rec.Head)} {
		if !rec.Outside && !tx.Ref(ref).IsZero() {
			plan.Updates = append(plan.Updates, delivery.Move(tx, ref, gitstore.ID{}))
		}
	}
	return plan, nil
}

// PurgeComments describes dropping a proposal's conversation.
func PurgeComments(tx *gitstore.Tx, id string) []gitstore.Write {
	return append(comments.DeleteAll(tx, gitstore.Key(id, "")), settlements.DeleteAll(tx, gitstore.Key(id, ""))...)
}

// everyVersion lists the files that any commit of any of the proposal's heads brought.
func (rec *Record) everyVersion(tx *gitstore.Tx, s *history.Snapshot) ([]gitstore.Change, error) {
	const most = 10 * MaxFiles
	heads := []string{rec.Head}
	for line, err := range audit.Lines(tx, "", false) {
		if err != nil {
			return nil, err
		}
		if line.Proposal == rec.ID && line.Kind == api.EventPublished {
			heads = append(heads, line.Head)
		}
	}
	guarded, found, seen := s.Layout.Guarded(), map[gitstore.Change]bool{}, map[gitstore.ID]bool{}
	note := func(c gitstore.Change) error {
		if len(found) == most {
			return gitstore.ErrStop
		}
		if c.After.IsFile() && c.After.ID != c.Before.ID && (!rec.Outside || guarded.Contains(c.Path)) {
			found[gitstore.Change{Path: c.Path, After: c.After}] = true
		}
		return nil
	}
	for _, c := range rec.Changes {
		_ = note(c) // they are fewer than most
	}
	for _, head := range heads {
		// A draft's head is not stored, and what cannot be read must not stop a purge.
		_ = history.Ancestors(tx, gitstore.Stored(head), func(id gitstore.ID) bool {
			_, isRevision := history.Position(tx, id)
			c, err := tx.Commit(id)
			if err != nil || seen[id] || isRevision {
				return false
			}
			seen[id] = true
			parent, err := tx.Commit(c.FirstParent())
			return err == nil && (len(c.Parents) > 1 || tx.Diff(parent.Tree, c.Tree, note) == nil)
		})
	}
	return slices.SortedFunc(maps.Keys(found), byPath), nil
}

// FinishPurge notes that a proposal's bytes have left the disk, and returns the paths
// of which something else still keeps a version.
func FinishPurge(tx *gitstore.Tx, id string) (remains []string, err error) {
	rec, err := Lookup(tx, id)
	if err != nil {
		return nil, err
	}
	next := rec.Next()
	next.Purge, next.Purging = purgeDone, slices.DeleteFunc(slices.Clone(rec.Purging), func(c gitstore.Change) bool { return !tx.Has(c.After.ID) })
	return slices.Compact(Paths(next.Purging)), tx.Apply(Save(rec, next)...)
}

// Purged returns the ids of the proposals whose content is to be kept no longer.
func Purged(tx *gitstore.Tx) (map[string]bool, error) {
	ids := map[string]bool{}
	return ids, records.Each(tx, func(rec *Record) {
		if rec.Purge != "" {
			ids[rec.ID] = true
		}
	})
}
