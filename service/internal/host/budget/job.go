package budget

import (
	"context"
	"sync"
	"time"

	"anteroom/projection"
)

// Job is one request, or one background task, of one tenant. Several goroutines may
// use it. A nil Job counts nothing, which suits a program that serves nobody.
type Job struct {
	ctx    context.Context
	share  *Share
	inTask bool

	mu sync.Mutex
	// kept is what the job uses. It has a loan of reserved bytes from lender, if that is set.
	kept, reserved int64
	lender         *pool
}

// Err says why the job should stop, as when its client has left.
func (j *Job) Err() error {
	if j == nil {
		return nil
	}
	return j.ctx.Err()
}

// Done is closed once Err is not nil.
func (j *Job) Done() <-chan struct{} {
	if j == nil {
		return nil
	}
	return j.ctx.Done()
}

func (j *Job) await(p *pool, bytes int64) error {
	ctx, cancel := context.WithTimeout(j.ctx, MaxWait)
	defer cancel()
	err := p.acquire(ctx, j.share, bytes)
	if err != nil && j.ctx.Err() == nil {
		return Overloaded()
	}
	return err
}

// Overloaded is the refusal of work whose turn has not come.
func Overloaded() error {
	return projection.Fail(projection.Overloaded, "The service has no memory or processor free for this request. Send it again in a moment.").RetryAfter(2 * time.Second)
}

// fits refuses a need that could not run even alone. Within the service's other limits, that
// takes a budget below 512 MiB.
func (b *Budget) fits(bytes int64) error {
	if bytes > b.limit/2 {
		return projection.Fail(projection.TooLarge, "This needs about %d MiB of memory, more than half of the service's (ANTEROOM_MEMORY_LIMIT).", bytes>>20)
	}
	return nil
}
