// Package search finds accepted files by their words.
//
// A repository's index is in memory alone. Its first search builds it, and each
// later one brings it to the tree that the caller is reading, from a diff of the
// two trees. So a start and an acceptance cost nothing here, no answer is ever
// behind, and there is nothing on disk to damage. The indexes that were used
// longest ago are dropped when together they outgrow their budget.
package search

import (
	"container/list"
	"sync"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/git/gitstore"
)

// MaxIndexBytes is the memory of all indexes together, and so of any one.
const MaxIndexBytes = 256 << 20

// Indexes holds the indexes of all repositories.
type Indexes struct {
	maxBytes int

	mu     sync.Mutex
	byName map[string]*list.Element
	recent list.List // of *slot, last used first
	bytes  int
}

type slot struct {
	name string
	// bytes is guarded by Indexes.mu.
	bytes int

	mu    sync.RWMutex
	index index
}

// New makes an empty set of indexes.
func New() *Indexes { return &Indexes{maxBytes: MaxIndexBytes, byName: map[string]*list.Element{}} }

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
	s := ix.use(c.name)
	if r, ok := s.rankIfCurrent(c, q, skip, limit); ok {
		return r, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.index.advance(tx, c.tree, c.covered)
	if ix.weigh(s, s.index.bytes); err != nil {
		return ranking{}, err
	}
	return s.index.rank(q, c.visible, skip, limit), nil
}

func (s *slot) rankIfCurrent(c corpus, q query, skip, limit int) (ranking, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	// The tree decides the layout too, so an equal one covers the same.
	if s.index.byPath == nil || s.index.tree != c.tree {
		return ranking{}, false
	}
	return s.index.rank(q, c.visible, skip, limit), true
}

func (ix *Indexes) use(name string) *slot {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.byName[name] == nil {
		ix.byName[name] = ix.recent.PushFront(&slot{name: name, index: index{maxBytes: ix.maxBytes}})
	}
	ix.recent.MoveToFront(ix.byName[name])
	return ix.byName[name].Value.(*slot)
}

// weigh records an index's size, and drops others to make room.
func (ix *Indexes) weigh(s *slot, bytes int) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	element := ix.byName[s.name]
	if element == nil || element.Value != s {
		return // dropped meanwhile
	}
	ix.recent.MoveToFront(element)
	ix.bytes, s.bytes = ix.bytes+bytes-s.bytes, bytes
	for ix.bytes > ix.maxBytes {
		oldest := ix.recent.Remove(ix.recent.Back()).(*slot)
		delete(ix.byName, oldest.name)
		ix.bytes -= oldest.bytes
	}
}
