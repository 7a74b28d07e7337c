package consent

import (
	"slices"
	"sync"
	"time"
)

// pending keeps values in memory for a fixed time. When there is no room, whoever holds the
// most loses their oldest, so no owner can push out one who holds less.
type pending[V any] struct {
	ttl            time.Duration
	perOwner, most int

	mu     sync.Mutex
	byKey  map[string]entry[V]
	owners map[string][]string // each one's keys, oldest first
	swept  time.Time
}

type entry[V any] struct {
	value   V
	expires time.Time
}

func newPending[V any](ttl time.Duration, perOwner, most int) *pending[V] {
	return &pending[V]{ttl: ttl, perOwner: perOwner, most: most, byKey: map[string]entry[V]{}, owners: map[string][]string{}}
}

// add reports false if the key is taken.
func (p *pending[V]) add(owner, key string, value V, now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.swept) > time.Minute {
		p.sweep(now)
	}
	if _, taken := p.byKey[key]; taken {
		return false
	}
	if len(p.owners[owner]) >= p.perOwner {
		p.drop(owner, 1)
	} else if len(p.byKey) >= p.most {
		p.drop(p.largest(owner), 1)
	}
	p.byKey[key], p.owners[owner] = entry[V]{value, now.Add(p.ttl)}, append(p.owners[owner], key)
	return true
}

func (p *pending[V]) get(key string, now time.Time) (value V, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e, ok := p.byKey[key]; ok && now.Before(e.expires) {
		return e.value, true
	}
	return value, false
}

func (p *pending[V]) sweep(now time.Time) {
	p.swept = now
	for owner, keys := range p.owners {
		expired := slices.IndexFunc(keys, func(key string) bool { return now.Before(p.byKey[key].expires) })
		if expired < 0 {
			expired = len(keys)
		}
		p.drop(owner, expired)
	}
}

// largest is the owner who holds the most, and the given one in a tie.
func (p *pending[V]) largest(owner string) string {
	most := len(p.owners[owner])
	for other, keys := range p.owners {
		if len(keys) > most {
			owner, most = other, len(keys)
		}
	}
	return owner
}

func (p *pending[V]) drop(owner string, oldest int) {
	keys := p.owners[owner]
	for _, key := range keys[:oldest] {
		delete(p.byKey, key)
	}
	if p.owners[owner] = slices.Delete(keys, 0, oldest); oldest == len(keys) {
		delete(p.owners, owner)
	}
}
