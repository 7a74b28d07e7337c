package budget

import (
	"context"
	"sync"
)

type taskKey struct{}

// A task is one request or one piece of background work. It has a job for each tenant that it touches.
type task struct {
	mu   sync.Mutex
	jobs []*Job
	last []func()
}

// Begin starts a request or a background task. Its jobs keep their memory until end.
func Begin(ctx context.Context) (_ context.Context, end func()) {
	t := &task{}
	return context.WithValue(ctx, taskKey{}, t), t.end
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
	t := ctx.Value(taskKey{}).(*task)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last, fn)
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
	t.jobs = append(t.jobs, &Job{ctx: ctx, share: s, inTask: true})
	return t.jobs[len(t.jobs)-1]
}
