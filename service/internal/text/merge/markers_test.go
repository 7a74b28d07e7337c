package merge_test

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/text/merge"
)

func TestMarkedHasBothSidesOfEachConflict(t *testing.T) {
	for name, c := range map[string]struct{ base, proposed, accepted, want string }{
		"beside a clean change": {"a\n\nb\n", "A\n\nb\n", "α\n\nB\n", "<<<<<<< 1 theirs\nα\n======= 1\nA\n>>>>>>> 1 mine\n\nB\n"},
		"no last line end":      {"a", "b", "c", "<<<<<<< 1 theirs\nc\n======= 1\nb\n>>>>>>> 1 mine\n"},
		"added on both sides":   {"", "same\nb\n", "same\n", "same\n<<<<<<< 1 theirs\n======= 1\nb\n>>>>>>> 1 mine\n"},
	} {
		got, err := merge.Marked([]byte(c.base), []byte(c.proposed), []byte(c.accepted), "mine", "theirs")
		require.NoError(t, err)
		assert.Equal(t, c.want, string(got.Text), name)
	}
}

func TestTakingOneSideOfEveryMarkerGivesThatSidesMerge(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	text := func() (text []byte) {
		for range random.IntN(10) {
			text = append(text, "abcd"[random.IntN(4)], '\n')
		}
		return text
	}
	passage := regexp.MustCompile(`(?s)<{7} \d+ theirs\n(.*?)={7} \d+\n(.*?)>{7} \d+ mine\n`)
	for range 2000 {
		base, proposed, accepted := text(), text(), text()
		marked, err := merge.Marked(base, proposed, accepted, "mine", "theirs")
		require.NoError(t, err)
		require.Equal(t, len(marked.Conflicts) > 0, merge.LeftMarker(marked.Text, proposed, accepted) > 0)
		mine, _ := merge.Lines(base, proposed, accepted)
		theirs, _ := merge.Lines(base, accepted, proposed)
		if len(base) == 0 {
			mine.Text, theirs.Text = proposed, accepted
		}
		require.Equal(t, string(mine.Text), string(passage.ReplaceAll(marked.Text, []byte("$2"))))
		require.Equal(t, string(theirs.Text), string(passage.ReplaceAll(marked.Text, []byte("$1"))))
	}
}

func TestOnlyAMarkerThatNeitherSideHadIsLeftOver(t *testing.T) {
	aboutGit := []byte("Git\n=======\n\n<<<<<<< HEAD\n")
	assert.Zero(t, merge.LeftMarker(aboutGit, nil, aboutGit))
	assert.Zero(t, merge.LeftMarker([]byte("A heading\n=========\n")))
	for _, marker := range []string{"<<<<<<< 1 accepted", "======= 12", "=======", ">>>>>>> 1 proposed\r"} {
		assert.Equal(t, 5, merge.LeftMarker([]byte(string(aboutGit)+marker+"\n"), aboutGit), marker)
	}
}
