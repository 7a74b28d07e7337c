package terminal

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/vt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/service/api"
)

var small = api.TerminalSize{Cols: 20, Rows: 4}

const ample = 8 << 20

func play(outputs ...string) *Terminal {
	t := New(small, ample)
	for _, output := range outputs {
		t.Show([]byte(output))
	}
	return t
}

func textOf(t *Terminal) string {
	final, recent := t.Text()
	return final + recent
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

func TestTheScreenObeys(t *testing.T) {
	term := play("rm -rf\r\x1b[Kfine\r\n\x1b[1;38;2;1;2;3mbo", "ld\x1b[m \xe4\xb8", "\x96!\x1b]0;title\a\x1b]52;c;aGk=\a")
	assert.Equal(t, []string{"fine", "bold 世!", "", ""}, rows(term.Screen()))
	assert.Equal(t, api.Span{Text: "bold", SpanStyle: api.SpanStyle{Bold: true, Foreground: "#010203"}}, term.Screen().Lines[1].Spans[0])
	assert.Equal(t, &[2]int{8, 1}, term.Screen().Cursor)

	term = play("a\tb\x1b[48;2;1;2;3m\x1b[K\x1b[?25l")
	assert.Equal(t, []api.Span{{Text: "a       b"}, {Text: strings.Repeat(" ", 11), SpanStyle: api.SpanStyle{Background: "#010203"}}}, term.Screen().Lines[0].Spans)
	assert.Nil(t, term.Screen().Cursor)
}

func TestTheTranscriptIsWhatTheScreenShowed(t *testing.T) {
	for name, c := range map[string][2]string{
		"a line that is edited":       {"1.3\b.3\b\b2.3\b\b\b\b.2.3\x1b[K\r\n", "1.2.3\n"},
		"an insertion":                {"1.3\b\x1b[2@2.\r\n", "1.2.3\n"},
		"insert mode":                 {"1.3\b\x1b[4h2.\x1b[4l\r\n", "1.2.3\n"},
		"rubbing out":                 {"Bobby\b \b\b \b\r\n", "Bob\n"},
		"a progress bar":              {"[#  ] 33%\r[## ] 66%\r\x1b[Kdone\r\n", "done\n"},
		"two bars":                    {"a 0%\r\nb 0%\r\n\x1b[2Aa 100%\r\nb 100%\r\n", "a 100%\nb 100%\n"},
		"a prompt":                    {"Name? ", "Name? "},
		"what scrolled off":           {"1\r\n\r\n3\r\n4\r\n5\r\n6\r\n", "1\n\n3\n4\n5\n6\n"},
		"what was cleared":            {"one\r\n\x1b[H\x1b[2J\x1b[3Jtwo", "one\ntwo"},
		"what busybox cleared":        {"one\r\n\x1b[H\x1b[Jtwo", "one\ntwo"},
		"a bar that erases downward":  {"0%\r\n\x1b[A\x1b[J50%\r\x1b[Jdone\r\n", "done\n"},
		"a full screen, in its place": {"before\r\n\x1b[?1049h\x1b[Hold\x1b[2J\x1b[H\x1b(0lqk\x1b(B\x1b[2;3Hmenu\x1b[?1049lafter\r\n", "before\n┌─┐\n  menu\nafter\n"},
		"a full screen that stays":    {"\x1b[?1049h\x1b[2;3Hmenu\x1b[H", "\n  menu\n"},
		"half of a wide character":    {"世界\rx", "x 界"},
		"accents":                     {"Zoe\u0308!\b?", "Zoe\u0308?"},
		"bytes that are not UTF-8":    {"Zo\xeb\r\n\x9dok", "Zo\ufffd\n\ufffdok"},
	} {
		assert.Equal(t, c[1], textOf(play(c[0])), name)
		assert.Equal(t, c[1], textOf(play(strings.Split(c[0], "")...)), name)
	}
}

func TestOfARedrawnScreenOnlyWhatChangedIsSaved(t *testing.T) {
	for _, wipe := range []string{"\x1b[H\x1b[J", "\x1b[H\x1b[2J"} {
		frame := func(last string) string { return wipe + "top\r\n\r\njobs\r\n" + last }
		term := play(strings.Repeat(frame("1"), 50), frame("2"), frame("3"), wipe+"other\r\n\r\njobs", wipe)
		assert.Equal(t, "top\n\njobs\n1\n2\n3\nother\n\njobs\n", textOf(term))
	}
}

func sizes() *rapid.Generator[api.TerminalSize] {
	return rapid.Custom(func(t *rapid.T) api.TerminalSize {
		return api.TerminalSize{Cols: rapid.IntRange(2, 20).Draw(t, "cols"), Rows: rapid.IntRange(2, 5).Draw(t, "rows")}
	})
}

func TestPlainTextIsSavedAsItWasWrittenAtAnySize(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "a long word", " ", "\t", "世", "e\u0301", "\n", "👩\u200d💻"})
	rapid.Check(t, func(t *rapid.T) {
		term, want := New(sizes().Draw(t, "size"), ample), ""
		for range 3 {
			text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "") + "\n"
			term.Show([]byte(strings.ReplaceAll(text, "\n", "\r\n")))
			term.Resize(sizes().Draw(t, "size"))
			want += text
			require.Equal(t, want, textOf(term))
		}
	})
}

func TestTheScreenIsThatOfAnotherEmulator(t *testing.T) {
	// Each starts at a known place: emulators differ on a cursor that is about to wrap.
	sequences := rapid.SampledFrom(strings.Fields("A 2B 3C 2D E F 4G 2d J K 1K 2K 2J 2@ 2P 3X S 2T"))
	others := rapid.SampledFrom([]string{"ab", "a line that is longer than a row", "\n", "\r\n", "\b", "\x1bM", "\r\x1b[L", "\r\x1b[2M", "x\x1b[b"})
	rapid.Check(t, func(t *rapid.T) {
		ours, theirs := play(), vt.NewEmulator(small.Cols, small.Rows)
		for range 30 {
			output := fmt.Sprintf("\x1b[%d;%dH", rapid.IntRange(1, 4).Draw(t, "row"), rapid.IntRange(1, 15).Draw(t, "col"))
			output += rapid.OneOf(others, rapid.Map(sequences, func(s string) string { return "\x1b[" + s })).Draw(t, "output") + "."
			if !strings.ContainsAny(output, "@PLM") { // the other gets these wrong with margins
				output = rapid.SampledFrom([]string{"", "\x1b[2;4r", "\x1b[1;3r"}).Draw(t, "margins") + output + "\x1b[r"
			}
			ours.Show([]byte(output))
			_, _ = io.WriteString(theirs, output)
			want := strings.Split(theirs.String(), "\n")
			for y, got := range rows(ours.Screen()) {
				require.Equal(t, strings.TrimRight(want[y], " \r"), got, "%q", output)
			}
		}
	})
}

func TestAProgramsQuestionIsAnswered(t *testing.T) {
	term := play()
	assert.Equal(t, "\x1b[1;3R", string(term.Show([]byte("ab\x1b[6n"))))
	assert.Nil(t, term.Show([]byte("c")))
	assert.LessOrEqual(t, len(term.Show([]byte(strings.Repeat("\x1b[c", 10_000)))), api.MaxTerminalInput)
}

func TestAFloodIsSavedWholeAndReadInPieces(t *testing.T) {
	var flood strings.Builder
	for n := range 50_000 {
		fmt.Fprintf(&flood, "línea %d\n", n)
	}
	term := play(strings.ReplaceAll(flood.String(), "\n", "\r\n"))
	assert.Equal(t, []string{"línea 49997", "línea 49998", "línea 49999", ""}, rows(term.Screen()))
	var reader Reader
	var read strings.Builder
	for more := true; more; {
		var added string
		_, added, more = reader.Next(term)
		require.True(t, utf8.ValidString(added) && len(added) < 2*pieceBytes)
		read.WriteString(added)
	}
	assert.True(t, read.String() == flood.String())
}

func TestATranscriptThatOutgrowsItsLimitSaysSo(t *testing.T) {
	term := New(small, 100)
	term.Show([]byte(strings.Repeat("x\x1b[18b\r\n", 20)))
	assert.Equal(t, strings.Repeat(strings.Repeat("x", 19)+"\n", 5)+cutNotice, textOf(term))
}

func assertHarmless(t require.TestingT, term *Terminal) {
	screen := strings.Join(rows(term.Screen()), "")
	text := strings.NewReplacer("\n", "", "\t", "").Replace(textOf(term))
	require.True(t, utf8.ValidString(screen+text))
	require.False(t, strings.ContainsFunc(screen+text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }), "%q %q", screen, text)
}

func FuzzNoControlCharacterGetsOut(f *testing.F) {
	for _, seed := range []string{
		"\x1b]8;;javascript:x\aa", "a\u202eb\u009b31m\x7f", "\x9b2J\xff\xc3", "\x1bP$q\x1b\\", "e" + strings.Repeat("\u0301", 99),
		"\x1b[?69h\x1b[1;99s\x1b[9@", "\x1b[38;5;999;48;2;1;4:9m\x1b[48:2::1mx", "\x1b[" + strings.Repeat("48;", 40) + "mx",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) { assertHarmless(t, play(output)) })
}

// anyOutput has every sequence, with counts that are missing, small and huge.
func anyOutput() *rapid.Generator[[]byte] {
	counts := rapid.SampledFrom([]string{"", "0", "1", "2", "4", "2;3", "1;999", "2000000000", "99999999999999999999", "?7", "?1049", "41", "38;5", "48;2;1"})
	sequence := rapid.Custom(func(t *rapid.T) string {
		return "\x1b[" + counts.Draw(t, "count") + string(rapid.RuneFrom([]rune("@ABCDEFGHIJKLMPSTXZ`abdefhlmrsu")).Draw(t, "final"))
	})
	text := rapid.SampledFrom([]string{"a", " ", "several words", "世", "\u0301", "\t", "\b", "\r", "\n", "\x1b7", "\x1b8", "\x1bM", "\x1bc", "\x1b[?1049h", "\x1b[?1049l"})
	return rapid.Map(rapid.SliceOf(rapid.OneOf(text, sequence)), func(all []string) []byte { return []byte(strings.Join(all, "")) })
}

func TestAViewerRebuildsTheScreenAndTheTranscriptOfAnyOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		term, shown, text := play(), map[int][]api.Span{}, ""
		var seen *api.Screen
		var reader Reader
		for range 12 {
			if rapid.Bool().Draw(t, "resize") {
				term.Resize(sizes().Draw(t, "size"))
			}
			term.Show(anyOutput().Draw(t, "output"))
			now := term.Screen()
			if changes := Changes(seen, now); changes != nil {
				for _, line := range changes.Lines {
					shown[line.Row] = line.Spans
				}
			}
			for _, line := range now.Lines {
				require.Equal(t, line.Spans, shown[line.Row])
			}
			require.Nil(t, Changes(now, term.Screen()))
			seen = now

			erased, added, _ := reader.Next(term)
			require.True(t, strings.HasSuffix(text, erased))
			text = strings.TrimSuffix(text, erased) + added
			require.Equal(t, textOf(term), text)
			assertHarmless(t, term)
		}
	})
}

func BenchmarkOutput(b *testing.B) {
	for name, piece := range map[string]string{
		"lines": "a line of a log, of the usual length\r\n", "feeds": "\n", "repeats": "世\x1b[300b", "clears": "\x1b[300Gx\x1b[2J",
		"inserts": "\x1b[300Gx\r\x1b[@", "colours": "\x1b[48;5;99mx", "switches": "\x1b[?47h\x1b[?47l", "far": "\x1b[300G\x1b[K\x1b[2J",
		"blanks": "\x1b[300X\n\x1b[?47;47l\x1b[?47h", "insert mode": "\x1b[4h\rx\x1b[300b",
	} {
		b.Run(name, func(b *testing.B) {
			output := []byte(strings.Repeat(piece, 1<<20/len(piece)))
			b.SetBytes(int64(len(output)))
			for b.Loop() {
				New(api.TerminalSize{Cols: api.MaxTerminalCols, Rows: api.MaxTerminalRows}, ample).Show(output)
			}
		})
	}
}
