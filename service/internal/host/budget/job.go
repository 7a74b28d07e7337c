package budget

import (
	"context"
	"time"

	"anteroom/projection"
)

// Job is one request, or one background task, of one tenant. Several goroutines may
// use it. A nil Job counts nothing, which suits a program that serves nobody.
type Job struct {
	ctx   context.Context
	share *Share
	// account is nil outside a task. A nested job has that of the job around it.
	account *account
	nested  bool
	// kept is what the job uses, and claimed its part of the account, whose lock guards both.
	kept, claimed int64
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
