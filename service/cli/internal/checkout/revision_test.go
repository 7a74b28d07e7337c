//go:build unix

package checkout

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/service/api"
	"anteroom/service/client"
)

var (
	saved = accepted{"a.md": "1", "gone.md": "bad advice", "same.md": "s"}
	newer = accepted{"a.md": "2", "new.md": "n", "same.md": "s"}
	other = accepted{"a.md": "1", "gone.md": "bad advice", "same.md": "changed after the restore"}

	frozen = flags{Request: Request{Frozen: true}}
	goBack = flags{Request: Request{GoBack: true}}
)

func (p place) putLock(sources ...*Source) {
	p.write(LockName, string((&Lock{Sources: sources}).encode()))
}

func TestAPlanIsMadeOnlyWhileTheFolderIsHeld(t *testing.T) {
	p, source := newPlace(t), serving(saved).source()
	plan, asked := source.Outline, 0
	source.Outline = func(ctx context.Context, query client.InstallQuery) (api.InstallOutline, error) {
		mutex := flock.New(filepath.Join(p.dir, flockName))
		defer mutex.Close()
		require.False(t, must(mutex.TryLock()))
		asked++
		return plan(ctx, query)
	}
	must(p.Sync(t.Context(), usual.from(source)))
	require.Equal(t, 2, asked, "once for the plan, and once to say that the folder has it")
}

// waiting is a context that runs a function when somebody first waits on it.
type waiting struct {
	context.Context
	first *atomic.Bool
	then  func()
}

func (w waiting) Done() <-chan struct{} {
	if w.first.CompareAndSwap(false, true) {
		w.then()
	}
	return w.Context.Done()
}

func TestASyncThatWaitedKeepsWhatTheOneAheadInstalled(t *testing.T) {
	p, s := newPlace(t), serving(saved)
	p.sync(t, saved)
	release := must(p.takeTurn(t.Context(), nil))
	ctx := waiting{t.Context(), new(atomic.Bool), func() {
		s.revisions = append(s.revisions, newer)
		release()
		p.sync(t, saved, newer)
	}}
	var changed []string
	out := must(p.Sync(ctx, flags{Request: Request{Changed: func(target string) { changed = append(changed, target) }}}.from(s.source())))
	require.Empty(t, out.Steps)
	require.Equal(t, newer, p.files())
	require.ElementsMatch(t, []string{"a.md", "gone.md", "new.md"}, changed)
}

func TestNoSyncGoesBackUnasked(t *testing.T) {
	for name, change := range map[string]func(place){
		"as it was synced":     func(place) {},
		"with an older lock":   func(p place) { p.putLock(saved.lock()) },
		"without its lock":     func(p place) { must(0, os.Remove(filepath.Join(p.dir, LockName))) },
		"as a teammate has it": func(p place) { must(0, os.RemoveAll(filepath.Join(p.dir, privateFolder))) },
	} {
		for _, restored := range [][]accepted{{saved}, {saved, other}} {
			p, source := newPlace(t), serving(restored...).source()
			p.sync(t, saved, newer)
			change(p)
			lock := must(p.Lock())
			for _, r := range []flags{usual, frozen} {
				if r.Frozen && lock == nil {
					continue
				}
				_, err := p.Sync(t.Context(), r.from(source))
				require.ErrorAs(t, err, new(*LostRevisionError), name)
				_, err = p.Check(t.Context(), r.from(source))
				require.ErrorAs(t, err, new(*LostRevisionError), name)
			}
			require.Equal(t, newer, p.files(), name)
			require.Equal(t, lock, must(p.Lock()), name)

			must(p.Sync(t.Context(), goBack.from(source)))
			require.Equal(t, restored[len(restored)-1], p.files(), name)
			require.Empty(t, p.sync(t, restored...), name)
		}
	}
}

func TestAKnownRevisionInTheLockDoesNotCoverLostFiles(t *testing.T) {
	p, merged := newPlace(t), newer.lock()
	p.sync(t, saved, newer)
	merged.Revision = saved.plan().Revision
	p.putLock(merged)
	_, err := p.Sync(t.Context(), usual.from(serving(saved, other).source()))
	var lost *LostRevisionError
	require.ErrorAs(t, err, &lost)
	require.Equal(t, []string{"a.md: would be replaced", "new.md: would be removed"}, lost.Differences)

	// Git takes the files back too, so that none is the last copy.
	p.putLock(saved.lock())
	for name, content := range saved {
		p.write(name, content)
	}
	must(0, os.Remove(filepath.Join(p.dir, "new.md")))
	require.Equal(t, "updated same.md", p.sync(t, saved, other))
}

func TestALostDeletionIsNotUndone(t *testing.T) {
	p, first := newPlace(t), accepted{"a.md": "1", "same.md": "s"}
	p.sync(t, saved, first)
	_, err := p.Sync(t.Context(), usual.from(serving(saved).source()))
	var lost *LostRevisionError
	require.ErrorAs(t, err, &lost)
	require.Equal(t, []string{"gone.md: would be added"}, lost.Differences)
}

func TestALockOfTheSameFilesGetsATrueRevision(t *testing.T) {
	for _, revision := range []string{saved.plan().Revision, other.plan().Revision} {
		p, lock := newPlace(t), newer.lock()
		p.sync(t, saved, newer)
		lock.Revision = revision
		p.putLock(lock)
		require.Empty(t, p.sync(t, saved, newer))
		require.True(t, must(p.Lock()).Equal(&Lock{Sources: []*Source{newer.lock()}}))
	}
}

func TestAnOlderLockStillWorks(t *testing.T) {
	p := newPlace(t)
	p.sync(t, saved, newer)
	p.putLock(saved.lock())
	must(p.Sync(t.Context(), frozen.from(serving(saved, newer).source())))
	require.Equal(t, saved, p.files())
	p.sync(t, saved, newer)
	require.Equal(t, newer, p.files())
}

// However a lock is edited, a frozen sync either changes nothing or installs the revision that it reports.
func TestAFrozenSyncInstallsOnlyWhatItsRevisionHolds(outer *testing.T) {
	revisions := []accepted{saved, newer, other}
	rapid.Check(outer, func(t *rapid.T) {
		p, s := newPlace(outer), serving(revisions...)
		draw := func() *Source { return rapid.SampledFrom(revisions).Draw(t, "revision").lock() }
		p.sync(t, saved)
		lock, i := draw(), rapid.IntRange(0, 2).Draw(t, "file")
		edits := []func(){
			func() { lock.Revision = draw().Revision },
			func() { lock.Revision = BlobID(nil) },
			func() { lock.Files[i].Blob = draw().Files[i].Blob },
			func() { lock.Files[i].File = lock.Files[0].File },
			func() { lock.Files[i].Target = "AGENTS.md" },
			func() { lock.Files[i].Executable = true },
			func() { lock.Files = append(lock.Files[:i], lock.Files[i+1:]...) },
			func() { lock.Skip = []string{"a.md"} },
			func() { lock.Docs = "handbook" },
		}
		edits[rapid.IntRange(0, len(edits)-1).Draw(t, "edit")]()
		slices.SortFunc(lock.Files, byTarget)
		lock.digests = digestsOf(lock.Files)
		p.putLock(lock)
		out, err := p.Sync(context.Background(), frozen.from(s.source()))
		if err != nil {
			require.Equal(t, saved, p.files())
			return
		}
		require.Equal(t, must(s.find(out.Sources[0].Revision)), p.files())
		require.True(t, must(s.find(out.Sources[0].Revision)).lock().Equal(lock))
	})
}
