package budget

import (
	"context"
	"sync"
	"time"

	"anteroom/projection"
)

// smallStep is the memory below which a step is over sooner than a wait for it would be.
const smallStep = 256 << 10

// Job is one request, or one background task, of one tenant. Several goroutines may
// use it. A nil Job counts nothing, which suits a program that serves nobody.
type Job struct {
	ctx   context.Context
	share *Share
	task  *task

	mu sync.Mutex
	// kept is what the job uses of what it has reserved.
	reserved, kept int64
}

type taskKey struct{}

// task has the jobs of one request: one for each tenant that it touches.
type task struct {
	mu   sync.Mutex
	jobs []*Job
}

// Begin starts a request or a background task. Its jobs keep their memory until end.
func Begin(ctx context.Context) (_ context.Context, end func()) {
	t := &task{}
	return context.WithValue(ctx, taskKey{}, t), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, j := range t.jobs {
			j.release()
		}
	}
}

// Job returns the tenant's job in the task that ctx has begun. Outside a task, only steps are counted.
func (s *Share) Job(ctx context.Context) *Job {
	t, _ := ctx.Value(taskKey{}).(*task)
	if t == nil {
		return &Job{ctx: ctx, share: s}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.jobs {
		if j.share == s {
			return j
		}
	}
	t.jobs = append(t.jobs, &Job{ctx: ctx, share: s, task: t})
	return t.jobs[len(t.jobs)-1]
}

// Err says why the job should stop, as when its client has left.
func (j *Job) Err() error {
	if j == nil {
		return nil
	}
	return j.ctx.Err()
}

// Step runs fn once it is the tenant's turn for a processor and for that much
// memory. fn only computes: it takes no lock, begins no transaction, does no
// network I/O, and runs no other step. What it returns is no longer counted.
func (j *Job) Step(bytes int64, fn func() error) error {
	if j == nil {
		return fn()
	}
	if err := j.ctx.Err(); err != nil {
		return err
	}
	b := j.share.budget
	if bytes > smallStep {
		bytes = b.steps.clamp(bytes)
		if err := j.await(b.steps, bytes); err != nil {
			return err
		}
		defer b.steps.release(j.share, bytes, 1)
	}
	began := b.clock()
	defer func() {
		now := b.clock()
		j.share.work.add(now, now-began)
	}()
	return fn()
}

// Reserve waits for memory that later calls of Keep draw on. Call it before any
// lock or transaction. A job that has memory already gets more only if it is free.
func (j *Job) Reserve(bytes int64) error {
	if j == nil || j.task == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	kept := j.share.budget.kept
	if j.reserved > 0 {
		return j.grow(j.kept + bytes)
	}
	if bytes = kept.clamp(bytes); bytes <= smallStep {
		return nil
	}
	if err := j.await(kept, bytes); err != nil {
		return err
	}
	kept.release(j.share, 0, 1)
	j.reserved = bytes
	return nil
}

// Keep counts memory that stays until the job ends. It never waits, so it suits a
// transaction: past what was reserved, it takes what is free or fails.
func (j *Job) Keep(bytes int64) error {
	if j == nil || j.task == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.kept += bytes
	return j.grow(j.kept)
}

func (j *Job) grow(to int64) error {
	kept := j.share.budget.kept
	if to = kept.clamp(to); to <= max(j.reserved, smallStep) {
		return nil
	}
	if !kept.try(j.share, to-j.reserved) {
		return overloaded()
	}
	j.reserved = to
	return nil
}

func (j *Job) release() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.reserved > 0 {
		j.share.budget.kept.release(j.share, j.reserved, 0)
	}
	j.reserved, j.kept = 0, 0
}

func (j *Job) await(p *pool, bytes int64) error {
	ctx, cancel := context.WithTimeout(j.ctx, MaxWait)
	defer cancel()
	err := p.acquire(ctx, j.share, bytes)
	if err != nil && j.ctx.Err() == nil {
		return overloaded()
	}
	return err
}

func overloaded() error {
	return projection.Fail(projection.Overloaded, "The service has no memory or processor free for this request. Nothing was changed.").RetryAfter(2 * time.Second)
}
