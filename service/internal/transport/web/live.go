package web

import (
	"context"
	"net/http"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/review"
)

// liveWait stays below the time that proxies allow a silent answer.
const liveWait = 25 * time.Second

// news tells a page that it is out of date, and where to ask next. Without any, the answer is 204.
type news struct {
	Next string `json:"next"`
}

func (news) View() {}

func (v *pageRequest) waiting() (context.Context, func()) {
	ctx, cancel := context.WithTimeout(v.Context(), liveWait)
	unhook := context.AfterFunc(v.Life, cancel)
	return ctx, func() { unhook(); cancel() }
}

func (v *pageRequest) liveHub() (answer, error) {
	ctx, done := v.waiting()
	defer done()
	since := v.Query.Get("since")
	now, err := library.AwaitChange(ctx, v.Repositories.Reachable(v.caller), since)
	if now == since {
		return projection.Empty(), err
	}
	return projection.JSON(http.StatusOK, news{with("/live", "since", now)}), err
}

func (v *pageRequest) liveReview(h handle, id string) (answer, error) {
	ctx, done := v.waiting()
	defer done()
	seen, err := review.Get(h, id)
	if !v.Query.Has("cursor") && err == nil {
		err = projection.Fail(projection.InvalidRequest, "Give the cursor that the review's page has.").In("cursor")
	}
	for cursor := v.Query.Get("cursor"); err == nil && ctx.Err() == nil; {
		var list api.EventList
		list, err = library.Events(ctx, h, api.Page{Cursor: cursor}, liveWait)
		cursor = list.Next
		for _, e := range list.Events {
			if e.Proposal == seen.Proposal.ID && e.Actor != v.caller.Actor() || e.Kind == api.EventAccepted && isStale(h, id) {
				return projection.JSON(http.StatusOK, news{with(reviewURL(id)+"/live", "cursor", cursor)}), nil
			}
		}
	}
	return projection.Empty(), err
}

func isStale(h handle, id string) bool {
	rv, err := review.Get(h, id)
	return err == nil && rv.Stale
}
