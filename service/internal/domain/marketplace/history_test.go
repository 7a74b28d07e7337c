package marketplace_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"anteroom/dataroot"
	"anteroom/projection"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/marketplace"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestEachChangeOfTheProjectAddsACommitAndNoOtherDoes(t *testing.T) {
	t.Parallel()
	s := newSite(t, "docs/")
	s.accept(st.Files{"docs/a.md": "1"}, st.Files{"other/a.md": "1"})
	first := s.clone()
	restore := s.Backup()
	later := []st.Files{
		{"other/a.md": "2"}, {"docs/a.md": "2", "other/a.md": "3"}, {layout.RulesFile: "projects: {other: {install: {other/a.md: b.md}}}"},
		{"docs/a.md": st.Deleted, "docs/a.md/b.md": "3"}, {"other/a.md": "4"},
	}
	s.accept(later...)
	c := s.clone()
	var times []time.Time
	for _, commit := range c.commits {
		times = append(times, commit.Committer.When.UTC())
	}
	require.Equal(t, []time.Time{minute(6), minute(4), minute(1)}, times)
	require.Equal(t, st.Files{"docs/a.md/b.md": "3"}, c.accepted())
	require.True(t, c.follows(first))
	c.fsck(t)

	s.Restart()
	require.Zero(t, s.compact())
	require.Equal(t, c.head(), s.clone().head())
	restore()
	require.Equal(t, first.head(), s.clone().head())
	for _, files := range later {
		s.accept(files)
		s.clone()
	}
	require.Equal(t, c.head(), s.clone().head())
}

func TestWhatIsWithdrawnLeavesTheHistory(t *testing.T) {
	t.Parallel()
	const narrow, wide = "projects: {docs: {paths: [docs/]}}", "projects: {docs: {paths: [docs/, more/]}}"
	reload := func(s site, paths ...string) { require.NoError(s.t, s.Registry.Apply(s.tenants(paths...))) }
	for name, c := range map[string]struct {
		do   func(s site, bad string)
		anew bool
		gone string
	}{
		"a recall of an earlier version": {func(s site, bad string) { s.recall("docs/x/SKILL.md", bad) }, true, "earlier"},
		"a recall of its folder":         {func(s site, bad string) { s.recall("docs", bad) }, true, "earlier"},
		"a recall of the newest version": {func(s site, _ string) { s.recall("docs/x", "") }, true, "newest"},
		"narrower rules":                 {func(s site, _ string) { s.accept(st.Files{layout.RulesFile: narrow}) }, true, "extra"},
		"narrower rules for a while":     {func(s site, _ string) { s.accept(st.Files{layout.RulesFile: narrow}, st.Files{layout.RulesFile: wide}) }, true, "earlier"},
		"a reload":                       {func(s site, _ string) { reload(s, "docs/") }, true, "extra"},
		"a restart":                      {func(s site, _ string) { s.Config.Tenants = s.tenants("docs/"); s.Restart() }, true, "extra"},
		"a fetch between two restarts": {func(s site, _ string) {
			for _, paths := range [][]string{{"docs/"}, {"docs/", "more/"}} {
				s.Config.Tenants = s.tenants(paths...)
				s.Restart()
				require.Equal(s.t, len(paths) == 2, s.clone().mentions("extra"))
			}
		}, true, "earlier"},
		"a project made again": {func(s site, _ string) { reload(s); reload(s, "docs/", "more/") }, true, "earlier"},

		"a deletion":                  {func(s site, _ string) { s.accept(st.Files{"more/a.md": st.Deleted}) }, false, "theirs"},
		"a recall in another project": {func(s site, _ string) { s.recall("other", "") }, false, "theirs"},
		"a wider scope":               {func(s site, _ string) { s.accept(st.Files{"new/a.md": "new"}); reload(s, "docs/", "more/", "new/") }, false, "unreviewed"},
		"rules that were not valid":   {func(s site, _ string) { s.accept(st.Files{layout.RulesFile: "?"}, st.Files{layout.RulesFile: wide}) }, false, "theirs"},
		"a recalled version accepted again": {func(s site, _ string) {
			s.recall("docs/x/SKILL.md", s.accept(st.Files{"docs/x/SKILL.md": "unfetched"}))
			s.accept(st.Files{"docs/x/SKILL.md": "mended"}, st.Files{"docs/x/SKILL.md": "unfetched"})
		}, false, "unfetched"},
		"a recall of what was not fetched": {func(s site, _ string) {
			s.recall("docs/x", s.accept(st.Files{"docs/x/SKILL.md": "unfetched"}))
			s.accept(st.Files{"docs/x/SKILL.md": "mended"})
		}, false, "unfetched"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "docs/", "more/")
			bad := s.accept(st.Files{"docs/x/SKILL.md": "earlier", "more/a.md": "extra", "other/a.md": "theirs"})
			s.clone()
			s.accept(st.Files{"docs/x/SKILL.md": "newest"}, st.Files{"new/a.md": "unreviewed"})
			before := s.clone()
			c.do(s, bad)
			after := s.clone()
			require.Equal(t, c.anew, !after.follows(before))
			require.False(t, after.mentions(c.gone))
			require.Equal(t, c.anew, s.compact() > 0)
			s.accept(st.Files{"docs/next.md": "next"})
			require.True(t, s.clone().follows(after))
		})
	}
}

func TestAFetchUnderWayEndsWithARecall(t *testing.T) {
	t.Parallel()
	s := newSite(t, "docs/")
	s.accept(st.Files{"docs/a.md": "a", "other/b.md": "b"})
	d := st.Must(marketplace.Open(t.Context(), s.Agent(st.Reader), "docs"))(t)
	view := func() error { return d.View(func(*gitstore.Tx) error { return nil }) }
	s.recall("other/b.md", "")
	require.NoError(t, view())
	s.recall("docs/a.md", "")
	require.Equal(t, projection.Interrupted, projection.CodeOf(view()))
	require.Contains(t, s.clone().trees[0][marketplace.LeftOutFile], `"docs/a.md": this version was recalled`)
}

func TestProposalsAndHeldPushesAddNothing(t *testing.T) {
	t.Parallel()
	forge := gittest.NewServer(t)
	forge.Commit(gittest.Main, "Start", st.Files{"docs/a.md": "first"})
	s := site{domaintest.New(t, st.Options{Remote: forge}), t}
	first := s.clone()
	require.Equal(t, st.Files{"docs/a.md": "first"}, first.accepted())
	s.Publish(s.As(st.Contributor), "docs", st.Files{"docs/b.md": "proposed"})
	forge.Commit(gittest.Main, "Outside", st.Files{"docs/a.md": "held"})
	require.NoError(t, delivery.Refresh(t.Context(), s.As(st.Admin)))
	require.Equal(t, first.head(), s.clone().head())
}

func TestARewriteTakesWhatItDroppedOutOfTheStore(t *testing.T) {
	t.Parallel()
	s := newSite(t, "docs/")
	start, objects := gitstore.Stored(s.accept(st.Files{"docs/a.md": "first"})), s.objects()
	first := s.clone()
	s.accept(st.Files{"docs/a.md": "dropped"})
	s.clone()
	r := s.Registry.Find(st.Tenant, st.Repository)
	require.NoError(t, r.Store.Update(func(tx *gitstore.Tx) error {
		require.Len(t, st.Must(r.Advance(tx, start))(t), 1)
		return tx.SetRef(gittest.Main, start)
	}))
	s.compact()
	require.Equal(t, objects, s.objects())
	require.Equal(t, first.head(), s.clone().head())
}

// disk counts writes, and refuses them while it is full.
type disk struct {
	gitstore.DB
	full   atomic.Bool
	writes atomic.Int64
}

func (d *disk) Update(fn func(*bbolt.Tx) error) error {
	if d.writes.Add(1); d.full.Load() {
		return dataroot.ErrFull
	}
	return d.DB.Update(fn)
}

func (s site) watchDisk() *disk {
	r := s.Registry.Find(st.Tenant, st.Repository)
	d := &disk{DB: r.Files}
	r.Store = gitstore.New(d).For(r.Store.Job())
	return d
}

func TestAHistoryGoesOnWhileTheDiskIsFull(t *testing.T) {
	t.Parallel()
	s := newSite(t, "docs/")
	disk := s.watchDisk()
	var c derivedCopy
	for i := range 3 {
		disk.full.Store(false)
		s.accept(st.Files{"docs/x/SKILL.md": strconv.Itoa(i)})
		disk.full.Store(true)
		c = s.clone()
		require.Len(t, c.commits, i+1)
	}
	disk.full.Store(false)
	s.clone()
	s.Restart()
	s.compact()
	require.Equal(t, c.head(), s.clone().head())

	s.recall("docs/x", "")
	s.watchDisk().full.Store(true)
	require.Len(t, s.clone().commits, 1)
}

func TestWorkFollowsTheChange(t *testing.T) {
	t.Parallel()
	s := newSite(t, "docs/")
	files := st.Files{}
	for i := range 200 {
		files[fmt.Sprintf("docs/%d/%d/a.md", i/10, i)] = "same"
	}
	s.accept(files)
	open := func() *marketplace.Derived {
		d, err := marketplace.Open(t.Context(), s.Agent(st.Reader), "docs")
		assert.NoError(t, err)
		return d
	}
	before := s.objects()
	open()
	require.Equal(t, 8, s.objects()-before, "a commit, two manifests and the five folders above them")

	s.accept(st.Files{"docs/7/70/a.md": "changed"})
	before, disk := s.objects(), s.watchDisk()
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { assert.Equal(t, 2, open().Length) })
	}
	all.Wait()
	require.Equal(t, 2, s.objects()-before, "a commit and its top folder")
	require.EqualValues(t, 1, disk.writes.Load())
}

func TestAHistoryIsBounded(t *testing.T) {
	t.Parallel()
	s := newSite(t, "docs/")
	first := s.clone()
	var changes []st.Files
	for i := range marketplace.MaxCatchUp + 5 {
		changes = append(changes, st.Files{"docs/a.md": strconv.Itoa(i)})
	}
	s.accept(changes...)
	c := s.clone()
	require.True(t, c.follows(first))
	require.Len(t, c.commits, 1+marketplace.MaxCatchUp)
	require.Equal(t, changes[len(changes)-1], c.accepted())

	require.NoError(t, marketplace.SetLength(s.Registry.Find(st.Tenant, st.Repository).Store, "docs", marketplace.MaxCommits-1))
	s.accept(changes[:3]...)
	require.Len(t, s.clone().commits, 2)
}

// Two services get the same changes to the project. One makes a plan for each. The other
// also has another project's changes, and is asked less often.
func TestAHistoryDependsOnItsProjectAlone(t *testing.T) {
	t.Parallel()
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("4d", 32) + "\nsize 12345\n"
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 16))
		change := func(top string) st.Files {
			names := []string{"a.md", "A.md", "x/SKILL.md", "x/run", "y/x/SKILL.md", "y/x/.gitattributes", "y/b.md"}
			contents := []string{"1", "2", "3", "100755|2", "100664|1", pointer, "120000|a.md", st.Deleted}
			return st.Files{top + names[random.IntN(len(names))]: contents[random.IntN(len(contents))]}
		}
		quiet, busy := newSite(t, "docs/"), newSite(t, "docs/")
		last := quiet.clone()
		busy.clone()
		for range 40 {
			if random.IntN(4) == 0 {
				quiet.accept(st.Files{})
				busy.accept(change("other/"))
				continue
			}
			files := change("docs/")
			quiet.accept(files)
			busy.accept(files)
			marketplace.ForgetPlaces(quiet.As(st.Admin), "docs")
			now := quiet.clone()
			require.True(t, now.follows(last), seed)
			require.Equal(t, now.head() == last.head(), assert.ObjectsAreEqual(now.trees[0], last.trees[0]), seed)
			if last = now; random.IntN(6) == 0 {
				busy.clone()
			}
		}
		require.Equal(t, last.head(), busy.clone().head(), seed)
	}
}

// BenchmarkDerive has a project of 3,000 files in a repository of 5,000 revisions.
func BenchmarkDerive(b *testing.B) {
	s := newSite(b, "docs/")
	changes := []st.Files{{}}
	for i := range 3000 {
		changes[0][fmt.Sprintf("docs/%d/%d.md", i/20, i)] = strconv.Itoa(i)
		changes[0][fmt.Sprintf("docs/%d/SKILL.md", i/40)] = "skill"
	}
	for i := range 5000 {
		changes = append(changes, st.Files{fmt.Sprintf("%s/%d/%d.md", []string{"docs", "other"}[i%2], i%3000/20, i%3000): "changed" + strconv.Itoa(i)})
	}
	s.accept(changes...)
	s.Restart()
	h, n := s.Agent(st.Reader), 0
	change := func(count int) {
		var some []st.Files
		for range count {
			n++
			some = append(some, st.Files{"docs/1/20.md": "again" + strconv.Itoa(n)})
		}
		s.accept(some...)
	}
	for _, c := range []struct {
		name   string
		before func()
	}{
		{"first", func() {
			require.NoError(b, s.Registry.Apply(s.tenants()))
			require.NoError(b, s.Registry.Apply(s.tenants("docs/")))
		}},
		{"nothing-new", nil}, {"one-change", func() { change(1) }}, {"1000-changes", func() { change(1000) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if c.before != nil {
					b.StopTimer()
					c.before()
					b.StartTimer()
				}
				st.Must(marketplace.Open(b.Context(), h, "docs"))(b)
			}
		})
	}
}
