//go:build linux || darwin

package checkout

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func (p place) path(name string) string { return filepath.Join(p.dir, name) }

// settleDown syncs once the clock has moved on, so that every stamp is trusted.
func (p place) settleDown(t fataler, revisions ...accepted) {
	for start := p.clock(); p.clock() == start; {
		time.Sleep(time.Millisecond)
	}
	p.sync(t, revisions...)
}

func TestASyncWithNothingNewReadsNoFileAndWritesNone(t *testing.T) {
	p, a := newPlace(t), accepted{}
	for i := range 500 {
		a[fmt.Sprintf("docs/%d/%d.md", i%5, i)] = fmt.Sprint(i)
	}
	s := serving(a)
	must(p.Sync(t.Context(), usual.from(s.source())))
	p.write("docs/0/0.md", "mine")
	p.sync(t, a)
	p.settleDown(t, a)
	s.partsFetched.Store(0)
	must(0, os.RemoveAll(p.path(partsFolder)))
	before := p.stampAt(indexName)

	out := must(p.Sync(t.Context(), usual.from(s.source())))
	require.Equal(t, []Step{{Target: "docs/0/0.md", Action: Edited}}, out.Steps)
	require.Equal(t, len(a), out.Sources[0].Files)
	require.Zero(t, s.partsFetched.Load())
	require.Equal(t, before, p.stampAt(indexName))

	r := p.start(usual.from(s.source()))
	r.clock = func() int64 { t.Error("a file was read"); return 0 }
	_, ok, err := r.shortcut(t.Context())
	require.NoError(t, err)
	require.True(t, ok)
}

func TestOnlyTheChangedPartOfAPlanIsFetched(t *testing.T) {
	p, s := newPlace(t), serving(saved, accepted{"a.md": "changed", "gone.md": "bad advice", "same.md": "s"})
	p.sync(t, saved)
	must(p.Sync(t.Context(), usual.from(s.source())))
	require.EqualValues(t, 1, s.partsFetched.Load())
	require.Len(t, must(os.ReadDir(p.path(partsFolder))), len(saved))
}

// A coarse clock gives an edit the stamp that the file had. Such a stamp must not have been kept.
func TestAStampOfTheCurrentTickIsNotTrusted(t *testing.T) {
	p := newPlace(t)
	p.write("a.md", "1")
	now := p.stampAt("a.md")
	for clock, kept := range map[int64]stamp{0: {}, now.changed: {}, now.changed + 1: now} {
		files := []sighting{{name: "a.md"}}
		require.Empty(t, must(refresh(t.Context(), p.root, files, func() int64 { return clock })))
		require.Equal(t, []sighting{{"a.md", kept, version{blob: BlobID([]byte("1"))}}}, files)
	}
}

func TestAnEditAsTheSyncBringsAFileIsNoticed(t *testing.T) {
	for range 20 {
		p, a, r := newPlace(t), accepted{"docs/a.md": "1"}, usual
		r.Changed = func(target string) { p.write(target, "2") }
		must(p.Sync(t.Context(), r.from(serving(a).source())))
		require.Equal(t, "edited docs/a.md", p.sync(t, a))
	}
}

func TestSomebodyElsesIndexIsPassedOver(t *testing.T) {
	p, theirs := newPlace(t), newPlace(t)
	p.sync(t, saved)
	theirs.sync(t, saved)
	// It says that all is well as long as the lock is as it is.
	x := theirs.readIndex()
	x.files = x.files[:1]
	theirs.writeIndex(x)
	p.write(indexName, string(must(os.ReadFile(theirs.path(indexName)))))
	for _, where := range []place{p, theirs} {
		where.write("a.md", "9")
	}
	require.Empty(t, theirs.sync(t, saved))
	require.Equal(t, "edited a.md", p.sync(t, saved))
}

func TestWhateverIsInACachesPlaceOnlyCostsTime(t *testing.T) {
	for _, name := range []string{indexName, partsFolder, partialName, temporaryName, clockName} {
		for _, put := range []func(p, outside place){
			func(p, _ place) { p.write(name, BlobID([]byte("2"))+"\nwrong") },
			func(p, _ place) { p.write(name+"/inside", "x") },
			func(p, outside place) { must(0, os.Symlink(outside.dir, p.path(name))) },
			func(p, outside place) { must(0, os.Symlink(outside.path("canary"), p.path(name))) },
		} {
			p, outside := newPlace(t), newPlace(t)
			outside.write("canary", "alive")
			p.sync(t, saved)
			must(0, os.RemoveAll(p.path(name)))
			put(p, outside)
			p.sync(t, saved, newer)
			require.Equal(t, newer, p.files(), name)
			require.Equal(t, accepted{"canary": "alive"}, outside.files(), name)
			require.NotNil(t, p.readIndex().settled, name)
		}
	}
}

// Whatever happens to a folder, a sync does the same with its index as a twin does without.
func TestTheIndexChangesNoOutcome(outer *testing.T) {
	name := rapid.SampledFrom([]string{"a.md", "d/b.md", "d/e/c.md"})
	rapid.Check(outer, func(t *rapid.T) {
		p, twin, revisions := newPlace(outer), newPlace(outer), []accepted{{"a.md": "1", "d/b.md": "1", "d/e/c.md": "1"}}
		for _, where := range []place{p, twin} {
			where.sync(t, revisions...)
		}
		p.settleDown(t, revisions...)
		for range 2 {
			file, r := name.Draw(t, "file"), usual
			old := rapid.SampledFrom(revisions).Draw(t, "old")
			change := func(place) {}
			switch rapid.IntRange(0, 10).Draw(t, "event") {
			case 0: // an edit that keeps the size and the time
				change = func(p place) {
					if info, err := os.Lstat(p.path(file)); err == nil && info.Mode().IsRegular() {
						p.write(file, "7")
						must(0, os.Chtimes(p.path(file), info.ModTime(), info.ModTime()))
					}
				}
			case 1:
				change = func(p place) { _ = os.Remove(p.path(file)) }
			case 2:
				change = func(p place) { _ = os.Chmod(p.path(file), 0o755) }
			case 3:
				change = func(p place) { p.putLock(old.lock()) }
			case 4:
				change = func(p place) { _ = os.Remove(p.path(stateName)) }
			case 5: // the same files, behind a symlink
				change = func(p place) {
					if os.Rename(p.path("d"), p.path("moved")) == nil {
						must(0, os.Symlink("moved", p.path("d")))
					}
				}
			case 6:
				revisions = append(revisions, rapid.MapOf(name, rapid.SampledFrom([]string{"1", "2"})).Draw(t, "accepted"))
			case 7:
				revisions = []accepted{{file: "restored"}}
			case 8:
				r = frozen
			case 9:
				r.skip = []string{file}
			}
			_ = os.Remove(twin.path(indexName))
			var said [2]string
			for i, where := range []place{p, twin} {
				change(where)
				out, err := where.Sync(context.Background(), r.from(serving(revisions...).source()))
				said[i] = fmt.Sprint(string(must(json.Marshal(out))), err, where.files())
			}
			require.Equal(t, said[1], said[0])
		}
	})
}
