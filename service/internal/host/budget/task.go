package budget

import (
	"context"
	"sync"
)

type taskKey struct{}

// A task is one request or one piece of background work. It has a job for each tenant that it touches.
type task struct {
	outer *task

	mu   sync.Mutex
	jobs []*Job
	last []func()
}

// Begin starts a request or a background task. Its jobs keep their memory until end.
// Within another task, they draw on what that one has reserved.
func Begin(ctx context.Context) (_ context.Context, end func()) {
	t := &task{outer: taskOf(ctx)}
	return context.WithValue(ctx, taskKey{}, t), t.end
}

func taskOf(ctx context.Context) *task {
	t, _ := ctx.Value(taskKey{}).(*task)
	return t
}

func (t *task) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.jobs {
		j.Finish()
	}
	for _, fn := range t.last {
		fn()
	}
}

// AtEnd has fn called when the task of ctx ends. ctx must come from Begin.
func AtEnd(ctx context.Context, fn func()) {
	t := taskOf(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last, fn)
}

// Job returns the tenant's job in the task that ctx has begun. Outside a task, only steps are counted.
func (s *Share) Job(ctx context.Context) *Job {
	if t := taskOf(ctx); t != nil {
		return t.job(ctx, s)
	}
	return &Job{ctx: ctx, share: s}
}

func (t *task) job(ctx context.Context, s *Share) *Job {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.jobs {
		if j.share == s {
			return j
		}
	}
	j := &Job{ctx: ctx, share: s, account: &account{}}
	if t.outer != nil {
		j.account, j.nested = t.outer.job(ctx, s).account, true
	}
	t.jobs = append(t.jobs, j)
	return j
}

// Part starts a job within j, for memory that is needed for a while only. It gives
// that back at end, and is counted even where j belongs to no task.
func (j *Job) Part(ctx context.Context) (part *Job, end func()) {
	if j == nil {
		return nil, func() {}
	}
	part = &Job{ctx: ctx, share: j.share, account: j.account, nested: j.account != nil}
	if !part.nested {
		part.account = &account{}
	}
	return part, part.Finish
}
