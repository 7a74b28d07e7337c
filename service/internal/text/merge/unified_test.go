package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/internal/text/merge"
)

func TestUnifiedGivesHunksOrNothing(t *testing.T) {
	t.Parallel()
	before, after := []byte("1\n2\n3\n4\n5\n6\n7\n8\n9\n"), []byte("0\n1\n2\n3\n4\n5\n6\n7\n8\nnine")
	const want = "@@ -1,3 +1,4 @@\n+0\n 1\n 2\n 3\n@@ -6,4 +7,4 @@\n 6\n 7\n 8\n-9\n+nine\n\\ No newline at end of file\n"
	hunks, _ := merge.Unified(before, after, len(want))
	require.Equal(t, want, hunks)
	_, fits := merge.Unified(before, after, len(want)-1)
	require.False(t, fits)
}

func TestUnifiedHunksTurnOneTextIntoTheOther(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var before, after []string
		for range random.IntN(40) {
			line, side := fmt.Sprintln(random.IntN(9)), random.IntN(12)
			if side != 0 {
				before = append(before, line)
			}
			if side != 1 {
				after = append(after, line)
			}
		}
		hunks, _ := merge.Unified([]byte(strings.Join(before, "")), []byte(strings.Join(after, "")), 1<<20)
		var got []string
		at := 0
		for line := range strings.Lines(hunks) {
			var start, length int
			if _, err := fmt.Sscanf(line, "@@ -%d,%d", &start, &length); err == nil {
				start -= min(length, 1)
				got, at = append(got, before[at:start]...), start
				continue
			}
			if line[0] != '+' {
				require.Equal(t, before[at], line[1:])
				at++
			}
			if line[0] != '-' {
				got = append(got, line[1:])
			}
		}
		require.True(t, slices.Equal(after, append(got, before[at:]...)), hunks)
	}
}
