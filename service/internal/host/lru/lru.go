// Package lru is a cache that is bounded by the weight of its entries, where
// golang-lru bounds only their number.
package lru

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache drops the least recently used entries to stay within its budget. It is
// safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu             sync.Mutex
	entries        *simplelru.LRU[K, entry[V]]
	weight, budget int
}

type entry[V any] struct {
	value  V
	weight int
}

// New makes an empty cache. The budget and the weights are in the caller's unit.
func New[K comparable, V any](budget int) *Cache[K, V] {
	entries, _ := simplelru.NewLRU[K, entry[V]](math.MaxInt, nil) // fails only for a size below 1
	return &Cache[K, V]{entries: entries, budget: budget}
}

// Get returns the value of key, and marks it as used.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(key)
	return e.value, ok
}

// Add sets the value and weight of key. The new entry stays even if it alone is
// over the budget, or a caller that needs it repeatedly would rebuild it each time.
func (c *Cache[K, V]) Add(key K, value V, weight int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	replaced, _ := c.entries.Peek(key)
	c.entries.Add(key, entry[V]{value, weight})
	c.weight += weight - replaced.weight
	for c.weight > c.budget && c.entries.Len() > 1 {
		_, oldest, _ := c.entries.RemoveOldest()
		c.weight -= oldest.weight
	}
}

// Weight is that of all entries together.
func (c *Cache[K, V]) Weight() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.weight
}
