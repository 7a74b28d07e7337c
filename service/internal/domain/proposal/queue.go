package proposal

import (
	"cmp"
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/git/gitstore"
)

// turnSearches is how many pages are searched for the caller's turn, so that others' proposals do not bury it.
const turnSearches = 10

// A Queue is one page of several lists, of any repositories, newest first. Every list
// has the same order, so one cursor serves them all.
type Queue[Row any] struct {
	Page api.Page
	// Row keeps what the caller needs of a proposal.
	Row func(*repository.Handle, api.Proposal) Row

	rows []keyed[Row]
	// floor is the last key of the page, if anything may lie below it.
	floor string
}

type keyed[Row any] struct {
	key string
	row Row
}

// Add merges one repository's list into the page.
func (q *Queue[Row]) Add(h *repository.Handle, f Filter) error {
	page, searches := q.Page, 1
	if f.YourTurn != nil && *f.YourTurn {
		searches = turnSearches
	}
	for {
		found, err := list(h, f, page, q.floor)
		if err != nil {
			return err
		}
		for _, p := range found.Proposals {
			q.rows = append(q.rows, keyed[Row]{orderKey(p.CreatedAt, p.ID), q.Row(h, p)})
		}
		page.Cursor, page.Limit, searches = found.Next, page.Limit-len(found.Proposals), searches-1
		if page.Cursor == "" || page.Limit <= 0 || searches == 0 {
			_, reached, err := paging.Small.Read(api.Page{Cursor: page.Cursor})
			q.cut(reached)
			return err
		}
	}
}

// StopWith ends the page no later than another's, so that a list with few proposals is not
// searched to its end beside one that is full.
func (q *Queue[Row]) StopWith(other *Queue[Row]) { q.cut(other.floor) }

// cut drops what lies below the point that some list has reached, as that list may have newer proposals to come.
func (q *Queue[Row]) cut(reached string) {
	q.floor = max(q.floor, reached)
	slices.SortFunc(q.rows, func(a, b keyed[Row]) int { return cmp.Compare(b.key, a.key) })
	if len(q.rows) > q.Page.Limit {
		q.floor = max(q.floor, q.rows[q.Page.Limit-1].key)
	}
	q.rows = slices.DeleteFunc(q.rows, func(r keyed[Row]) bool { return r.key < q.floor })
}

// Rows returns the page, and the cursor of the next if there may be one.
func (q *Queue[Row]) Rows() (rows []Row, next string) {
	for _, r := range q.rows {
		rows = append(rows, r.row)
	}
	return rows, paging.Cursor(q.floor)
}

// How long, and how many of, an author's proposals are news once somebody else has closed them.
const (
	newsFor  = 7 * 24 * time.Hour
	mostNews = 20
)

// TurnedDown returns the caller's own proposals that somebody else has lately rejected or withdrawn, the last first.
func TurnedDown(h *repository.Handle) (turned []api.Proposal, err error) {
	since := orderKey(repository.Of(h).Now().Add(-newsFor), "")
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		bytes := int64(0)
		for key, id := range tx.ScanBack(turnedDown, gitstore.Key(h.Caller.Subject, ""), "") {
			if key < since || len(turned) == mostNews || bytes >= pageBytes {
				break
			}
			rec, err := Load(tx, h, string(id))
			if projection.CodeOf(err) == projection.NotFound {
				continue
			} else if err != nil {
				return err
			}
			p, _, err := rec.ViewFor(h, s).Assess(tx, false)
			if err != nil {
				return err
			}
			turned, bytes = append(turned, p), bytes+answerBytes(p)
		}
		return nil
	})
	return turned, err
}
