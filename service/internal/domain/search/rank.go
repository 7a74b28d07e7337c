package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

type hit struct {
	file
	score float64
	// scarcest is the term that the file has least of, as a set.
	scarcest uint64
	tier     tier
	// whole is set if the file holds every word that matters.
	whole bool
}

// tier sorts hits into classes, of which only the highest that has any is listed.
type tier uint8

const (
	// faint holds only the commonest of the query's words. Zero is no match.
	faint tier = iota + 1
	fair
	// quoted has what the query has in quotes.
	quoted
)

func bestFirst(a, b hit) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return strings.Compare(a.path, b.path)
}

// ranking is a page of hits.
type ranking struct {
	hits    []hit
	total   int
	partial bool
}

// rank finds a page of the best hits. One far down is reached in rounds, each of which
// skips as many hits as it may hold.
func (e *evidence) rank(s *scorer, skip, limit int) (r ranking, err error) {
	most := min(skip, e.roundHits, e.population) + limit
	if err := e.tx.Job().Keep(int64(most) * hitBytes); err != nil {
		return r, err
	}
	for after := (hit{score: math.Inf(1)}); ; skip -= e.roundHits {
		best, highest, whole := top{most: most, after: after}, faint, false
		err := e.each(func(m *match) {
			h := s.hit(m)
			if h.tier > highest {
				best, highest, whole = top{most: most, after: after, hits: best.hits[:0]}, h.tier, false
			}
			if h.tier == highest {
				best.offer(h)
				whole = whole || h.whole
			}
		})
		if err != nil {
			return r, err
		}
		best.trim()
		if r.total, r.partial = best.offered, best.offered > 0 && !whole; skip <= e.roundHits || len(best.hits) < most {
			r.hits = best.hits[min(skip, len(best.hits)):]
			r.hits = r.hits[:min(limit, len(r.hits))]
			return r, nil
		}
		after = best.hits[e.roundHits-1]
	}
}

// hitBytes is the memory for each hit that a round keeps: a top holds twice as many, with their paths, and grows by copying.
const hitBytes = 2 * 2 * 256

// top keeps the best hits that come after a given one, without sorting them all.
type top struct {
	most  int
	after hit

	hits    []hit
	offered int
	floor   float64
}

func (t *top) offer(h hit) {
	if t.offered++; h.score < t.floor || bestFirst(h, t.after) <= 0 {
		return
	}
	if t.hits = append(t.hits, h); len(t.hits) > 2*t.most {
		t.trim()
		t.floor = t.hits[t.most-1].score
	}
}

func (t *top) trim() {
	slices.SortFunc(t.hits, bestFirst)
	t.hits = t.hits[:min(len(t.hits), t.most)]
}
