// Package memorytest measures how much memory a function needs at once.
package memorytest

import (
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"testing"

	"anteroom/service/internal/testkit/needtest"
)

// A concurrent collection counts whatever is allocated meanwhile as live.
const exactCollections = "gcstoptheworld=1"

// Run runs a top-level test's body in a process of its own, where Peak is exact.
func Run(t *testing.T, body func()) {
	if os.Getenv("GODEBUG") == exactCollections {
		body()
		return
	}
	needtest.Time(t)
	t.Parallel()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "GODEBUG="+exactCollections, "GOMAXPROCS=1")
	output, err := child.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatal(err)
	}
}

// Peak returns the most live memory that fn added to the heap, as seen after each
// fifth of growth. Only within Run is it exact.
func Peak(fn func()) int64 {
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	runtime.GC()
	runtime.GC() // empties the pools
	base := live()
	var peak atomic.Int64
	var done atomic.Bool
	var watch func(struct{})
	watch = func(struct{}) {
		if !done.Load() {
			peak.Store(max(peak.Load(), live()-base))
			runtime.AddCleanup(new([64]byte), watch, struct{}{})
		}
	}
	watch(struct{}{})
	fn()
	done.Store(true)
	return max(peak.Load(), live()-base)
}

// Report is Peak for a benchmark, which it fails if that and the inputs' size pass the estimate.
func Report(b *testing.B, inputs, estimate int64, fn func()) {
	b.Helper()
	peak := inputs + Peak(fn)
	b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(estimate)/(1<<20), "estimate-MiB")
	if peak > estimate {
		b.Errorf("%d bytes were live, and the estimate is %d", peak, estimate)
	}
}

func live() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
