package gitpack_test

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/service/internal/git/gitpack"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/testkit/gittest"
)

// BenchmarkFirstImport takes in 10,000 files and 5,000 commits, beside git clone.
// Both sides wait for the same git pack-objects, and neither for a network.
func BenchmarkFirstImport(b *testing.B) {
	repo := history(b, 10_000, 5_000)
	tip := idOf(b, repo, "main")
	b.Run("anteroom", func(b *testing.B) {
		runtime.GC()
		peak := watchHeap()
		var disk int64
		for b.Loop() {
			spool := filepath.Join(b.TempDir(), "pack")
			require.NoError(b, os.WriteFile(spool, packOf(b, repo, "main", "--delta-base-offset"), 0o600))
			pack, err := os.Open(spool)
			require.NoError(b, err)
			db := newDB(b)
			store := gitstore.New(db).For(budget.New(512 << 20).NewShare().Job(b.Context()))
			require.NoError(b, gitpack.Import(b.Context(), store, pack, gitpack.Limits{}))
			require.NoError(b, store.View(func(tx *gitstore.Tx) error { return gitpack.Connected(tx, []ID{tip}, nil) }))
			require.NoError(b, pack.Close())
			disk = db.Size()
		}
		b.ReportMetric(float64(peak())/1e6, "peak-heap-MB")
		b.ReportMetric(float64(disk)/1e6, "disk-MB")
	})
	for name, flag := range map[string]string{"git clone": "--checkout", "git clone --bare": "--bare"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				gittest.Git(b, b.TempDir(), "clone", "--quiet", "--no-local", flag, repo.Dir, ".")
			}
		})
	}
}

// watchHeap samples the heap until the function that it returns is called.
func watchHeap() (peak func() uint64) {
	result := make(chan uint64)
	go func() {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for most := uint64(0); ; {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
			select {
			case result <- most:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() uint64 { return <-result }
}
