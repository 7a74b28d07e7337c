package web

import (
	"context"
	"net/http"
	"slices"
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
	proposalID, _, err := v.glance(h, id)
	if !v.Query.Has("cursor") && err == nil {
		err = projection.Fail(projection.InvalidRequest, "Give the cursor that the review's page has.").In("cursor")
	}
	for cursor := v.Query.Get("cursor"); err == nil && ctx.Err() == nil; {
		var list api.EventList
		list, err = library.Events(ctx, h, api.Page{Cursor: cursor}, liveWait)
		if cursor = list.Next; len(list.Events) == 0 {
			break // the wait has ended
		}
		// Runs need no reload: their rows are live.
		changed := slices.ContainsFunc(list.Events, func(e api.Event) bool { return e.Proposal == proposalID && e.Run == "" && e.Actor != v.caller.Actor() })
		if !changed && slices.ContainsFunc(list.Events, func(e api.Event) bool { return e.Kind == api.EventAccepted || e.Kind == api.EventRecalled }) {
			_, changed, err = v.glance(h, id)
		}
		if changed {
			return projection.JSON(http.StatusOK, news{with(reviewURL(id)+"/live", "cursor", cursor)}), nil
		}
		h.Job.Finish()
	}
	return projection.Empty(), err
}

// glance reads a review and keeps none of it, as a long wait follows.
func (v *pageRequest) glance(h handle, id string) (proposalID string, stale bool, err error) {
	done, err := v.Repositories.Turn(v.Context(), h)
	if err != nil {
		return "", false, err
	}
	defer done()
	defer h.Job.Finish()
	rv, err := review.Get(h, id)
	return rv.Proposal.ID, err == nil && rv.Stale, err
}
