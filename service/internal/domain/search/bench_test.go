package search

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"anteroom/service/internal/git/gitstore"
)

// prose draws from 50,000 invented words, as often as a language uses its own.
type prose struct {
	words []string
	rank  *rand.Zipf
}

func newProse() *prose {
	random := rand.New(rand.NewPCG(1, 2))
	p := &prose{rank: rand.NewZipf(random, 1.07, 2.7, 49_999)}
	for range 50_000 {
		var word []byte
		for range 2 + random.IntN(3) {
			word = append(word, "bcdfghklmnprstvw"[random.IntN(16)], "aeiou"[random.IntN(5)])
		}
		p.words = append(p.words, string(word))
	}
	return p
}

func (p *prose) phrase(n int) string {
	words := make([]string, n)
	for i := range words {
		words[i] = p.words[p.rank.Uint64()]
	}
	return strings.Join(words, " ")
}

func (p *prose) documents(n int) map[string]string {
	files := map[string]string{}
	for i := range n {
		var text strings.Builder
		for text.Len() < 4000 {
			fmt.Fprintf(&text, "## %s\n\n%s.\n%s.\n%s.\n\n", p.phrase(3), p.phrase(12), p.phrase(12), p.phrase(12))
		}
		files[fmt.Sprintf("docs/%02d/%d.md", i%20, i)] = text.String()
	}
	return files
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// BenchmarkSearch asks for one to four words among 10,000 documents of 4 KB, and
// gets ten results with their snippets.
func BenchmarkSearch(b *testing.B) {
	s, ix, p := newFixture(b), New(), newProse()
	tree := s.edit(gitstore.ID{}, p.documents(10_000))
	before, start := heap(), time.Now()
	s.find(ix, tree, everything, p.phrase(1))
	built, held := time.Since(start), heap()-before

	run := func(b *testing.B, prepare func()) {
		var times []time.Duration
		for b.Loop() {
			prepare()
			text, start := p.phrase(1+len(times)%4), time.Now()
			s.find(ix, tree, everything, text)
			times = append(times, time.Since(start))
		}
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
		b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
	}
	b.Run("unchanged", func(b *testing.B) {
		run(b, func() {})
		b.ReportMetric(built.Seconds()*1000, "first-ms")
		b.ReportMetric(held, "heap-MiB")
		b.ReportMetric(float64(ix.cache.Weight())/(1<<20), "counted-MiB")
	})
	b.Run("after-an-acceptance", func(b *testing.B) {
		run(b, func() { tree = s.edit(tree, p.documents(3)) })
	})
}
