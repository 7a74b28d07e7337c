package budget

import (
	"context"
	"slices"
	"sync"
)

// A pool lends out memory. Tenants take turns, and each tenant's requests keep their order.
type pool struct {
	capacity int64
	// mayAdd says whether a tenant that has a loan may have another. Its first needs only the memory.
	mayAdd func(p *pool, s *Share, bytes int64) bool

	mu    sync.Mutex
	total loans
	held  map[*Share]loans
	// line has the tenants that wait, with the one whose turn it is first.
	line    []*Share
	waiting map[*Share][]*waiter
}

type loans struct {
	bytes int64
	count int
}

type waiter struct {
	bytes   int64
	granted chan struct{}
}

func newPool(capacity int64, mayAdd func(*pool, *Share, int64) bool) *pool {
	return &pool{capacity: capacity, mayAdd: mayAdd, held: map[*Share]loans{}, waiting: map[*Share][]*waiter{}}
}

// clamp lets a need that is larger than the pool run, with little beside it.
func (p *pool) clamp(bytes int64) int64 { return min(bytes, p.capacity*3/4) }

// acquire waits for a loan.
func (p *pool) acquire(ctx context.Context, s *Share, bytes int64) error {
	w := &waiter{bytes, make(chan struct{})}
	p.mu.Lock()
	if p.waiting[s] = append(p.waiting[s], w); len(p.waiting[s]) == 1 {
		p.line = append(p.line, s)
	}
	p.grant()
	p.mu.Unlock()
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if at := slices.Index(p.waiting[s], w); at >= 0 {
		p.leave(s, at)
	} else {
		p.add(s, loans{-bytes, -1})
	}
	p.grant()
	return ctx.Err()
}

// try takes what is free without waiting, but never the last eighth that one tenant lacks.
func (p *pool) try(s *Share, more loans) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.total.bytes+more.bytes > p.capacity || p.held[s].bytes+more.bytes > p.capacity*7/8 || more.count > 0 && p.keepsOut(s) {
		return false
	}
	p.add(s, more)
	return true
}

// keepsOut is whether the loans of s alone leave no room for another tenant that waits. Were s
// to get new ones as the old ones end, that one would wait for ever.
func (p *pool) keepsOut(s *Share) bool {
	return slices.ContainsFunc(p.line, func(other *Share) bool {
		return other != s && p.held[s].bytes+p.waiting[other][0].bytes > p.capacity
	})
}

func (p *pool) release(s *Share, l loans) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(s, loans{-l.bytes, -l.count})
	p.sendToBack(s)
	p.grant()
}

func (p *pool) sendToBack(s *Share) {
	if at := slices.Index(p.line, s); at >= 0 {
		p.line = append(slices.Delete(p.line, at, at+1), s)
	}
}

func (p *pool) add(s *Share, l loans) {
	p.total = loans{p.total.bytes + l.bytes, p.total.count + l.count}
	if p.held[s] = (loans{p.held[s].bytes + l.bytes, p.held[s].count + l.count}); p.held[s].count == 0 {
		delete(p.held, s)
	}
}

// grant serves the line. Once it comes to a need that does not fit yet, those behind get only
// what that one can spare, or it would never fit.
func (p *pool) grant() {
	spare := p.capacity - p.total.bytes
	for at := 0; at < len(p.line); {
		s := p.line[at]
		switch w := p.waiting[s][0]; {
		case p.held[s].count > 0 && !p.mayAdd(p, s, w.bytes):
			at++
		case w.bytes > spare:
			spare = min(spare, p.spareBeside(w.bytes))
			at++
		default:
			p.add(s, loans{w.bytes, 1})
			spare -= w.bytes
			close(w.granted)
			p.leave(s, 0)
			p.sendToBack(s)
		}
	}
}

// spareBeside is how much more can be lent such that a need fits once the largest holder has finished.
func (p *pool) spareBeside(bytes int64) int64 {
	var largest int64
	for _, l := range p.held {
		largest = max(largest, l.bytes)
	}
	return p.capacity - bytes - (p.total.bytes - largest)
}

func (p *pool) leave(s *Share, at int) {
	if p.waiting[s] = slices.Delete(p.waiting[s], at, at+1); len(p.waiting[s]) == 0 {
		delete(p.waiting, s)
		p.line = slices.DeleteFunc(p.line, func(other *Share) bool { return other == s })
	}
}

func (p *pool) state() (bytes int64, waiting int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, all := range p.waiting {
		waiting += len(all)
	}
	return p.total.bytes, waiting
}
