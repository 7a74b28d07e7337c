package budget

import (
	"context"
	"slices"
	"sync"
)

// pool lends out memory, and if it has slots, as many processors.
type pool struct {
	capacity int64
	slots    int

	mu      sync.Mutex
	total   usage
	held    map[*Share]usage
	waiting []*waiter
}

type usage struct {
	bytes int64
	count int
}

type waiter struct {
	share   *Share
	bytes   int64
	granted chan struct{}
}

// clamp lets a need that is larger than the pool run, with little beside it.
func (p *pool) clamp(bytes int64) int64 { return min(bytes, p.capacity*3/4) }

func (p *pool) acquire(ctx context.Context, s *Share, bytes int64) error {
	w := &waiter{s, bytes, make(chan struct{})}
	p.mu.Lock()
	p.waiting = append(p.waiting, w)
	p.grant()
	p.mu.Unlock()
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if at := slices.Index(p.waiting, w); at >= 0 {
		p.waiting = slices.Delete(p.waiting, at, at+1)
	} else {
		p.add(s, -bytes, -1)
	}
	p.grant()
	return ctx.Err()
}

func (p *pool) try(s *Share, bytes int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.total.bytes+bytes > p.capacity {
		return false
	}
	p.add(s, bytes, 0)
	return true
}

func (p *pool) release(s *Share, bytes int64, count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(s, -bytes, -count)
	p.grant()
}

func (p *pool) add(s *Share, bytes int64, count int) {
	if p.held == nil {
		p.held = map[*Share]usage{}
	}
	p.total = usage{p.total.bytes + bytes, p.total.count + count}
	if p.held[s] = (usage{p.held[s].bytes + bytes, p.held[s].count + count}); p.held[s] == (usage{}) {
		delete(p.held, s)
	}
}

func (p *pool) grant() {
	p.waiting = slices.DeleteFunc(p.waiting, func(w *waiter) bool {
		if p.total.bytes+w.bytes > p.capacity || p.slots > 0 && p.total.count >= p.slots && p.held[w.share].count > 0 {
			return false
		}
		p.add(w.share, w.bytes, 1)
		close(w.granted)
		return true
	})
}
