package request

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/auth/identity"
)

const (
	// MaxUploadBytes is how much of one subject's large bodies is worked on at once.
	MaxUploadBytes = 32 << 20
	largeBody      = 64 << 10
	// uploadWait leaves half of the time for a body to send it in.
	uploadWait = 30 * time.Second
)

// QueueUploads makes large bodies wait their turn, unread, so that many at once
// cost no more memory than one. The queue is a subject's own, shared with their
// agents: a slow upload holds up nobody else.
func QueueUploads(handlers Handlers) Handlers {
	var queues sync.Map
	queued := Handlers{}
	for operation, handler := range handlers {
		queued[operation] = func(r *routeallow.Request, caller *identity.Caller) (projection.Response, error) {
			size := r.HTTP.ContentLength
			if size < 0 {
				size = r.Route.MaxBody
			}
			if size = min(size, MaxUploadBytes); size <= largeBody {
				return handler(r, caller)
			}
			found, _ := queues.LoadOrStore(caller.Subject, semaphore.NewWeighted(MaxUploadBytes))
			queue := found.(*semaphore.Weighted)
			ctx, cancel := context.WithTimeout(r.Context(), uploadWait)
			defer cancel()
			if queue.Acquire(ctx, size) != nil {
				return projection.Response{}, projection.Fail(projection.RateLimited,
					"You and your agents may be sending %d MiB at once.", MaxUploadBytes>>20).RetryAfter(5 * time.Second)
			}
			// A response can still use the body, so its place is kept until the request ends.
			defer context.AfterFunc(r.Context(), func() { queue.Release(size) })
			return handler(r, caller)
		}
	}
	return queued
}
