package quota

import (
	"context"
	"sync"
	"time"

	"anteroom/service/internal/host/budget"
)

// readsAtOnce is how many reads of one member are worked on. Each decodes records and fills
// a page before it knows their size, which is harmless only while they are few.
const readsAtOnce = 8

// turns has a line for each member who is reading.
type turns struct {
	mu    sync.Mutex
	lines map[Member]*line
}

type line struct {
	working chan struct{}
	// length counts those who work and those who wait.
	length int
}

// Turn waits until few of the member's reads are under way. Until done, the caller waits for
// no client, no event and no other turn.
func (t *Tenant) Turn(ctx context.Context, m Member) (done func(), err error) {
	l := t.turns.join(m)
	done = func() { <-l.working; t.turns.leave(m, l) }
	select {
	case l.working <- struct{}{}:
		return done, nil
	default:
	}
	select {
	case l.working <- struct{}{}:
		return done, nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(budget.MaxWait):
		err = budget.Overloaded()
	}
	t.turns.leave(m, l)
	return nil, err
}

func (t *turns) join(m Member) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lines[m]
	if l == nil {
		l = &line{working: make(chan struct{}, readsAtOnce)}
		t.lines[m] = l
	}
	l.length++
	return l
}

func (t *turns) leave(m Member, l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.length--; l.length == 0 {
		delete(t.lines, m)
	}
}
