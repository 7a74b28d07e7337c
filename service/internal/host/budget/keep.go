package budget

import (
	"context"
	"sync"
	"sync/atomic"

	"anteroom/projection"
)

// uncounted is the memory that any request may keep, as part of its connection's.
const uncounted = 16 << 10

// An account is the memory of one tenant in one task, and in the tasks within it. They
// have one loan between them, so that a request never waits for itself.
type account struct {
	mu sync.Mutex
	// used is what its jobs have claimed, and asked what the outermost has reserved.
	used, asked int64
	// covered is counted somewhere else, and needs no loan.
	covered int64
	// lender, if set, has lent it that many bytes.
	lender *pool
	lent   int64
	// committed is set by Committed.
	committed atomic.Bool
}

// Reserve waits for memory that later calls of Keep draw on. Call it before any
// lock or transaction. A job that has memory already gets more only if it is free.
func (j *Job) Reserve(bytes int64) error {
	if j == nil || j.account == nil {
		return nil
	}
	a := j.account
	a.mu.Lock()
	defer a.mu.Unlock()
	if j.nested {
		return j.claim(j.kept+bytes, true)
	}
	err := j.borrow(a.used+bytes, true)
	if err == nil {
		a.asked = max(a.asked, a.used+bytes)
	}
	return err
}

// Keep counts memory that stays until the job ends. It never waits, so it suits a
// transaction: past what was reserved, it takes what is free or fails.
func (j *Job) Keep(bytes int64) error {
	if j == nil || j.account == nil {
		return nil
	}
	j.account.mu.Lock()
	defer j.account.mu.Unlock()
	err := j.claim(j.kept+bytes, false)
	if err == nil {
		j.kept += bytes
	}
	return err
}

func (j *Job) claim(to int64, mayWait bool) error {
	more := max(to-j.claimed, 0)
	err := j.borrow(j.account.used+more, mayWait)
	if err == nil {
		j.claimed, j.account.used = j.claimed+more, j.account.used+more
	}
	return err
}

// Committed says that the job has made its change. A refusal would deny that, so what its
// answer needs is counted if it is free, and granted anyway.
func (j *Job) Committed() {
	if j != nil && j.account != nil {
		j.account.committed.Store(true)
	}
}

func (j *Job) isCommitted() bool { return j.account != nil && j.account.committed.Load() }

// borrow raises the account's loan.
func (j *Job) borrow(to int64, mayWait bool) error {
	if err := j.raiseLoan(to, mayWait); !j.isCommitted() {
		return err
	}
	return nil
}

func (j *Job) raiseLoan(to int64, mayWait bool) error {
	a, b := j.account, j.share.budget
	// Within the service's other limits, this takes a budget below 512 MiB.
	if to > b.limit/3 {
		return projection.Fail(projection.TooLarge, "This needs about %d MiB of memory, more than a third of the service's (ANTEROOM_MEMORY_LIMIT).", to>>20)
	}
	if to = b.large.clamp(to); to <= max(a.lent, a.covered, uncounted) {
		return nil
	}
	// A small loan may wait to become a large one, as no holder of a large one waits for memory.
	lenders := []*pool{b.small, b.large}
	if to > b.small.capacity/16 || a.lender == b.large {
		lenders = lenders[1:]
	}
	if mayWait && a.lender != lenders[0] {
		if err := j.await(lenders[0], to); err != nil {
			return err
		}
		j.replaceLoan(lenders[0], to)
		return nil
	}
	for _, p := range lenders {
		if p == a.lender && p.try(j.share, loans{to - a.lent, 0}) {
			a.lent = to
			return nil
		}
		if p != a.lender && p.try(j.share, loans{to, 1}) {
			j.replaceLoan(p, to)
			return nil
		}
	}
	return Overloaded()
}

func (j *Job) replaceLoan(lender *pool, lent int64) {
	a := j.account
	if a.lender != nil {
		a.lender.release(j.share, loans{a.lent, 1})
	}
	a.lender, a.lent = lender, lent
}

// Held is the memory that has been lent to the job, and to those within it.
func (j *Job) Held() int64 {
	if j == nil || j.account == nil {
		return 0
	}
	j.account.mu.Lock()
	defer j.account.mu.Unlock()
	return j.account.lent
}

// Finish gives back the job's memory before its task ends.
func (j *Job) Finish() {
	if j == nil || j.account == nil {
		return
	}
	a := j.account
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.used = max(a.used-j.claimed, 0); !j.nested {
		a.used, a.asked = 0, 0
	}
	j.claimed, j.kept = 0, 0
	if need := max(a.used, a.asked); need <= uncounted {
		j.replaceLoan(nil, 0)
	} else if need < a.lent {
		a.lender.release(j.share, loans{a.lent - need, 0})
		a.lent = need
	}
}

// Cover is Finish for a job that goes on, with that much memory counted by the caller.
func (j *Job) Cover(bytes int64) {
	j.Finish()
	j.account.mu.Lock()
	defer j.account.mu.Unlock()
	j.account.covered = bytes
}

// mayKeep holds a tenant to half of a pool, since its requests may be stuck behind its remote.
func (b *Budget) mayKeep(p *pool, s *Share, bytes int64) bool {
	return p.held[s].bytes+bytes <= p.capacity/2
}

// Patience is ctx for a wait, such as for a lock, that others' work has to end. If the
// job holds memory, it ends after MaxWait, with Overloaded as its cause.
func (j *Job) Patience(ctx context.Context) (context.Context, context.CancelFunc) {
	if j.Held() == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, MaxWait, Overloaded())
}
