package search

import (
	"math"
	"math/bits"

	"anteroom/service/api"
)

const (
	// BM25's constants: how soon repeating a word stops helping, and how much a long file is held back.
	saturation, lengthPenalty = 1.6, 0.75
	// lightRarity stands for the rarity of "how" and "the", which are rare in some collections.
	lightRarity = 0.1
	// partShare is what "script" counts for in a search for JavaScript.
	partShare = 0.3
	// fairShare is how much of a query, by rarity, a file has to hold to be listed beside one that does.
	fairShare = 0.25
	// coverage is the share of a score that depends on how much of the query a file holds.
	coverage = 0.2
	// What the first hits gain at most, as a share of their score: for the query's words in
	// one line, side by side, as the file's whole name, and with identifiers in the style typed.
	lineBonus, togetherBonus, nameBonus, spellingBonus = 0.2, 0.2, 0.3, 0.3
)

// placeWorth is what a term gains by its place, in tenths of what any number of repeats can give.
var placeWorth = [1 << placeBits]uint32{inFolder: 4, inHeading: 2, inDescription: 6, inTitle: 6, inName: 8}

// A skill is the way in to its other files, and prose explains what code only mentions.
var genreFactor = [...]float64{skillFile: 1.2, proseFile: 1, otherFile: 0.9}

// closelyRead is how many of the best hits are ranked again by how their words stand.
const closelyRead = 10

// scorer scores by BM25 on a file's text, and adds to that for the places of its terms.
// Its statistics are those of the visible files alone.
type scorer struct {
	*query
	rarity []float64
	// shares has, for each word, its share of the rarity of the words that matter and that some file holds.
	shares     []float64
	meanLength float64
}

func (e *evidence) scorer() *scorer {
	return newScorer(e.query, e.population, e.length, e.holders)
}

func newScorer(q *query, population, length int, holders []int) *scorer {
	s := &scorer{query: q, meanLength: float64(max(length, 1)) / float64(max(population, 1))}
	present := q.light
	for bit, t := range q.terms {
		n := float64(holders[bit]) / once
		rarity := math.Log1p((float64(population) - n + 0.5) / (n + 0.5))
		if n > 0 {
			present |= 1 << bit
		}
		if t.isPart {
			rarity *= partShare
		}
		s.rarity = append(s.rarity, rarity)
	}
	// However common the words that matter are, a light one counts for less.
	least := 1.0
	for set := q.needed; set != 0; set &= set - 1 {
		least = min(least, s.rarity[bits.TrailingZeros64(set)])
	}
	for set := q.light; set != 0; set &= set - 1 {
		s.rarity[bits.TrailingZeros64(set)] = lightRarity * least
	}
	var total float64
	s.shares = make([]float64, len(q.words))
	for i, w := range q.words {
		if w.isIn(present) {
			s.shares[i] = s.sum(w.terms & q.needed)
			total += s.shares[i]
		}
	}
	for i := range s.shares {
		s.shares[i] /= max(total, math.SmallestNonzeroFloat64)
	}
	return s
}

// sum is the rarity of a set of terms.
func (s *scorer) sum(terms uint64) (rarity float64) {
	for ; terms != 0; terms &= terms - 1 {
		rarity += s.rarity[bits.TrailingZeros64(terms)]
	}
	return rarity
}

func (s *scorer) hit(m *match) hit {
	var (
		h       = hit{file: m.file, whole: true}
		counted uint64
		share   float64
	)
	for i := range s.words {
		if w := &s.words[i]; w.isIn(m.terms) {
			counted, share = counted|w.all, share+s.shares[i]
		} else if w.terms&s.needed != 0 && (w.between == 0 || w.between&^(m.terms|s.light) != 0) {
			h.whole = false
		}
	}
	switch {
	case counted&s.needed == 0:
		return h
	case s.quotes.length > 0 && m.quotes && s.mayQuote(m.terms):
		h.tier = quoted
	case share >= fairShare:
		h.tier = fair
	default:
		h.tier = faint
	}
	h.whole = h.whole && (s.quotes.length == 0 || h.tier == quoted)

	damping := same * wordCount * saturation * (1 - lengthPenalty + lengthPenalty*float64(m.length)/s.meanLength)
	terms, least := m.terms, uint32(math.MaxUint32)
	for _, w := range m.weights {
		if bit := bits.TrailingZeros64(terms); counted&(1<<bit) != 0 {
			count := float64(w.count())
			h.score += s.rarity[bit] * (count/(count+damping) + w.worth())
			if w.count() <= least && s.light&(1<<bit) == 0 {
				least, h.scarcest = w.count(), 1<<bit
			}
		}
		terms &= terms - 1
	}
	h.score = rounded(h.score * (1 - coverage + coverage*share) * genreFactor[m.genre])
	return h
}

func rounded(score float64) float64 { return math.Round(score*1e6) / 1e6 }

// result reads a hit, which is at a position among all. Only the first can gain by that, and
// none loses, so the order of the rest holds whichever page is asked for.
func (s *scorer) result(h hit, text []byte, position int) api.SearchResult {
	result := api.SearchResult{Path: h.path, Score: h.score}
	found := s.passage(&result, text, h.scarcest)
	if position < closelyRead {
		bonus := lineBonus*min(1, found.inOneLine/s.sum(s.needed)) + nameBonus*s.shareOfName(h.path)
		if s.followers != 0 {
			bonus += togetherBonus * min(1, s.sum(found.together)/s.sum(s.followers))
		}
		if s.spelled != 0 && found.spelled == s.spelled {
			bonus += spellingBonus
		}
		result.Score = rounded(h.score * (1 + bonus))
	}
	return result
}

// shareOfName is how much of a file's name is in the query, squared: half a name says little.
func (s *scorer) shareOfName(path string) float64 {
	var words, asked float64
	from, to := nameIn(path)
	for _, t := range tokensOf(path[from:to]) {
		if t.kind == plain {
			var best uint32
			s.forms([]byte(t.text), func(_ int, likeness uint32) { best = max(best, likeness) })
			words, asked = words+1, asked+float64(best)/same
		}
	}
	return math.Pow(asked/max(words, 1), 2)
}
