// Package budget divides the process's memory and processors among tenants.
//
// Each tenant has a [Share], and each request or background task is a [Job] of
// one. A job asks in two ways:
//
//   - [Job.Step] is for computing: parsing, comparing, merging, rendering. A step
//     waits for nothing once it runs, so it always ends, and it is safe to wait for
//     one anywhere, also in a transaction or under a lock.
//   - [Job.Reserve] and [Job.Keep] are for memory that stays until the job ends: a
//     body, staged files, an answer. Its holder may wait for a lock or a client, so
//     only a job that holds nothing may wait for it.
//
// Sizes are the caller's estimate of its peak, in bytes.
package budget

import (
	"runtime"
	"time"

	"anteroom/service/internal/host/lru"
)

// MaxWait is how long a request waits for its turn before it is refused.
const MaxWait = 30 * time.Second

// Budget is the memory and the processors of one process.
type Budget struct {
	limit       int64
	kept, steps *pool
	cache       *lru.Cache[any, any]
	clock       func() time.Duration
}

// New divides limit bytes. What the parts leave is for the program itself, and for
// the garbage that waits to be collected.
func New(limit int64) *Budget {
	start := time.Now()
	return &Budget{
		limit: limit, clock: func() time.Duration { return time.Since(start) },
		kept:  &pool{capacity: limit / 4},
		steps: &pool{capacity: limit * 3 / 16, slots: runtime.GOMAXPROCS(0)},
		cache: lru.New[any, any](int(limit / 12)),
	}
}

// Limit is the memory of the whole process.
func (b *Budget) Limit() int64 { return b.limit }

// SearchBytes is the memory of all search indexes together.
func (b *Budget) SearchBytes() int64 { return b.limit / 8 }

// Share is one tenant's part in a Budget.
type Share struct {
	budget *Budget
	work   meter
}

// NewShare adds a tenant.
func (b *Budget) NewShare() *Share { return &Share{budget: b} }
