package gitstore

import "anteroom/service/internal/host/lru"

// maxCachedEntries counts the entries of all cached trees, of about 80 bytes each.
const maxCachedEntries = 200_000

// treeCache spares a read the decoding of every folder on its path. One budget
// covers the process, so memory does not grow with the number of tenants; the
// store is part of the key, so tenants still share nothing.
var treeCache = treeLRU{lru.New[treeKey, Tree](maxCachedEntries)}

type treeKey struct {
	db DB
	id ID
}

type treeLRU struct{ trees *lru.Cache[treeKey, Tree] }

func (c treeLRU) get(store *Store, id ID) (Tree, bool) { return c.trees.Get(treeKey{store.db, id}) }

// add skips a tree that would push out all others and still not fit.
func (c treeLRU) add(store *Store, id ID, tree Tree) {
	const overhead = 4 // the key and the cache's own record
	if weight := len(tree) + overhead; weight <= maxCachedEntries {
		c.trees.Add(treeKey{store.db, id}, tree, weight)
	}
}
