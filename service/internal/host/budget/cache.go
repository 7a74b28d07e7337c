package budget

// Cached returns what Cache has stored under key, if it is still there. Give key a
// type of its own, and make it name everything that the value depends on.
func (j *Job) Cached(key any) (any, bool) {
	if j == nil {
		return nil, false
	}
	return j.share.budget.cache.Get(cacheKey{j.share, key})
}

// Cache remembers a value that is costly to make and never changes. All tenants'
// values share one part of the budget, and a tenant finds only its own.
func (j *Job) Cache(key, value any, bytes int64) {
	const overhead = 256 // the key, and the cache's own record
	// One value must not push out all the others.
	if j != nil && bytes <= j.share.budget.cacheBytes()/3 {
		j.share.budget.cache.Add(cacheKey{j.share, key}, value, int(bytes)+overhead)
	}
}

type cacheKey struct {
	share *Share
	key   any
}
