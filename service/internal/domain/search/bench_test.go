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

// table is a CSV file of at most size bytes, in which nearly every term is new.
func table(seed uint64, size int) string {
	random, text := rand.New(rand.NewPCG(seed, 3)), []byte("id,amount,hash,email\n")
	for len(text) < size-100 {
		text = fmt.Appendf(text, "ord%d,%d.%02d,%016x,user%d@example.test\n",
			random.Uint64N(1e10), random.IntN(1e6), random.IntN(100), random.Uint64(), random.IntN(1e8))
	}
	return string(text)
}

// lastID is the first field of a table's last row.
func lastID(table string) string {
	id, _, _ := strings.Cut(table[strings.LastIndex(table[:len(table)-1], "\n")+1:], ",")
	return id
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// BenchmarkSearch asks for one to four words, or a dozen, among 10,000 documents of 4 KB, and
// gets ten results with their snippets.
func BenchmarkSearch(b *testing.B) {
	s, ix, p := newFixture(b), New(plenty), newProse()
	tree := s.edit(gitstore.ID{}, p.documents(10_000))
	before, start := heap(), time.Now()
	s.find(ix, tree, everything, p.phrase(1))
	built, held := time.Since(start), float64(heap()-before)/(1<<20)

	run := func(b *testing.B, fewest int, prepare func()) {
		var times []time.Duration
		for b.Loop() {
			prepare()
			text, start := p.phrase(fewest+len(times)%4), time.Now()
			s.find(ix, tree, everything, text)
			times = append(times, time.Since(start))
		}
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
		b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
	}
	b.Run("unchanged", func(b *testing.B) {
		run(b, 1, func() {})
		b.ReportMetric(built.Seconds()*1000, "first-ms")
		b.ReportMetric(held, "heap-MiB")
		b.ReportMetric(float64(ix.total)/(1<<20), "counted-MiB")
	})
	b.Run("long-questions", func(b *testing.B) { run(b, 10, func() {}) })
	b.Run("after-an-acceptance", func(b *testing.B) {
		run(b, 1, func() { tree = s.edit(tree, p.documents(3)) })
	})
}

// BenchmarkTables searches 20 MB of CSV beside 200 documents.
func BenchmarkTables(b *testing.B) {
	s, p := newFixture(b), newProse()
	files := p.documents(200)
	for i := range uint64(5) {
		files[fmt.Sprintf("data/%d.csv", i)] = table(i, 4_000_000)
	}
	tree, ix := s.edit(gitstore.ID{}, files), New(plenty)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			ix = New(plenty)
			s.find(ix, tree, everything, p.words[100])
		}
		b.ReportMetric(float64(ix.total)/(1<<20), "counted-MiB")
	})
	for _, c := range []struct {
		name, text string
		ix         *Indexes
	}{
		{"a-word", p.words[100], ix},
		{"the-last-id", lastID(files["data/4.csv"]), ix},
		{"in-every-row", "example", ix},
		{"beginning-ids", "user", ix},
		{"with-no-memory", p.words[100], New(0)},
	} {
		s.find(c.ix, tree, everything, c.text)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				s.find(c.ix, tree, everything, c.text)
			}
		})
	}
}
