package gitstore

import "anteroom/service/internal/host/lru"

// An id always names the same bytes, so what is cached is never wrong. Whether a
// transaction may see it is another matter: a hit in the shared cache counts only if
// the transaction has the object.

// Any file is cached up to smallBytes, and one that is copied out up to servedBytes: comparing
// a few large ones must not push out all else. Trees are cached up to LargeBytes.
const (
	smallBytes  = 64 << 10
	servedBytes = 1 << 20
)

// ownBytes is the most that a transaction's own cache holds.
const ownBytes = 16 << 20

type cacheKey struct {
	store   *Store
	id      ID
	decoded bool // a Tree, and not a *content
}

// Private gives the transaction a cache of its own until done is called. That suits
// a pass over many objects: it reads from the disk, pushes out nobody's values, and
// keeps the steps of a chain of deltas, which the pass is about to ask for. What
// the transaction comes to Hold meanwhile ends with the pass.
func (tx *Tx) Private() (done func()) {
	if tx.private {
		return func() {}
	}
	outer := tx.memory
	tx.private, tx.memory = true, memory{}
	return func() {
		tx.end()
		tx.private, tx.memory = false, outer
	}
}

func (tx *Tx) cached(id ID, decoded bool) (value any, ok bool) {
	key := cacheKey{tx.store.origin, id, decoded}
	if tx.own != nil {
		value, ok = tx.own.Get(key)
	}
	if !ok && !tx.private {
		value, ok = tx.Job().Cached(key)
		ok = ok && tx.Has(id)
	}
	return value, ok
}

// cache falls back on the transaction's own without a job, and for a tree that the
// shared one might turn down: else each lookup in a folder would decode it again.
func (tx *Tx) cache(id ID, decoded bool, value any, bytes int) {
	const overhead = 256 // the key, and the cache's own record
	key := cacheKey{tx.store.origin, id, decoded}
	if !tx.private && tx.Job() != nil {
		if tx.Job().Cache(key, value, int64(bytes)); bytes <= LargeBytes {
			return
		}
	}
	if tx.own == nil {
		tx.own = lru.New[cacheKey, any](ownBytes)
	}
	tx.own.Add(key, value, bytes+overhead)
	if more := tx.own.Weight() - tx.ownPeak; more > 0 {
		if tx.ownPeak += more; tx.Hold(int64(more)) != nil {
			tx.own = nil // slower, and no less right
		}
	}
}

func (tx *Tx) cachedContent(id ID) *content {
	if value, ok := tx.cached(id, false); ok {
		return value.(*content)
	}
	return nil
}
