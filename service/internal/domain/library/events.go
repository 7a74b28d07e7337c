package library

import (
	"context"
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

// MaxWait is the longest that a request for events is held.
const MaxWait = 50 * time.Second

// Now is the cursor that skips all that has happened so far.
const Now = "now"

var feed = []string{
	api.EventPublished, api.EventChangesRequested, api.EventCommented, api.EventAccepted, api.EventRejected, api.EventWithdrawn, api.EventNeeded,
	api.EventRecalled,
}

// Events lists what has happened to the proposals and files that the caller sees, after a
// cursor. If nothing has, it waits up to wait for something to.
func Events(ctx context.Context, h *repository.Handle, page api.Page, wait time.Duration) (api.EventList, error) {
	if wait < 0 || wait > MaxWait {
		return api.EventList{}, projection.Fail(projection.InvalidRequest, "wait is 0 to %d seconds.", MaxWait/time.Second).In("wait")
	}
	if wait > 0 {
		held, release, err := h.Hold(ctx)
		if err != nil {
			return api.EventList{}, err
		}
		defer release()
		ctx = held
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for {
		changed := repository.Of(h).Changed()
		list, atEnd, err := eventsAfter(h, page)
		if page.Cursor = list.Next; err != nil || len(list.Events) > 0 {
			return list, err
		}
		if !atEnd {
			continue
		}
		select {
		case <-changed:
			// One change wakes every request that waits, and each look costs what a new request would.
			if repository.Of(h).Quota.Pace(ctx) == nil {
				continue
			}
		case <-ctx.Done():
		}
		// The caller's loss of access may be what ended the wait.
		if err := h.Check(access.See, access.Target{}); err != nil {
			return api.EventList{}, err
		}
		return list, nil
	}
}

func eventsAfter(h *repository.Handle, page api.Page) (list api.EventList, atEnd bool, err error) {
	if err := h.Check(access.See, access.Target{}); err != nil {
		return list, false, err
	}
	fromNow := page.Cursor == Now
	if fromNow {
		page.Cursor = ""
	}
	limit, after, err := paging.Small.ReadSeq(page)
	if err != nil {
		return list, false, err
	}
	list.Events, atEnd = []api.Event{}, true
	err = repository.Of(h).Store.View(func(tx *gitstore.Tx) error {
		switch end := audit.LastKey(tx); {
		case fromNow:
			after = end
		case after > end:
			return paging.BadCursor()
		}
		skipped, bytes := 0, int64(0)
		for u := range audit.Scan(tx, after, false) {
			if atEnd = len(list.Events) < limit && skipped < maxSkipped; !atEnd {
				break
			}
			e, err := eventOf(h, u)
			if err != nil {
				return err
			}
			seen, err := seesEvent(tx, h, e)
			if err != nil {
				return err
			}
			if after = u.Key; seen {
				list.Events, bytes = append(list.Events, e), bytes+eventBytes(e)
			} else {
				skipped++
			}
		}
		return h.Job.Keep(bytes)
	})
	list.Next = paging.Cursor(max(after, gitstore.SeqKey(0)))
	return list, atEnd, err
}

func seesEvent(tx *gitstore.Tx, h *repository.Handle, e api.Event) (bool, error) {
	if e.Kind == api.EventRunRequested || e.Kind == api.EventRunDeclined {
		return h.May(access.Read, access.Target{Project: e.Project}), nil
	}
	if e.Kind != api.EventRecalled || h.SeesAllProjects() {
		return slices.Contains(feed, e.Kind) && h.SeesProject(e.Project), nil
	}
	s, err := repository.Of(h).Snapshot(tx)
	if err != nil || !h.May(access.Read, access.Target{}) {
		return false, err
	}
	r, err := recall.Seen(tx, h, s, e.Recall)
	return r != nil, err
}

// eventBytes is about the memory of an event.
func eventBytes(e api.Event) int64 { return int64(512 + len(e.Title) + len(e.Path) + 64*len(e.Needed)) }

// largeEntry is the size past which an entry's event is remembered.
const largeEntry = 4 << 10

type eventKey struct{ repository, entry string }

// eventOf reads a large entry once, however many waiting requests it wakes.
func eventOf(h *repository.Handle, u audit.Unread) (event api.Event, err error) {
	key := eventKey{repository.Of(h).ID, u.Key}
	cached := func() (found bool) {
		if u.Size > largeEntry {
			value, _ := h.Job.Cached(key)
			event, found = value.(api.Event)
		}
		return found
	}
	if cached() {
		return event, nil
	}
	err = h.Job.Step(u.Memory(), func() error {
		if cached() {
			return nil
		}
		e, err := u.Entry()
		if err != nil {
			return err
		}
		if event = e.Event(); u.Size > largeEntry {
			h.Job.Cache(key, event, 2*eventBytes(event))
		}
		return nil
	})
	return event, err
}
