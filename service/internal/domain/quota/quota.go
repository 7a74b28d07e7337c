// Package quota keeps one tenant from crowding out the others: by its rate of
// requests, its share of the processors, and the requests that it holds open.
package quota

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"anteroom/projection"
	"anteroom/service/internal/host/budget"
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
	activeFor    = 2 * time.Second

	// refusalPause keeps a client that ignores 429 from spinning a processor.
	refusalPause = 50 * time.Millisecond
)

// Usage is what some repositories hold.
type Usage struct{ OpenProposals, Bytes int64 }

// Machine is what all tenants share. It knows whether more than one is active.
type Machine struct {
	last atomic.Pointer[Tenant]
	// sharedUntil is in nanoseconds since start.
	sharedUntil atomic.Int64
	start       time.Time
	budget      *budget.Budget
}

// NewMachine makes a Machine.
func NewMachine(b *budget.Budget) *Machine { return &Machine{start: time.Now(), budget: b} }

// Tenant counts one tenant's requests.
type Tenant struct {
	*budget.Share
	machine         *Machine
	requests, share *rate.Limiter
	held            atomic.Int32
}

// NewTenant starts counting for a tenant.
func (m *Machine) NewTenant(requestsPerSecond float64) *Tenant {
	return &Tenant{
		Share: m.budget.NewShare(), machine: m, requests: rate.NewLimiter(rate.Limit(requestsPerSecond), burst(requestsPerSecond)),
		share: rate.NewLimiter(rate.Limit(sharePerCore*runtime.GOMAXPROCS(0)), shareBurst),
	}
}

func burst(perSecond float64) int { return int(math.Ceil(min(2*perSecond, math.MaxInt32))) }

// SetRate changes the tenant's limit on requests.
func (t *Tenant) SetRate(perSecond float64) {
	t.requests.SetLimit(rate.Limit(perSecond))
	t.requests.SetBurst(burst(perSecond))
}

// CountRequest refuses a request past the tenant's rate, and delays one past its share.
func (t *Tenant) CountRequest(ctx context.Context) error {
	if !t.requests.Allow() {
		time.Sleep(refusalPause)
		perSecond := float64(t.requests.Limit())
		return projection.Fail(projection.RateLimited, "This tenant is limited to %g requests a second (limits.requests_per_second).", perSecond).
			RetryAfter(time.Duration(float64(time.Second) / perSecond))
	}
	t.pace(ctx, 1)
	return nil
}

// CountWrite delays a change that is past the tenant's share.
func (t *Tenant) CountWrite(ctx context.Context) { t.pace(ctx, writeCost) }

func (t *Tenant) pace(ctx context.Context, cost int) {
	m := t.machine
	now := time.Since(m.start)
	if last := m.last.Load(); last != t {
		if m.last.Store(t); last != nil {
			m.sharedUntil.Store(int64(now + activeFor))
		}
	}
	if int64(now) < m.sharedUntil.Load() {
		_ = t.share.WaitN(ctx, cost) // whatever comes next sees that ctx has ended
	}
}

// Hold counts a request that stays open, until release.
func (t *Tenant) Hold() (release func(), err error) {
	if t.held.Add(1) > MaxHeld {
		t.held.Add(-1)
		return nil, projection.Fail(projection.RateLimited, "A tenant has at most %d live streams and waiting requests.", MaxHeld).RetryAfter(5 * time.Second)
	}
	return func() { t.held.Add(-1) }, nil
}
