package gitstore

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// treeCache spares a read the decoding of every folder on its path. One budget
// covers the process, so memory does not grow with the number of tenants; the
// store is part of the key, so tenants still share nothing.
var treeCache = newTreeLRU(200_000)

type treeKey struct {
	store *Store
	id    ID
}

type treeLRU struct {
	mu    sync.Mutex
	trees *simplelru.LRU[treeKey, Tree]
	room  int // in entries, of about 80 bytes
}

func newTreeLRU(entries int) *treeLRU {
	c := &treeLRU{room: entries}
	c.trees, _ = simplelru.NewLRU(math.MaxInt32, func(_ treeKey, t Tree) { c.room += weight(t) }) // fails only for a size below 1
	return c
}

func weight(t Tree) int { return len(t) + 4 }

func (c *treeLRU) get(store *Store, id ID) (Tree, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trees.Get(treeKey{store, id})
}

func (c *treeLRU) add(store *Store, id ID, tree Tree) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := treeKey{store, id}
	if c.trees.Contains(key) {
		return
	}
	c.trees.Add(key, tree)
	for c.room -= weight(tree); c.room < 0; {
		c.trees.RemoveOldest()
	}
}
