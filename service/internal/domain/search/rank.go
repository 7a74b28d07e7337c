package search

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// BM25's usual constants: how soon repeating a word stops helping, and how much
// a long document is held back.
const saturation, lengthPenalty = 1.2, 0.75

type hit struct {
	file
	score float64
	// scarcest is the term that the file has least of, as a set.
	scarcest uint64
}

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
	// rarity is the weight of each of the query's terms.
	rarity []float64
}

// rank scores with BM25. A page far down is reached in rounds, each of which skips
// as many hits as it may hold.
func (e *evidence) rank(skip, limit int) (r ranking, err error) {
	for _, holders := range e.holders {
		r.rarity = append(r.rarity, math.Log1p((float64(e.population-holders)+0.5)/(float64(holders)+0.5)))
	}
	most := min(skip, e.roundHits, e.population) + limit
	if err := e.tx.Job().Keep(int64(most) * hitBytes); err != nil {
		return r, err
	}
	for after := (hit{score: math.Inf(1)}); ; skip -= e.roundHits {
		// all has the files that hold every word, and some those that hold fewer.
		all, some := top{most: most, after: after}, top{most: most, after: after}
		err := e.each(func(m *match) {
			if held := e.query.held(m.terms); held == len(e.query.words) {
				all.offer(e.hit(m, r.rarity))
			} else if held > 0 && all.offered == 0 {
				some.offer(e.hit(m, r.rarity))
			}
		})
		if err != nil {
			return r, err
		}
		if r.partial = all.offered == 0 && some.offered > 0; r.partial {
			all = some
		}
		all.trim()
		if r.total = all.offered; skip <= e.roundHits || len(all.hits) < most {
			r.hits = all.hits[min(skip, len(all.hits)):]
			r.hits = r.hits[:min(limit, len(r.hits))]
			return r, nil
		}
		after = all.hits[e.roundHits-1]
	}
}

func (e *evidence) hit(m *match, rarity []float64) hit {
	h, least := hit{file: m.file}, slices.Min(m.weights)
	size, terms := float64(m.length)*float64(e.population)/float64(e.length), m.terms
	for _, tenths := range m.weights {
		weight := float64(tenths) / same
		h.score += rarity[bits.TrailingZeros64(terms)] * weight * (saturation + 1) / (weight + saturation*(1-lengthPenalty+lengthPenalty*size))
		if tenths == least {
			h.scarcest = terms & -terms
		}
		terms &= terms - 1
	}
	h.score = math.Round(h.score*1e6) / 1e6
	return h
}

// hitBytes is the memory for each hit that a round keeps: two tops hold twice as many, with their paths.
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
