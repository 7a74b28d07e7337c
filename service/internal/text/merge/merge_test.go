package merge_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/needtest"
	"anteroom/service/internal/text/merge"
)

// text turns "a b" into two lines.
func text(words string) []byte {
	if words == "" {
		return nil
	}
	return []byte(strings.ReplaceAll(words, " ", "\n") + "\n")
}

func TestLines(t *testing.T) {
	for name, c := range map[string]struct {
		base, proposed, accepted, want string
		conflicts                      int
	}{
		"apart":              {"a b c", "A b c", "a b C", "A b C", 0},
		"the same edit":      {"a b c d e", "a B c d e", "a B c d E", "a B c d E", 0},
		"touching":           {"a b c", "A b c", "a B c", "A b c", 1},
		"edit and deletion":  {"a b c", "a B c", "a c", "a B c", 1},
		"both append":        {"a", "a b", "a c", "a b", 1},
		"both create":        {"", "a", "b", "a", 1},
		"conflict and clean": {"a b c d e", "1 b c d 5", "2 b C d 6", "1 b C d 5", 2},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := merge.Lines(text(c.base), text(c.proposed), text(c.accepted))
			require.NoError(t, err)
			assert.Equal(t, string(text(c.want)), string(got.Text))
			assert.Len(t, got.Conflicts, c.conflicts)
		})
	}
}

func TestConflictNamesItsLinesOnEachSide(t *testing.T) {
	got, err := merge.Lines(text("a b c d"), text("0 0 a b ours d"), text("a b theirs more d"))
	require.NoError(t, err)
	assert.Equal(t, []api.Hunk{{
		BaseLine: 3, ProposedLine: 5, AcceptedLine: 3,
		Base: "c\n", Proposed: "ours\n", Accepted: "theirs\nmore\n",
	}}, got.Conflicts)
}

func TestLineEndingsSurvive(t *testing.T) {
	got, err := merge.Lines([]byte("\uFEFFa\r\nb\r\nc"), []byte("\uFEFFA\r\nb\r\nc"), []byte("\uFEFFa\r\nb\r\nC"))
	require.NoError(t, err)
	assert.Equal(t, merge.Result{Text: []byte("\uFEFFA\r\nb\r\nC")}, got)
}

func TestBinaryMergesOnlyIfOneSideChanged(t *testing.T) {
	_, err := merge.Lines([]byte("\x00a"), []byte("\x00b"), []byte("\x00c"))
	require.ErrorIs(t, err, merge.ErrBinary)
	got, err := merge.Lines([]byte("\x00a"), []byte("\x00a"), []byte("\x00c"))
	require.NoError(t, err)
	assert.Equal(t, "\x00c", string(got.Text))
}

// writer makes documents in which a share of the lines repeat, as blank lines
// and fences do. Those are what makes one diff differ from another.
type writer struct {
	*rand.Rand
	repeated float64
}

func (w writer) lines(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		if w.Float64() < w.repeated {
			lines[i] = []string{"\n", "\n", "\n", "```\n", "- item\n"}[w.IntN(5)]
		} else {
			lines[i] = fmt.Sprintf("Sentence %d.\n", w.IntN(100_000))
		}
	}
	return lines
}

func (w writer) edit(lines []string) []string {
	lines = slices.Clone(lines)
	for range 1 + w.IntN(3) {
		from := w.IntN(len(lines) + 1)
		to := min(len(lines), from+w.IntN([]int{3, 3, 15}[w.IntN(3)]))
		if cut := slices.Clone(lines[from:to]); w.IntN(5) == 0 {
			lines = slices.Delete(lines, from, to)
			lines = slices.Insert(lines, w.IntN(len(lines)+1), cut...)
		} else {
			lines = slices.Replace(lines, from, to, w.lines(w.IntN([]int{3, 3, 15}[w.IntN(3)]))...)
		}
	}
	return lines
}

func TestAgreesWithGitMergeFile(t *testing.T) {
	git, dir := needtest.Program(t, "git"), t.TempDir()
	const cases = 700
	clean := 0
	for seed := range uint64(cases) {
		w := writer{rand.New(rand.NewPCG(seed, 1)), []float64{0.1, 0.4, 0.5, 0.9}[seed%4]}
		base := w.lines(w.IntN(120))
		shared := base
		if w.IntN(4) == 0 {
			shared = w.edit(base)
		}
		var sides [3][]byte
		unended := w.IntN(8) == 0
		for i, lines := range [][]string{w.edit(shared), base, w.edit(shared)} {
			if sides[i] = []byte(strings.Join(lines, "")); unended && w.IntN(3) > 0 {
				sides[i] = []byte(strings.TrimSuffix(string(sides[i]), "\n"))
			}
			require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), sides[i], 0o600))
		}
		cmd := exec.Command(git, "merge-file", "-p", "0", "1", "2")
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		want, gitErr := cmd.Output()
		if exit, ok := errors.AsType[*exec.ExitError](gitErr); gitErr != nil {
			require.True(t, ok && exit.ExitCode() < 128, "git failed: %v", gitErr)
		}

		got, err := merge.Lines(sides[1], sides[0], sides[2])
		require.NoError(t, err)
		if assert.Equal(t, gitErr == nil, len(got.Conflicts) == 0, "verdict, seed %d", seed) && gitErr == nil {
			assert.Equal(t, string(want), string(got.Text), "text, seed %d", seed)
			clean++
		}
	}
	assert.Greater(t, clean, cases/4, "too few clean merges to compare")
	assert.Less(t, clean, cases*3/4, "too few conflicts to compare")
}

func requireDiffApplies(t *testing.T, before, after []string) (changed int) {
	t.Helper()
	rebuilt, done := []string{}, 0
	for i, e := range merge.Diff(before, after) {
		if i > 0 && e.Before.Start <= done {
			t.Fatalf("edit %d touches the one before", i)
		}
		rebuilt = append(append(rebuilt, before[done:e.Before.Start]...), after[e.After.Start:e.After.End]...)
		done, changed = e.Before.End, changed+e.Before.Len()+e.After.Len()
	}
	require.True(t, slices.Equal(after, append(rebuilt, before[done:]...)), "the edits do not give the second text")
	return changed
}

func TestDiffStaysExactOnManyEdits(t *testing.T) {
	before := make([]string, 10_000)
	for i := range before {
		before[i] = fmt.Sprintln(i)
	}
	after := slices.Clone(before)
	for i := 0; i < len(after); i += 10 {
		after[i], after[i+1] = after[i+1], after[i]
	}
	assert.Equal(t, 2000, requireDiffApplies(t, before, after))
}

// An exact diff of these would take about 10^10 steps.
func TestDiffIsCorrectPastItsBudget(t *testing.T) {
	w := writer{rand.New(rand.NewPCG(1, 1)), 1}
	for _, sizes := range [][2]int{{200_000, 200_000}, {200_000, 300}, {300, 200_000}} {
		requireDiffApplies(t, w.lines(sizes[0]), w.lines(sizes[1]))
	}
}

func TestStat(t *testing.T) {
	for _, c := range []struct {
		before, after  string
		added, removed int
	}{
		{"", "a\nb", 2, 0},
		{"a\nb\n", "", 0, 2},
		{"a\n", "a\n", 0, 0},
		{"a", "a\n", 1, 1},
		{"a\nb\n", "a\nab\n", 1, 1},
		{"a\nb\nc\nd\n", "A\nb\nc\nD\nE\n", 3, 2},
		{"\x89PNG\x00\n", "\x89PNG\x00\x00\n", 0, 0},
	} {
		added, removed := merge.Stat([]byte(c.before), []byte(c.after))
		assert.Equal(t, [2]int{c.added, c.removed}, [2]int{added, removed}, "%q to %q", c.before, c.after)
	}
}

func TestSimilarity(t *testing.T) {
	assert.Equal(t, 100, merge.Similarity(text("a b"), text("a b")))
	assert.Equal(t, 99, merge.Similarity(text("a b"), text("b a")))
	assert.Equal(t, 75, merge.Similarity(text("a b c d"), text("a b c e")))
	assert.Equal(t, 25, merge.Similarity(text("a"), text("a a a a")))
	assert.Equal(t, 0, merge.Similarity(text("a"), nil))
	paragraph := strings.Repeat("One long line. ", 40)
	assert.Greater(t, merge.Similarity([]byte(paragraph), []byte(paragraph+"More.")), 90)
}

func FuzzLines(f *testing.F) {
	f.Add("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n")
	f.Add("\n\na\n\n", "\na\n\na\n", "a\n\n\n\nb")
	f.Add("", "a", "b\r\n")
	f.Fuzz(func(t *testing.T, base, proposed, accepted string) {
		requireDiffApplies(t, strings.Split(base, ""), strings.Split(proposed, ""))
		one, err := merge.Lines([]byte(base), []byte(proposed), []byte(accepted))
		if err != nil {
			require.ErrorIs(t, err, merge.ErrBinary)
			return
		}
		other, err := merge.Lines([]byte(base), []byte(accepted), []byte(proposed))
		require.NoError(t, err)
		require.Len(t, other.Conflicts, len(one.Conflicts), "the verdict depends on who is who")
		if len(one.Conflicts) > 0 {
			return
		}
		require.Equal(t, string(one.Text), string(other.Text))
		for _, line := range slices.Concat(splitLines(proposed), splitLines(accepted)) {
			if !slices.Contains(splitLines(base), line) {
				require.Contains(t, string(one.Text), line, "a new line was lost")
			}
		}
	})
}

func BenchmarkStat(b *testing.B) {
	lines := writer{rand.New(rand.NewPCG(1, 1)), 0.4}.lines(400)
	before := []byte(strings.Join(lines, ""))
	after := []byte(strings.Join(slices.Replace(lines, 200, 201, "Changed.\n"), ""))
	for b.Loop() {
		merge.Stat(before, after)
	}
}

func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }
