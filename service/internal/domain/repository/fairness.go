package repository

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"anteroom/projection"
)

// MaxHeld is how many requests of one tenant may wait or stream at once.
const MaxHeld = 256

// Alone, a tenant may use the whole machine. While another is active too, it is
// paced to a share that leaves the processors mostly idle, so that the other
// never queues behind it.
const (
	sharePerCore = 250 // reads a second
	shareBurst   = 100
	writeCost    = 4 // in reads, on top of the request's own
	crowdMemory  = 2 * time.Second

	// refusalPause keeps a client that ignores 429 from spinning a processor.
	refusalPause = 50 * time.Millisecond
)

func newShare() *rate.Limiter {
	return rate.NewLimiter(rate.Limit(sharePerCore*runtime.GOMAXPROCS(0)), shareBurst)
}

// crowd knows when one tenant's request last followed another's.
type crowd struct {
	last     atomic.Pointer[Tenant]
	switched atomic.Int64
}

func (s *Set) pace(ctx context.Context, t *Tenant, cost int) {
	now := time.Since(s.started) + crowdMemory
	if last := s.crowd.last.Load(); last != t {
		if s.crowd.last.Store(t); last != nil {
			s.crowd.switched.Store(int64(now))
		}
	}
	if now-time.Duration(s.crowd.switched.Load()) < crowdMemory {
		_ = t.share.WaitN(ctx, cost) // whatever comes next sees that ctx has ended
	}
}

// Spend counts a request against its tenant's rate and share. Open has done so already.
func (a *Access) Spend(ctx context.Context) error {
	t := a.Repo.Tenant
	if !t.limiter.Allow() {
		time.Sleep(refusalPause)
		return projection.Fail(projection.RateLimited, "This tenant is limited to %g requests a second (limits.requests_per_second).", t.Limits.RequestsPerSecond).
			RetryAfter(time.Duration(float64(time.Second) / t.Limits.RequestsPerSecond))
	}
	a.Repo.Set.pace(ctx, t, 1)
	return nil
}

// PaceWrite counts a change against its tenant's share.
func (r *Repository) PaceWrite(ctx context.Context) { r.Set.pace(ctx, r.Tenant, writeCost) }

// Hold counts a request that stays open against its tenant, until release.
func (a *Access) Hold() (release func(), err error) {
	held := &a.Repo.Tenant.held
	if held.Add(1) > MaxHeld {
		held.Add(-1)
		return nil, projection.Fail(projection.RateLimited, "A tenant has at most %d live streams and waiting requests.", MaxHeld).RetryAfter(5 * time.Second)
	}
	return func() { held.Add(-1) }, nil
}
