// Package search finds accepted files by their words.
//
// A repository's index is in memory alone. Its first search builds it, and each
// later one brings it to the tree that the caller is reading, from a diff of the
// two trees. So a start and an acceptance cost nothing here, no answer is ever
// behind, and there is nothing on disk to damage.
//
// An index only saves reading, and the answer is the same without it. Words have
// postings. The ids and hashes of a table have a filter, and the file is read if it
// may hold one. Files for which there is no room are read every time.
//
// The index keeps words as they are written, and not their positions. Stems are compared
// when a query is looked up, and the best few files are read to see how their words stand.
package search

import (
	"cmp"
	"runtime"
	"sync"
	"time"
)

// idleAfter is how long an index keeps its claim to memory without a search.
const idleAfter = 10 * time.Minute

// sizes divide the work. They change no answer.
type sizes struct {
	// stepWork is the text that a step reads before it ends, and so what a segment holds.
	stepWork int
	// segmentTerms ends a segment too.
	segmentTerms int
	// A file gets postings for at most fileTerms different terms. Unless they are few,
	// at most half of them have a digit: ids and hashes would outweigh the text.
	fileTerms, fewNumbers int
	// matchMemory is what a search remembers of the files that are in no index.
	matchMemory int64
	// roundHits is how many hits one round of ranking can skip.
	roundHits int
}

// Indexes holds the indexes of all repositories, and divides memory among them.
type Indexes struct {
	sizes
	now func() time.Time

	mu       sync.Mutex
	capacity int64
	total    int64
	byTenant map[string]int64
	byName   map[[2]string]*index
}

// New makes an empty set of indexes, which together take at most that many bytes.
func New(bytes int64) *Indexes {
	return &Indexes{
		sizes: sizes{
			stepWork: 4 << 20, segmentTerms: 48 << 10, fileTerms: 16 << 10, fewNumbers: 128,
			matchMemory: 4 << 20, roundHits: 10_000,
		},
		now: time.Now, capacity: bytes, byTenant: map[string]int64{}, byName: map[[2]string]*index{},
	}
}

func (ix *Indexes) indexOf(tenant, repository string) *index {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	x := ix.byName[[2]string{tenant, repository}]
	if x == nil {
		x = &index{tenant: tenant, turn: make(chan struct{}, 1)}
		ix.byName[[2]string{tenant, repository}] = x
	}
	x.used = ix.now()
	return x
}

// claim counts more memory for x, if it is free or can be taken from other indexes.
func (ix *Indexes) claim(x *index, bytes int64) bool {
	for {
		ok, donor := ix.tryClaim(x, bytes)
		if donor == nil {
			return ok
		}
		freed := donor.shrink()
		if freed == 0 { // its segments are just coming or going
			runtime.Gosched()
		}
		ix.release(donor, freed)
	}
}

func (ix *Indexes) tryClaim(x *index, bytes int64) (ok bool, donor *index) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.total+bytes > ix.capacity {
		return false, ix.donor(x, bytes)
	}
	ix.count(x, bytes)
	return true, nil
}

func (ix *Indexes) release(x *index, bytes int64) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.count(x, -bytes)
}

func (ix *Indexes) count(x *index, bytes int64) {
	x.held += bytes
	ix.byTenant[x.tenant] += bytes
	ix.total += bytes
}

// donor picks the index that gives up memory for x to grow, if any.
//
// An index in use gives only to one that would still have less: by their tenants' sums,
// or within a tenant by their own. So it cannot take the memory back, and nothing is
// built over and over. An idle one gives first, but to no other tenant that has half.
func (ix *Indexes) donor(x *index, bytes int64) *index {
	if x.held+bytes > ix.capacity {
		return nil
	}
	var idle, largest *index
	sum, now := ix.byTenant[x.tenant]+bytes, ix.now()
	for _, other := range ix.byName {
		own := other.tenant == x.tenant
		switch {
		case other == x || other.held == 0:
		case now.Sub(other.used) > idleAfter && (own || sum <= ix.capacity/2):
			if idle == nil || other.used.Before(idle.used) {
				idle = other
			}
		case own && other.held > x.held+bytes, !own && ix.byTenant[other.tenant] > sum:
			if largest == nil || cmp.Or(cmp.Compare(ix.byTenant[other.tenant], ix.byTenant[largest.tenant]), cmp.Compare(other.held, largest.held)) > 0 {
				largest = other
			}
		}
	}
	return cmp.Or(idle, largest)
}
