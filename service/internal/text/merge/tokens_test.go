package merge

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDiffLinesIsDiffOfTheLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		letters := make([]byte, random.IntN(30))
		for i := range letters {
			letters[i] = "ab\n\n"[random.IntN(4)]
		}
		return string(letters)
	}
	for range 2000 {
		a, b := text(), text()
		require.Equal(t, Diff(slices.Collect(strings.Lines(a)), slices.Collect(strings.Lines(b))), DiffLines([]byte(a), []byte(b)), "%q %q", a, b)
	}
}

func TestVeryManyLinesMergeWhereTheEditsAreApart(t *testing.T) {
	many := strings.Repeat("\n", maxLines+1)
	merged, err := Lines([]byte("a\n"+many+"b\n"), []byte("A\n"+many+"b\n"), []byte("a\n"+many+"B\n"))
	require.NoError(t, err)
	assert.Empty(t, merged.Conflicts)
	assert.True(t, string(merged.Text) == "A\n"+many+"B\n")

	assert.Empty(t, DiffLines([]byte(many), []byte(many)))
	assert.Equal(t, []Edit{{Span{1, maxLines + 4}, Span{1, maxLines + 4}}}, DiffLines([]byte("0\na\n"+many+"b\n"), []byte("0\nA\n"+many+"B\n")))
}
