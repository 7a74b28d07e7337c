package gitpack

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// unpacked is one inflated entry of a pack, or why there is none.
type unpacked struct {
	header header
	data   []byte
	err    error
}

func (e unpacked) weight() int64 { return min(int64(len(e.data)), batchBytes) }

// unpack reads the next entry, whose size the survey has allowed.
func unpack(r *reader) unpacked {
	h, err := r.next()
	if err != nil {
		return unpacked{err: malformed(err)}
	}
	data := make([]byte, h.size)
	if err := r.inflate(h, data); err != nil {
		return unpacked{err: malformed(err)}
	}
	return unpacked{header: h, data: data}
}

// A lookahead inflates up to one batch while the one before is being stored.
type lookahead struct {
	ctx     context.Context
	cancel  func()
	entries chan unpacked
	space   *semaphore.Weighted
}

func readAhead(ctx context.Context, r *reader, count int) *lookahead {
	l := &lookahead{entries: make(chan unpacked, batchObjects), space: semaphore.NewWeighted(batchBytes)}
	l.ctx, l.cancel = context.WithCancel(ctx)
	go func() {
		defer close(l.entries)
		for range count {
			e := unpack(r)
			if l.space.Acquire(l.ctx, e.weight()) != nil {
				return
			}
			if l.entries <- e; e.err != nil {
				return
			}
		}
	}()
	return l
}

func (l *lookahead) next() unpacked {
	e, ok := <-l.entries
	if !ok {
		return unpacked{err: l.ctx.Err()}
	}
	l.space.Release(e.weight())
	return e
}

// stop returns once the pack is no longer being read.
func (l *lookahead) stop() {
	l.cancel()
	for range l.entries { //nolint:revive // draining is the work
	}
}
