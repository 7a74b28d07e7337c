package library

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// MaxWait is the longest that a request for events is held.
const MaxWait = 50 * time.Second

// Now is the cursor that skips all that has happened so far.
const Now = "now"

var feed = []string{api.EventPublished, api.EventChangesRequested, api.EventCommented, api.EventAccepted, api.EventRejected, api.EventWithdrawn}

// Events lists what has happened to the proposals that the caller sees, after a
// cursor. If nothing has, it waits up to wait for something to.
func Events(ctx context.Context, a *repository.Access, page api.Page, wait time.Duration) (api.EventList, error) {
	if wait < 0 || wait > MaxWait {
		return api.EventList{}, projection.Fail(projection.InvalidRequest, "wait is 0 to %d seconds.", MaxWait/time.Second).In("wait")
	}
	if wait > 0 {
		release, err := a.Hold()
		if err != nil {
			return api.EventList{}, err
		}
		defer release()
	}
	for deadline := time.After(wait); ; {
		changed := a.Repo.Changed()
		list, atEnd, err := eventsAfter(a, page)
		if page.Cursor = list.Next; err != nil || len(list.Events) > 0 {
			return list, err
		}
		if !atEnd {
			continue
		}
		select {
		case <-changed:
			if err := a.Repo.Set.Authority.Check(a.Caller); err != nil {
				return api.EventList{}, err
			}
			continue
		case <-deadline:
		case <-ctx.Done():
		case <-a.Repo.Set.Life.Done():
		}
		return list, nil
	}
}

func eventsAfter(a *repository.Access, page api.Page) (list api.EventList, atEnd bool, err error) {
	fromNow := page.Cursor == Now
	if fromNow {
		page.Cursor = ""
	}
	limit, after, err := paging.Small.ReadSeq(page)
	if err != nil {
		return list, false, err
	}
	list.Events, atEnd = []api.Event{}, true
	err = a.Repo.Store.View(func(tx *gitstore.Tx) error {
		last, err := audit.Last(tx)
		if err != nil {
			return err
		}
		switch end := gitstore.SeqKey(last.Seq); {
		case fromNow:
			after = end
		case after > end:
			return paging.BadCursor()
		}
		skipped := 0
		for e, err := range audit.Entries(tx, after, false) {
			if atEnd = len(list.Events) < limit && skipped < maxSkipped; err != nil || !atEnd {
				return err
			}
			if after = gitstore.SeqKey(e.Seq); slices.Contains(feed, e.Kind) && a.SeesProject(e.Project) {
				list.Events = append(list.Events, e.Event)
			} else {
				skipped++
			}
		}
		return nil
	})
	list.Next = paging.Cursor(max(after, gitstore.SeqKey(0)))
	return list, atEnd, err
}

// Audit gives an admin a page of the hash chain: in the order "oldest" (the default) or "newest".
func Audit(a *repository.Access, order string, page api.Page) (api.AuditLog, error) {
	log := api.AuditLog{Entries: []api.AuditEntry{}}
	if err := a.NeedPerson(config.Admin); err != nil {
		return log, err
	}
	if order != "" && order != "oldest" && order != "newest" {
		return log, projection.Fail(projection.InvalidRequest, "The order is oldest or newest.").In("order")
	}
	limit, beyond, err := paging.Small.ReadSeq(page)
	if err != nil {
		return log, err
	}
	err = a.Repo.Store.View(func(tx *gitstore.Tx) error {
		for e, err := range audit.Entries(tx, beyond, order == "newest") {
			if err != nil {
				return err
			}
			if len(log.Entries) == limit {
				log.Next = paging.Cursor(gitstore.SeqKey(log.Entries[limit-1].Seq))
				break
			}
			log.Entries = append(log.Entries, *e)
		}
		return nil
	})
	return log, err
}

// ExportAudit writes the whole chain as JSON lines. It holds no transaction while it writes.
func ExportAudit(a *repository.Access, w io.Writer) error {
	for page := (api.Page{Limit: paging.Small.Most}); ; {
		log, err := Audit(a, "", page)
		if err != nil {
			return err
		}
		var lines []byte
		for _, e := range log.Entries {
			line, _ := json.Marshal(e) // strings, numbers and a time
			lines = append(append(lines, line...), '\n')
		}
		if _, err := w.Write(lines); err != nil || log.Next == "" {
			return err
		}
		page.Cursor = log.Next
	}
}
