// Package quota keeps one tenant from crowding out the others at the door: by its
// rate of requests, the requests that it has open, and the bodies that its clients
// are sending or taking. What a request does inside is package budget's to count.
package quota

import (
	"math"
	"time"

	"golang.org/x/time/rate"

	"anteroom/dataroot"
	"anteroom/projection"
	"anteroom/service/internal/host/budget"
)

// refusalPause keeps a client that ignores 429 from spinning a processor.
const refusalPause = 50 * time.Millisecond

// Usage is what some repositories hold.
type Usage struct{ OpenProposals, Bytes int64 }

// Machine is what all tenants share.
type Machine struct {
	budget          *budget.Budget
	requests, waits *places
	// inMemory and onDisk count the bytes of bodies in transit.
	inMemory, onDisk *places
	// inventory counts the bytes of what is noted for it, and not stored yet.
	inventory *places
	spool     func() (*dataroot.Spool, error)
}

// NewMachine lets so many requests be open at once.
func NewMachine(b *budget.Budget, requests int, spool func() (*dataroot.Spool, error)) *Machine {
	return &Machine{
		budget: b, requests: newPlaces(int64(requests), 12), waits: newPlaces(int64(requests-requests/16), 4),
		inMemory: newPlaces(b.TransitBytes(), 1), onDisk: newPlaces(maxSpoolBytes, 0.5), spool: spool,
		inventory: newPlaces(b.InventoryBytes(), 1),
	}
}

// Tenant counts one tenant's requests.
type Tenant struct {
	*budget.Share
	machine *Machine
	rate    *rate.Limiter
	turns   turns
}

// NewTenant starts counting for a tenant.
func (m *Machine) NewTenant(requestsPerSecond float64) *Tenant {
	return &Tenant{
		Share: m.budget.NewShare(), machine: m, turns: turns{lines: map[Member]*line{}},
		rate: rate.NewLimiter(rate.Limit(requestsPerSecond), burst(requestsPerSecond)),
	}
}

func burst(perSecond float64) int { return int(math.Ceil(min(2*perSecond, math.MaxInt32))) }

// SetRate changes the tenant's limit on requests.
func (t *Tenant) SetRate(perSecond float64) {
	t.rate.SetLimit(rate.Limit(perSecond))
	t.rate.SetBurst(burst(perSecond))
}

// CountRequest refuses a request past the tenant's rate.
func (t *Tenant) CountRequest() error {
	if t.rate.Allow() {
		return nil
	}
	perSecond := float64(t.rate.Limit())
	return refuse(time.Duration(float64(time.Second)/perSecond), "This tenant is limited to %g requests a second (limits.requests_per_second).", perSecond)
}

func refuse(retryAfter time.Duration, format string, args ...any) error {
	time.Sleep(refusalPause)
	return projection.Fail(projection.RateLimited, format, args...).RetryAfter(retryAfter)
}

// Hold counts a request that waits or streams, until release.
func (t *Tenant) Hold(m Member) (release func(), err error) {
	if release = t.machine.waits.take(t, m, 1); release == nil {
		return nil, refuse(5*time.Second, "You, or this tenant's %s, have as many live streams and waiting requests as the service's memory allows.", m.kind())
	}
	return release, nil
}

// HoldInventory counts memory of the tenant's inventories until release, which is nil if there is none.
func (t *Tenant) HoldInventory(tenantID string, bytes int64) (release func()) {
	return t.machine.inventory.take(t, Member{Tenant: tenantID}, bytes)
}
