// Package peaktest measures the memory that a computation needs, for the benchmarks
// behind the estimates that steps give the budget.
package peaktest

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

// Report runs fn once, reports the most that was live beyond its inputs, and fails
// the benchmark if that and the inputs' size pass the estimate.
func Report(b *testing.B, inputs, estimate int64, fn func()) {
	b.Helper()
	defer debug.SetGCPercent(debug.SetGCPercent(5))
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	live := func() int64 {
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64())
	}
	start, peak, done := live(), int64(0), make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	for running := true; running; peak = max(peak, live()-start) {
		select {
		case <-done:
			running = false
		case <-time.After(200 * time.Microsecond):
		}
	}
	b.ReportMetric(float64(inputs+peak)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(estimate)/(1<<20), "estimate-MiB")
	if inputs+peak > estimate {
		b.Errorf("%d bytes were live, and the estimate is %d", inputs+peak, estimate)
	}
}
