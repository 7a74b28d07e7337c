package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"anteroom/service/internal/auth/pathset"
)

// BM25's usual constants: how soon repeating a word stops helping, and how much
// a long document is held back.
const saturation, lengthPenalty = 1.2, 0.75

type hit struct {
	*document
	score float64
}

// ranking is a page of hits, which are copies.
type ranking struct {
	hits    []hit
	total   int
	partial bool
	// rarity is the weight of each of the query's terms.
	rarity []float64
}

// rank scores with BM25. Every statistic is taken over the visible documents
// alone, so that no score says anything about the others.
func (x *index) rank(q query, visible pathset.Set, skip, limit int) ranking {
	type tally struct {
		score, weight float64
		terms         uint64
		visible       bool
	}
	tallies := make([]tally, len(x.documents))
	var population, length float64
	for i := range x.documents {
		if d := &x.documents[i]; d.path != "" && visible.Contains(d.path) {
			tallies[i].visible = true
			population, length = population+1, length+float64(d.length)
		}
	}

	var (
		r       ranking
		holders []int
	)
	for bit, t := range q.terms {
		holders = holders[:0]
		for _, id := range x.byInitials[initials(t.text)] {
			likeness := t.likeness(x.terms[id].text)
			if likeness == 0 {
				continue
			}
			x.terms[id].each(func(number int, weight float64) {
				if tally := &tallies[number]; tally.visible {
					if tally.weight == 0 {
						holders = append(holders, number)
					}
					tally.weight += weight * likeness
				}
			})
		}
		rarity := math.Log1p((population - float64(len(holders)) + 0.5) / (float64(len(holders)) + 0.5))
		r.rarity = append(r.rarity, rarity)
		for _, number := range holders {
			tally, size := &tallies[number], float64(x.documents[number].length)*population/length
			tally.score += rarity * tally.weight * (saturation + 1) / (tally.weight + saturation*(1-lengthPenalty+lengthPenalty*size))
			tally.terms, tally.weight = tally.terms|1<<bit, 0
		}
	}

	best := top{most: skip + limit}
	for _, needed := range []int{len(q.words), 1} {
		for i := range tallies {
			if tallies[i].terms != 0 && q.held(tallies[i].terms) >= needed {
				best.offer(hit{&x.documents[i], math.Round(tallies[i].score*1e6) / 1e6})
				r.total++
			}
		}
		if r.total > 0 {
			r.partial = needed < len(q.words)
			break
		}
	}
	best.trim()
	for _, h := range best.hits[min(skip, len(best.hits)):] {
		r.hits = append(r.hits, hit{new(*h.document), h.score})
	}
	return r
}

// top keeps the best hits without sorting them all.
type top struct {
	hits  []hit
	most  int
	floor float64
}

func (t *top) offer(h hit) {
	if h.score < t.floor {
		return
	}
	if t.hits = append(t.hits, h); len(t.hits) > 2*t.most {
		t.trim()
		t.floor = t.hits[t.most-1].score
	}
}

func (t *top) trim() {
	slices.SortFunc(t.hits, func(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.path, b.path)) })
	t.hits = t.hits[:min(len(t.hits), t.most)]
}
