package budget

import "context"

// uncounted is the memory that any request may keep, as part of its connection's.
const uncounted = 16 << 10

// Reserve waits for memory that later calls of Keep draw on. Call it before any
// lock or transaction. A job that has memory already gets more only if it is free.
func (j *Job) Reserve(bytes int64) error {
	if j == nil || !j.inTask {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.grow(j.kept+bytes, true)
}

// Keep counts memory that stays until the job ends. It never waits, so it suits a
// transaction: past what was reserved, it takes what is free or fails.
func (j *Job) Keep(bytes int64) error {
	if j == nil || !j.inTask {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.grow(j.kept+bytes, false)
	if err == nil {
		j.kept += bytes
	}
	return err
}

func (j *Job) grow(to int64, mayWait bool) error {
	b := j.share.budget
	if err := b.fits(to); err != nil {
		return err
	}
	if to = b.large.clamp(to); to <= max(j.reserved, uncounted) {
		return nil
	}
	// A small loan may wait to become a large one, as no holder of a large one waits for memory.
	lenders := []*pool{b.small, b.large}
	if to > b.small.capacity/16 || j.lender == b.large {
		lenders = lenders[1:]
	}
	if mayWait && j.lender != lenders[0] {
		if err := j.await(lenders[0], to); err != nil {
			return err
		}
		j.moveTo(lenders[0], to)
		return nil
	}
	for _, p := range lenders {
		if p == j.lender && p.try(j.share, loans{to - j.reserved, 0}) {
			j.reserved = to
			return nil
		}
		if p != j.lender && p.try(j.share, loans{to, 1}) {
			j.moveTo(p, to)
			return nil
		}
	}
	return Overloaded()
}

// moveTo gives back the job's loan, for one that it has just got.
func (j *Job) moveTo(lender *pool, reserved int64) {
	if j.lender != nil {
		j.lender.release(j.share, j.reserved)
	}
	j.lender, j.reserved = lender, reserved
}

// Finish gives back the job's memory before its task ends.
func (j *Job) Finish() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.moveTo(nil, 0)
	j.kept = 0
}

// mayKeep holds a tenant to half of a pool, since its requests may be stuck behind its remote.
func (b *Budget) mayKeep(p *pool, s *Share, bytes int64) bool {
	return p.held[s].bytes+bytes <= p.capacity/2
}

// Patience is ctx for a wait, such as for a lock, that others' work has to end. If the
// job holds memory, it ends after MaxWait, with Overloaded as its cause.
func (j *Job) Patience(ctx context.Context) (context.Context, context.CancelFunc) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.lender == nil {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, MaxWait, Overloaded())
}
