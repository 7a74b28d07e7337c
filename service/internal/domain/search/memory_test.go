package search

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/testkit/needtest"
)

func allocatedBy(fn func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func segmentsOf(ix *Indexes) map[*segment]bool {
	all := map[*segment]bool{}
	for _, x := range ix.byName {
		for _, s := range x.segments {
			all[s] = true
		}
	}
	return all
}

func repeated(n int, text func(i int) string) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("%03d/%d.md", i/100, i)] = text(i)
	}
	return files
}

// This is 20 MB of tables for each tenant and 64 MiB for all, at a tenth of the size.
func TestSixTenantsWithTablesKeepTheirIndexes(t *testing.T) {
	s, ix, p := newFixture(t), New(plenty/10), newProse()
	files := p.documents(30)
	for i := range uint64(5) {
		files[fmt.Sprintf("data/%d.csv", i)] = table(i, layout.MaxTextBytes/10)
	}
	tree, b, want := s.edit(gitstore.ID{}, files), budget.New(512<<20), naive(files, everything, p.words[9], 0, 10)
	searchAll := func() {
		var all sync.WaitGroup
		for i := range 12 {
			all.Go(func() {
				ctx, end := budget.Begin(t.Context())
				defer end()
				a := ask{job: b.NewShare().Job(ctx), tenant: fmt.Sprint(i / 2), corpus: corpus{tree: tree}}
				found, err := s.try(ix, a, p.words[9])
				assert.NoError(t, err)
				assert.Equal(t, want, found)
				found, err = s.try(ix, a, lastID(files["data/4.csv"]))
				assert.NoError(t, err)
				assert.Equal(t, "data/4.csv", pathsOf(found))
			})
		}
		all.Wait()
	}
	searchAll()
	built := segmentsOf(ix)
	searchAll()
	require.True(t, maps.Equal(built, segmentsOf(ix)), "something was built again")
	for _, x := range ix.byName {
		require.True(t, x.complete)
	}
}

func TestAFilterRulesOutMostTerms(t *testing.T) {
	f := filterOf(table(1, 200_000))
	var suspected int
	for _, word := range newProse().words[:2000] {
		if q, _ := parseQuery(word); q.filterKeys().suspect(f, true) {
			suspected++
		}
	}
	require.Less(t, suspected, 100)
}

func TestMemoryIsSharedFairly(t *testing.T) {
	s, ix, p, now := newFixture(t), New(400_000), newProse(), time.Now()
	ix.stepWork, ix.now = 10_000, func() time.Time { return now }
	small, large := s.edit(gitstore.ID{}, p.documents(8)), s.edit(gitstore.ID{}, p.documents(120))
	search := func(tenant, repository string, tree gitstore.ID) *index {
		s.must(ix, ask{tenant: tenant, repository: repository, corpus: corpus{tree: tree}}, p.words[0])
		return ix.indexOf(tenant, repository)
	}
	require.Greater(t, search("greedy", "0", large).held, ix.capacity*9/10, "a tenant alone has it all")
	modest := search("modest", "0", small)
	require.True(t, modest.complete)

	has := slices.Clone(modest.segments)
	for i := range 6 {
		now = now.Add(idleAfter / 2)
		search("greedy", fmt.Sprint(i%3), large)
	}
	require.True(t, slices.Equal(has, modest.segments), "one tenant took from another, which has less")

	everybody := func() {
		for _, name := range [][2]string{{"greedy", "0"}, {"greedy", "1"}, {"greedy", "2"}, {"rival", "0"}} {
			search(name[0], name[1], large)
		}
		search("modest", "0", small)
	}
	search("modest", "0", small)
	everybody()
	everybody()
	settled := segmentsOf(ix)
	everybody()
	require.True(t, maps.Equal(settled, segmentsOf(ix)), "memory goes back and forth")
	require.InDelta(t, ix.byTenant["greedy"], ix.byTenant["rival"], float64(ix.capacity/10))

	now = now.Add(2 * idleAfter)
	require.InDelta(t, ix.capacity/2, search("new", "0", large).held, float64(ix.capacity/10), "idle indexes give way")
	requireSoundCounts(t, ix)
}

func TestAcceptancesLeaveLittleBehind(t *testing.T) {
	s, ix, tree := newFixture(t), New(plenty), gitstore.ID{}
	for i := range 300 {
		tree = s.edit(tree, map[string]string{"a.md": fmt.Sprint("version ", i), fmt.Sprintf("new/%d.md", i): "text"})
		require.Equal(t, "a.md", pathsOf(s.find(ix, tree, everything, fmt.Sprintf(`"version %d"`, i))))
	}
	documents, _ := ix.indexOf("", "").size(tree)
	require.Less(t, documents, 2*301)
	require.LessOrEqual(t, len(segmentsOf(ix)), 32)
}

// Each shape is the worst for one part of a builder, and is as much as one step is given.
func TestWhatIsCountedIsNoLessThanTheHeap(t *testing.T) {
	needtest.Time(t)
	random, z := rand.New(rand.NewPCG(1, 1)), New(plenty).sizes
	text := func(words, letters int, first rune, alphabet int, space string) func(int) string {
		return func(int) string {
			var text strings.Builder
			for range words {
				for range letters {
					text.WriteRune(first + rune(random.IntN(alphabet)))
				}
				text.WriteString(space)
			}
			return text.String()
		}
	}
	for name, files := range map[string]map[string]string{
		"prose":           newProse().documents(850),
		"a table":         {"a.csv": table(1, layout.MaxTextBytes)},
		"small tables":    repeated(500, func(i int) string { return table(uint64(i), 4000) }),
		"all in a filter": {"a.txt": text(layout.MaxTextBytes/6, 5, 'a', 26, " ")(0)},
		"tiny files":      repeated(4000, func(int) string { return "x" }),
		"short terms":     repeated(5, text(z.fileTerms-10, 5, 'a', 26, " ")),
		"long terms":      repeated(4, text(z.fileTerms-10, maxTermBytes-1, 'a', 26, " ")),
		"pairs":           repeated(10, text(1000, 1, '一', 20_000, "")),
		"postings":        repeated(1400, text(676, 2, 'a', 26, " ")),
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			tree := s.edit(gitstore.ID{}, files)
			require.NoError(t, s.store.View(func(tx *gitstore.Tx) error {
				var batch []file
				list := queue{stepWork: 1 << 30, take: func(files []file) (int, error) { batch = files; return len(files), nil }}
				require.NoError(t, list.walk(tx, tree, "", everything))
				_, _, err := z.build(tx, batch) // so that the store's caches are not measured
				require.NoError(t, err)

				before, b := heap(), z.newBuilder()
				_, err = b.read(tx, batch)
				made := b.finish()
				building := heap() - before
				runtime.KeepAlive(b)
				// Growing a slice or the map holds its old copy too, for a moment.
				require.LessOrEqual(t, building*3/2+readBytesOf(batch), z.buildBytes(batch))
				require.Less(t, z.buildBytes(batch), int64(48<<20))

				const noise = 4 << 10
				with, counted := heap(), made.bytes
				runtime.KeepAlive(made)
				held := with - heap()
				require.LessOrEqual(t, held-noise, counted)
				require.Greater(t, held, counted/2)
				return err
			}))
		})
	}
}

func TestASearchUnderWayHoldsNothingOfADroppedIndex(t *testing.T) {
	s, ix := newFixture(t), New(plenty)
	files := repeated(3000, func(int) string { return "example user" })
	files["a.csv"] = table(1, 100_000)
	tree, x := s.edit(gitstore.ID{}, files), ix.indexOf("", "")
	s.find(ix, tree, everything, "example")
	documents, postings := weak.Make(&x.segments[0].documents[0]), weak.Make(&x.segments[0].entries[0])

	q, _ := parseQuery("example user") // the table has to be read
	require.NoError(t, s.store.View(func(tx *gitstore.Tx) error {
		e := &evidence{sizes: ix.sizes, corpus: corpus{tree: tree, covered: everything, visible: everything}, tx: tx, query: q, holders: []int{0, 0}}
		require.NoError(t, e.consult(x))
		ix.release(x, x.shrink())
		require.Zero(t, ix.total)
		runtime.GC()
		require.Nil(t, documents.Value())
		require.Nil(t, postings.Value())

		found, err := e.answer(0, 1)
		require.Equal(t, len(files), found.Total)
		with, counted := heap(), int64(e.kept)
		runtime.KeepAlive(e)
		require.LessOrEqual(t, with-heap(), counted)
		return err
	}))
}

func TestAFileTooLargeForTextIsNotRead(t *testing.T) {
	s := newFixture(t)
	tree := s.edit(gitstore.ID{}, map[string]string{"launch.mp4": strings.Repeat("canary ", layout.MaxTextBytes/6)})
	for _, memory := range []int64{0, plenty} {
		ix := New(memory)
		require.Less(t, allocatedBy(func() {
			require.Equal(t, "launch.mp4", pathsOf(s.find(ix, tree, everything, "launch")))
			require.Zero(t, s.find(ix, tree, everything, "canary").Total)
		}), int64(layout.MaxTextBytes/4))
	}
}

func TestAPageKeepsNothingOfItsFiles(t *testing.T) {
	const size = 100_000
	s, ix := newFixture(t), New(plenty)
	a := ask{limit: 100, corpus: corpus{tree: s.edit(gitstore.ID{}, repeated(100, func(int) string { return "# needle\n" + strings.Repeat("-", size) }))}}
	found := s.must(ix, a, "needle")
	require.Len(t, found.Results, 100)
	with := heap()
	runtime.KeepAlive(found)
	require.Less(t, with-heap(), int64(5*size))

	a.job = jobLeavingAfter(20)
	_, err := s.try(ix, a, "needle")
	require.ErrorIs(t, err, context.Canceled, "each passage is a step")
}

// Reading a file takes long enough to measure, so no query may make a hidden one be read.
func TestHiddenFilesAreNotRead(t *testing.T) {
	for _, memory := range []int64{0, plenty} {
		s, ix, secret := newFixture(t), New(memory), table(1, 20_000)
		tree := s.edit(gitstore.ID{}, map[string]string{"docs/a.md": "text", "private/a.csv": secret})
		require.Equal(t, 1, s.find(ix, tree, everything, lastID(secret)).Total)
		require.NoError(t, s.store.Update(func(tx *gitstore.Tx) error {
			id := plumbing.ComputeHash(plumbing.BlobObject, []byte(secret))
			return tx.Apply(gitstore.Write{Bucket: "object.index", Key: string(id[:])})
		}))
		require.Zero(t, s.find(ix, tree, pathset.Set{"docs/"}, lastID(secret)).Total)
	}
}

func TestClientsThatLeaveStillGetAnIndexBuilt(t *testing.T) {
	s, ix, tree := newFixture(t), New(plenty), gitstore.ID{}
	ix.stepWork = 1
	for _, word := range []string{"first", "second"} {
		tree = s.edit(tree, repeated(90, func(int) string { return word }))
		for tries := 1; ; tries++ {
			found, err := s.try(ix, ask{job: jobLeavingAfter(5 + closelyRead), corpus: corpus{tree: tree}, limit: 1}, word)
			if err == nil {
				require.Equal(t, 90, found.Total)
				require.Greater(t, tries, 5, "the work went on after its client had left")
				break
			}
			require.ErrorIs(t, err, context.Canceled)
			require.Less(t, tries, 30, "progress is lost")
		}
	}
}

func TestWaitingForABuild(t *testing.T) {
	s, ix := newFixture(t), New(plenty)
	before := s.edit(gitstore.ID{}, map[string]string{"a.md": "first"})
	after := s.edit(before, map[string]string{"a.md": "second"})
	s.find(ix, before, everything, "first")
	require.NoError(t, ix.indexOf("", "").awaitTurn(nil))

	require.Equal(t, 1, s.find(ix, before, everything, "first").Total, "a search that needs no update waits for none")
	left, leave := context.WithCancel(t.Context())
	leave()
	_, err := s.try(ix, ask{job: budget.New(budget.DefaultLimit).NewShare().Job(left), corpus: corpus{tree: after}}, "second")
	require.ErrorIs(t, err, context.Canceled)
}

func TestAnIndexOfAReplacedStoreIsBuiltAgain(t *testing.T) {
	ix := New(plenty)
	for _, word := range []string{"first", "second"} {
		s := newFixture(t)
		require.Equal(t, 1, s.find(ix, s.edit(gitstore.ID{}, map[string]string{"a.md": word}), everything, word).Total)
	}
}
