package terminal

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/service/api"
)

var small = api.TerminalSize{Cols: 20, Rows: 4}

func play(outputs ...string) *Terminal {
	t := New(small, func([]byte) {}, func() {})
	for _, output := range outputs {
		_, _ = t.Write([]byte(output))
	}
	t.Close()
	return t
}

func rows(screen *api.Screen) []string {
	rows := make([]string, screen.Rows)
	for _, line := range screen.Lines {
		for _, span := range line.Spans {
			rows[line.Row] += span.Text
		}
	}
	return rows
}

func TestTheScreenObeysAndTheTranscriptKeepsAll(t *testing.T) {
	term := play("rm -rf\r\x1b[Kfine\r\n\x1b[1;38;2;1;2;3mbo", "ld\x1b[m \xe4\xb8", "\x96!\x1b]0;title\a\x1b]52;c;aGk=\a")
	assert.Equal(t, []string{"fine", "bold 世!", "", ""}, rows(term.Screen()))
	assert.Equal(t, api.Span{Text: "bold", SpanStyle: api.SpanStyle{Bold: true, Foreground: "#010203"}}, term.Screen().Lines[1].Spans[0])
	assert.Equal(t, &[2]int{8, 1}, term.Screen().Cursor)
	assert.Equal(t, "rm -rf\nfine\nbold 世!", term.Text(0))
}

func TestAProgramsQuestionIsAnswered(t *testing.T) {
	answers := make(chan []byte, 1)
	term := New(small, func(answer []byte) { answers <- answer }, func() {})
	defer term.Close()
	fmt.Fprint(term, "ab\x1b[6n")
	assert.Equal(t, "\x1b[1;3R", string(<-answers))
}

func TestAFloodEndsOnItsLastLines(t *testing.T) {
	var flood strings.Builder
	for n := range 200_000 {
		fmt.Fprintf(&flood, "line %d\r\n", n)
	}
	term := play(flood.String())
	assert.Equal(t, []string{"line 199997", "line 199998", "line 199999", ""}, rows(term.Screen()))
	assert.Equal(t, 200_000, strings.Count(term.Text(0), "\n"))
}

func TestHugeCountsAndMarginsLeaveItWorking(t *testing.T) {
	for _, final := range countedSequences + "ABCDGHdr" {
		e := &emulator{reply: func([]byte) {}}
		e.feed(fmt.Appendf(nil, "x\x1b[1;999r\x1b[2000000000%c\x1b[9L\x1bM", final), small, false)
		e.feed([]byte("\x1bcok"), small, false)
		assert.Equal(t, "ok", rows(e.screen())[0], string(final))
		e.close()
	}
}

func assertHarmless(t require.TestingT, term *Terminal) {
	screen := strings.Join(rows(term.Screen()), "")
	text := strings.NewReplacer("\n", "", "\t", "").Replace(term.Text(0))
	require.True(t, utf8.ValidString(screen+text))
	require.False(t, strings.ContainsFunc(screen+text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }), "%q %q", screen, text)
}

func FuzzNoControlCharacterGetsOut(f *testing.F) {
	for _, seed := range []string{"\x1b]8;;javascript:x\aa", "a\u202eb\u009b31m\x7f", "\x9b2J\xff\xc3", "\x1bP$q\x1b\\", "e" + strings.Repeat("\u0301", 99), "\x1b[?69h\x1b[1;99s\x1b[9@"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) { assertHarmless(t, play(output)) })
}

func TestChangesRebuildTheScreen(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "世", "\r\n", "\x1b[31m", "\x1b[m", "\x1b[2J", "\x1b[2;3H", "\x1b[K", "\x1b[?1049h", "\x1b[?1049l", "\x1b[L"})
	rapid.Check(t, func(t *rapid.T) {
		e := &emulator{reply: func([]byte) {}}
		defer e.close()
		var seen *api.Screen
		shown := map[int][]api.Span{}
		for range 8 {
			size := api.TerminalSize{Cols: 10, Rows: rapid.IntRange(3, 4).Draw(t, "rows")}
			e.feed([]byte(strings.Join(rapid.SliceOf(pieces).Draw(t, "output"), "")), size, false)
			now := e.screen()
			if changes := Changes(seen, now); changes != nil {
				for _, line := range changes.Lines {
					shown[line.Row] = line.Spans
				}
			}
			for _, line := range now.Lines {
				require.Equal(t, line.Spans, shown[line.Row])
			}
			require.Nil(t, Changes(now, e.screen()))
			seen = now
		}
	})
}
