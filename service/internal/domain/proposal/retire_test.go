package proposal

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestBatchesGrowOnlyAsFarAsTheRemoteKeepsUp(t *testing.T) {
	const timeout = 30 * time.Second
	for perRef, want := range map[time.Duration]int{time.Millisecond: largestBatch, 200 * time.Millisecond: 32, 3 * time.Second: smallestBatch} {
		batch := firstBatch
		for range 20 {
			took := time.Duration(batch) * perRef
			require.Less(t, took, timeout)
			batch = nextBatch(batch, took, timeout)
		}
		require.Equal(t, want, batch, perRef)
	}
}
