// Package search finds accepted files by their words.
//
// A repository's index is in memory alone. Its first search builds it, and each
// later one brings it to the tree that the caller is reading, from a diff of the
// two trees. So a start and an acceptance cost nothing here, no answer is ever
// behind, and there is nothing on disk to damage. The indexes that were used
// longest ago are dropped when together they outgrow their budget.
package search

import (
	"sync"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/lru"
)

// MaxIndexBytes is the memory of all indexes together, and so of any one.
const MaxIndexBytes = 256 << 20

// Indexes holds the indexes of all repositories.
type Indexes struct {
	maxBytes int

	mu    sync.Mutex // makes a look-up and the addition after it one step
	cache *lru.Cache[string, *lockedIndex]
}

// lockedIndex holds one repository's index.
type lockedIndex struct {
	mu    sync.RWMutex
	index index
}

// New makes an empty set of indexes.
func New() *Indexes { return newIndexes(MaxIndexBytes) }

func newIndexes(maxBytes int) *Indexes {
	return &Indexes{maxBytes: maxBytes, cache: lru.New[string, *lockedIndex](maxBytes)}
}

// corpus is what one search looks through.
type corpus struct {
	// name is the repository's, and unique across tenants.
	name string
	tree gitstore.ID
	// covered is what any caller could see, and visible what this one can.
	covered, visible pathset.Set
}

func (ix *Indexes) find(tx *gitstore.Tx, c corpus, q query, skip, limit int) (api.SearchResults, error) {
	r, err := ix.rank(tx, c, q, skip, limit)
	if err != nil {
		return api.SearchResults{}, err
	}
	found := api.SearchResults{Results: make([]api.SearchResult, len(r.hits)), Total: r.total, Partial: r.partial}
	for i, h := range r.hits {
		content, err := tx.Blob(h.blob)
		if err != nil {
			return api.SearchResults{}, err
		}
		found.Results[i] = api.SearchResult{Path: h.path, Score: h.score}
		passage(&found.Results[i], searchable(content), q, r.rarity)
	}
	return found, nil
}

func (ix *Indexes) rank(tx *gitstore.Tx, c corpus, q query, skip, limit int) (ranking, error) {
	s := ix.slotOf(c.name)
	if r, ok := s.rankIfCurrent(c, q, skip, limit); ok {
		return r, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.index.advance(tx, c.tree, c.covered)
	ix.recordSize(c.name, s)
	if err != nil {
		return ranking{}, err
	}
	return s.index.rank(q, c.visible, skip, limit), nil
}

func (s *lockedIndex) rankIfCurrent(c corpus, q query, skip, limit int) (ranking, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	// The layout is read from the tree, so an equal tree covers the same paths.
	if s.index.byPath == nil || s.index.tree != c.tree {
		return ranking{}, false
	}
	return s.index.rank(q, c.visible, skip, limit), true
}

func (ix *Indexes) slotOf(name string) *lockedIndex {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	s, ok := ix.cache.Get(name)
	if !ok {
		s = &lockedIndex{index: index{maxBytes: ix.maxBytes}}
		ix.cache.Add(name, s, 0)
	}
	return s
}

// recordSize may drop other indexes to make room. The caller holds s.mu.
func (ix *Indexes) recordSize(name string, s *lockedIndex) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if current, _ := ix.cache.Get(name); current == s { // or it was dropped meanwhile
		ix.cache.Add(name, s, s.index.bytes)
	}
}
