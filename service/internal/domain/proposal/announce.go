package proposal

import (
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/domain/tally"
	"anteroom/service/internal/git/gitstore"
)

// Needed is WaitsFor, for an event.
func Needed(tx *gitstore.Tx, r *repository.Repository, id string) (first []string, more int, err error) {
	rec, t, err := standingOf(tx, r, id)
	if t == nil {
		return nil, 0, err
	}
	first, more = firstNeeded(rec.WaitsFor(t, false))
	return first, more, nil
}

// standingOf has no Tally for a proposal that is not published.
func standingOf(tx *gitstore.Tx, r *repository.Repository, id string) (*Record, *tally.Tally, error) {
	rec, err := Lookup(tx, id)
	if rec == nil || rec.State != api.Published || err != nil {
		return nil, nil, err
	}
	s, err := r.Snapshot(tx)
	if err != nil {
		return nil, nil, err
	}
	t, err := rec.Standing(tx, r, s, nil)
	return rec, t, err
}

// AnnounceCheck adds an event if a proposal was waiting for a check that has just ended on a head.
func AnnounceCheck(tx *gitstore.Tx, r *repository.Repository, id, head, check string) error {
	rec, t, err := standingOf(tx, r, id)
	if t == nil || rec.Head != head || !slices.Contains(t.Required(), check) || rec.WaitsFor(t, false).Len() == 0 {
		return err
	}
	return r.Record(tx, rec.Event(api.EventNeeded, stored.Actor{}))
}

// Announce follows a change of rules. It adds an event for each published proposal that
// needs somebody whom it did not need at the revision before.
func Announce(h *repository.Handle, before *history.Snapshot) error {
	var ids []string
	err := repository.View(h, func(tx *gitstore.Tx, _ *history.Snapshot) error { ids = Published(tx); return nil })
	for batch := range slices.Chunk(ids, announceBatch) {
		if err == nil {
			err = announce(h, before, batch)
		}
	}
	return err
}

// announceBatch is how many events share one write.
const announceBatch = 50

func announce(h *repository.Handle, before *history.Snapshot, ids []string) error {
	r := repository.Of(h)
	var entries []audit.Entry
	for _, id := range ids {
		err := repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
			rec, err := Lookup(tx, id)
			if rec == nil || err != nil || rec.State != api.Published {
				return err
			}
			t, err := rec.Standing(tx, r, before, nil)
			if err != nil {
				return err
			}
			if told := rec.WaitsFor(t, false); rec.WaitsFor(rec.Weigh(tx, r, s, t.Review), false).AnyBeyond(told) {
				entries = append(entries, rec.Event(api.EventNeeded, h.Actor()))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return r.Store.Update(func(tx *gitstore.Tx) error { return r.Record(tx, entries...) })
}
