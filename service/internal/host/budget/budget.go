// Package budget divides the process's memory and processors among tenants.
//
// Each tenant has a [Share], and each request or background task is a [Job] of
// one. A job asks in two ways:
//
//   - [Job.Step] is for computing: parsing, comparing, merging, rendering. A step
//     waits for nothing once it runs, so it always ends, and it is safe to wait for
//     one anywhere, also in a transaction or under a lock.
//   - [Job.Reserve] and [Job.Keep] are for memory that stays until the job ends: a
//     body, staged files, a page. Its holder may wait for a lock or a remote, so
//     only a job that holds nothing may wait for it.
//
// Sizes are the caller's estimate of its peak, in bytes. Work is also measured, and
// [Share.Pace] slows a tenant whose work gets in the way of another's.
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
	limit int64
	cores int
	// Small needs have a pool of their own, so that they never queue behind an upload.
	small, large, steps, lasting *pool
	cache                        *lru.Cache[any, any]
	activity                     activity
	start                        time.Time
}

// New divides limit bytes. The parts come to 96% of it, and the program itself has the rest.
func New(limit int64) *Budget {
	b := &Budget{limit: limit, cores: runtime.GOMAXPROCS(0), start: time.Now()}
	b.small, b.large, b.steps = newPool(limit/32, b.mayKeep), newPool(limit/4, b.mayKeep), newPool(limit*3/16, b.mayStep)
	b.lasting = newPool(limit/12, b.mayKeep)
	b.cache = lru.New[any, any](int(b.cacheBytes()))
	return b
}

func (b *Budget) cacheBytes() int64 { return b.limit / 16 }

// Limit is the memory of the whole process.
func (b *Budget) Limit() int64 { return b.limit }

// SearchBytes is the memory of all search indexes together.
func (b *Budget) SearchBytes() int64 { return b.limit / 10 }

// TransitBytes is the memory of bodies that clients are still sending or taking.
func (b *Budget) TransitBytes() int64 { return b.limit / 32 }

// InventoryBytes is the memory of the checkouts and reads that no repository has stored yet.
func (b *Budget) InventoryBytes() int64 { return b.limit / 64 }

// Connections is how many fit in a fifth of the memory, each with TLS and a waiting request.
func (b *Budget) Connections() int {
	const each, most = 32 << 10, 32 << 10
	return int(min(b.limit/5/each, most))
}

// Usage is the state of the budget, for metrics.
type Usage struct {
	StepBytes, KeptBytes, CacheBytes int64
	Waiting                          int
}

// Usage says what is lent out, and how many wait.
func (b *Budget) Usage() Usage {
	steps, forSteps := b.steps.state()
	small, forSmall := b.small.state()
	large, forLarge := b.large.state()
	lasting, forLasting := b.lasting.state()
	return Usage{StepBytes: steps, KeptBytes: small + large + lasting, CacheBytes: int64(b.cache.Weight()), Waiting: forSteps + forSmall + forLarge + forLasting}
}

func (b *Budget) now() time.Duration { return time.Since(b.start) }

// Share is one tenant's part in a Budget.
type Share struct {
	budget *Budget
	// recent is guarded by the lock of the budget's activity.
	recent recent
}

// NewShare adds a tenant.
func (b *Budget) NewShare() *Share { return &Share{budget: b} }
