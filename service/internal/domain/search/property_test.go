package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/testkit/needtest"
)

// naive answers from the visible files' text alone.
func naive(files map[string]string, visible pathset.Set, text string, skip, limit int) api.SearchResults {
	q, _ := parseQuery(text)
	var (
		matches []match
		holders = make([]int, len(q.terms))
		length  int
	)
	for path, content := range files {
		if content == "" || !visible.Contains(path) {
			continue
		}
		weights, words := make([]weight, len(q.terms)), " "
		n := eachTerm(path, []byte(content), func(other []byte, k kind, w weight) bool {
			for _, p := range q.patterns {
				for bit := range weights {
					if p.terms&(1<<bit) != 0 && strings.HasPrefix(string(other), p.start) {
						weights[bit].add(w.times(p.likeness(other, q.stems)))
					}
				}
			}
			if k == plain && q.quotes.length > 0 {
				words += string(other) + " "
			}
			return true
		})
		for bit, w := range weights {
			holders[bit] += int(min(w.count(), once))
		}
		length += int(n)
		matches = append(matches, matchOf(file{path: path}, summary{n, genreOf(path), strings.Contains(words, quoteIn(text))}, weights, nil))
	}
	s, hits, highest := newScorer(q, len(matches), length, holders), []hit{}, faint
	for _, m := range matches {
		hits = append(hits, s.hit(&m))
		highest = max(highest, s.hit(&m).tier)
	}
	hits = slices.DeleteFunc(hits, func(h hit) bool { return h.tier < highest })
	slices.SortFunc(hits, bestFirst)
	results, n := []api.SearchResult{}, len(hits)
	for i, h := range hits {
		results = append(results, s.result(h, []byte(files[h.path]), i))
	}
	slices.SortStableFunc(results, func(a, b api.SearchResult) int { return cmp.Compare(b.Score, a.Score) })
	return api.SearchResults{
		Results: results[min(skip, n):min(skip+limit, n)], Total: n,
		Partial: n > 0 && !slices.ContainsFunc(hits, func(h hit) bool { return h.whole }),
	}
}

// quoteIn is the words of a query's one quote, with a space on each side of each.
func quoteIn(text string) string {
	words := " "
	for _, t := range tokensOf(strings.Split(text+`"`, `"`)[1]) {
		if t.kind == plain {
			words += t.text + " "
		}
	}
	return words
}

// leaving is a client that leaves after a number of looks at it.
type leaving struct {
	context.Context
	looks int
}

func (l *leaving) Err() error {
	if l.looks--; l.looks < 0 {
		return context.Canceled
	}
	return nil
}

func jobLeavingAfter(looks int) *budget.Job {
	return budget.New(512 << 20).NewShare().Job(&leaving{context.Background(), looks})
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func someWords(random *rand.Rand, n int) string {
	words := make([]string, n)
	for i := range words {
		words[i] = pick(random, "key", "keys", "keyboard", "Clé", "東京", "京都", "\n# key\n", "x", "ёлка", "ёлками", "deploy",
			"deployment", "deployments", "deploying", "a1b2c", "a1b2cd", "policy", "policies", "the", "how", "use", "using", "board", "key-board",
			"deployKey", "deploy_key", "key2", "v1.2.3", "1.2", "C#", "C++", "の", "キーボード", "a1b2c3d", "a1b2c3d4e5",
			fmt.Sprint("id", random.IntN(30)), fmt.Sprint(random.IntN(300)))
	}
	return strings.Join(words, " ")
}

// someIndexes have no memory, little or plenty, and cut their work into small or usual pieces.
func someIndexes(random *rand.Rand) *Indexes {
	ix := New(pick[int64](random, 0, 2000, 6000, 12_000, 30_000, plenty))
	ix.sizes = sizes{
		stepWork: pick(random, 1, 3000, 8000, 40_000, ix.stepWork), segmentTerms: pick(random, 20, ix.segmentTerms), fileTerms: pick(random, 0, 9, ix.fileTerms),
		fewNumbers: pick(random, 0, ix.fewNumbers), matchMemory: pick(random, 0, 14_000, ix.matchMemory), roundHits: pick(random, 1, 3, ix.roundHits),
	}
	return ix
}

// exercise changes a repository and searches it, with clients that may leave.
func (s fixture) exercise(ix *Indexes, random *rand.Rand, a ask) bool {
	files := map[string]string{}
	for round := range 25 {
		change := map[string]string{}
		for range pick(random, 0, 1, 1, 1, 3, 20) {
			path := fmt.Sprintf("%s%d.md", pick(random, "", "docs/", "docs/key/", "docs-private/", "other/"), random.IntN(9))
			change[path] = someWords(random, pick(random, 0, 1, 4, 12))
		}
		a.tree = s.edit(a.tree, change)
		maps.Copy(files, change)
		if round%12 == 0 {
			// A layout changes only with the tree.
			files["layout"] = fmt.Sprint(round)
			a.tree, a.covered = s.edit(a.tree, map[string]string{"layout": files["layout"]}), pick(random, everything, pathset.Set{"docs/", "docs-private/"})
		}
		a.visible, a.skip, a.limit = pick(random, a.covered, pathset.Set{"docs/"}), pick(random, 0, 0, 2, 7), pick(random, 2, 100)
		a.job = pick(random, nil, nil, jobLeavingAfter(random.IntN(8)))
		text := someWords(random, 1+random.IntN(3))
		if random.IntN(4) == 0 {
			text += ` "` + someWords(random, 1+random.IntN(2)) + `"`
		}
		got, err := s.try(ix, a, text)
		if a.job != nil && errors.Is(err, context.Canceled) {
			continue
		}
		if !assert.NoError(s, err) || !assert.Equal(s, naive(files, a.visible, text, a.skip, a.limit), got, "%q in round %d", text, round) {
			return false
		}
	}
	return true
}

func requireSoundCounts(t *testing.T, ix *Indexes) {
	var total int64
	for _, x := range ix.byName {
		var held int64
		for _, s := range x.segments {
			held += s.bytes
		}
		require.Equal(t, held, x.held)
		total += held
	}
	require.Equal(t, total, ix.total)
	require.LessOrEqual(t, total, ix.capacity)
}

// Whatever came before, whatever memory there is, and whatever lies outside the
// caller's scope, the answer is that of reading the visible files: scores included.
func TestTheAnswerIsThatOfANaiveScan(t *testing.T) {
	needtest.Time(t)
	s := newFixture(t)
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		ix := someIndexes(random)
		for _, tenant := range []string{"a", "b"} {
			require.True(t, s.exercise(ix, random, ask{tenant: tenant}), "seed %d", seed)
		}
		requireSoundCounts(t, ix)
	}
}

func TestAnswersHoldWhileTenantsTakeEachOthersMemory(t *testing.T) {
	s := newFixture(t)
	for seed := range uint64(8) {
		ix := someIndexes(rand.New(rand.NewPCG(seed, 0)))
		var all sync.WaitGroup
		for i := range uint64(6) {
			all.Go(func() {
				s.exercise(ix, rand.New(rand.NewPCG(seed, i)), ask{tenant: fmt.Sprint(i % 3), repository: fmt.Sprint(i)})
			})
		}
		all.Wait()
		requireSoundCounts(t, ix)
	}
}
