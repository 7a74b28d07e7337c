package consent

import (
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"anteroom/projection"
)

// maxRated is how many parties one rate remembers. Whoever is forgotten starts afresh,
// so a crowd can lock nobody out.
const maxRated = 4096

// rates gives each party an allowance of its own.
type rates struct {
	burst int
	every time.Duration
	// what completes "Too many".
	what string

	mu      sync.Mutex
	parties *simplelru.LRU[string, *rate.Limiter]
}

func newRates(burst int, every time.Duration, what string) *rates {
	parties, _ := simplelru.NewLRU[string, *rate.Limiter](maxRated, nil) // fails only for a size below 1
	return &rates{burst: burst, every: every, what: what, parties: parties}
}

func (r *rates) take(party string, now time.Time) error {
	return r.attempt(party, now, func() bool { return true })
}

// attempt calls try unless the party's allowance is used up, and charges it if try says so.
func (r *rates) attempt(party string, now time.Time, try func() (charge bool)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	limiter, ok := r.parties.Get(party)
	if !ok {
		limiter = rate.NewLimiter(rate.Every(r.every), r.burst)
		r.parties.Add(party, limiter)
	}
	if limiter.TokensAt(now) < 1 {
		return projection.Fail(projection.RateLimited, "Too many %s. Wait %.0f seconds.", r.what, r.every.Seconds()).RetryAfter(r.every)
	}
	if try() {
		limiter.AllowN(now, 1)
	}
	return nil
}

// network names the party behind an address. An IPv6 subscriber commonly has a whole /56.
func network(source netip.Addr) string {
	prefix, _ := source.Prefix(min(source.BitLen(), 56)) // the length is within range
	return prefix.String()
}
