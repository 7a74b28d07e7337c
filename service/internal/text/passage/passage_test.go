package passage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/service/internal/text/passage"
)

func read(text string) *passage.Text { return passage.Read([]byte(text)) }

// follow takes a text in which « and » enclose the passage.
func follow(marked, now string) passage.Place {
	span := passage.Span{Start: strings.Index(marked, "«"), End: strings.Index(marked, "»") - len("«")}
	return passage.Compare(read(strings.NewReplacer("«", "", "»", "").Replace(marked)), read(now)).Follow(span)
}

func TestAPassageIsFollowed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		old, now    string
		first, last int
		fate        passage.Fate
	}{
		"below new lines":          {"a\n«b»\n", "x\ny\na\nb\n", 4, 4, passage.Kept},
		"between new lines":        {"a\n«b»\nc\n", "a\nx\nb\ny\nc\n", 3, 3, passage.Kept},
		"saved on Windows":         {"«a\nb»\n", "\uFEFFa\r\nb", 1, 2, passage.Kept},
		"the second of two":        {"a\nsame\nb\n«same»\n", "x\na\nsame\nb\nsame\n", 5, 5, passage.Kept},
		"moved":                    {"«a\nb»\nc\nd\ne\n", "c\nd\ne\na\nb\n", 4, 5, passage.Moved},
		"wrapped anew":             {"One. «Two\nthree.» Four.\n", "One.\nTwo three.\nFour.\n", 2, 2, passage.Reworded},
		"beside an edit":           {"«One.» Two.\n\nOne. More.\n", "x\n\nOne. Three.\n\nOne. More.\n", 3, 3, passage.Reworded},
		"moved into other text":    {"a «b c» d\ne\nf\n", "e\nf\nx b\nc y\n", 3, 4, passage.Reworded},
		"changed":                  {"a\n«b c»\nd\n", "a\nb x\nd\n", 2, 2, passage.Gone},
		"now part of a word":       {"«at most 10»\n", "at most 100\n", 1, 1, passage.Gone},
		"cut in two":               {"«a\nb»\n", "a\nx\nb\n", 1, 1, passage.Gone},
		"removed, and a twin left": {"a\nsame\nb\n«same»\nc\n", "a\nsame\nb\nc\n", 4, 4, passage.Gone},
		"removed with all else":    {"«a»\n", "", 0, 0, passage.Gone},
	} {
		assert.Equal(t, passage.Place{First: c.first, Last: c.last, Fate: c.fate}, follow(c.old, c.now), name)
	}
}

// The model keeps paragraphs of words that occur once, so it knows where a sentence must be.
func TestASentenceIsFollowedThroughAnyEdits(t *testing.T) {
	t.Parallel()
	type paragraph struct {
		words []string
		width int
	}
	rapid.Check(t, func(t *rapid.T) {
		made := 0
		fresh := func() (p paragraph) {
			for range rapid.IntRange(3, 9).Draw(t, "words") {
				made++
				p.words = append(p.words, fmt.Sprint("w", made))
			}
			p.width = rapid.IntRange(1, 9).Draw(t, "width")
			return p
		}
		write := func(all []paragraph, eol string) (text string, lineOf map[string]int) {
			lineOf = map[string]int{}
			for _, p := range all {
				for line := range slices.Chunk(p.words, p.width) {
					for _, word := range line {
						lineOf[word] = 1 + strings.Count(text, "\n")
					}
					text += strings.Join(line, " ") + eol
				}
				text += eol
			}
			return text, lineOf
		}
		all := []paragraph{fresh(), fresh(), fresh(), fresh()}
		sentence := slices.Clone(rapid.SampledFrom(all).Draw(t, "paragraph").words[1:3])
		before, _ := write(all, "\n")
		for range rapid.IntRange(0, 3).Draw(t, "edits") {
			at := rapid.IntRange(0, len(all)-1).Draw(t, "at")
			switch p := all[at]; rapid.SampledFrom([]string{"add", "remove", "move", "wrap", "reword"}).Draw(t, "edit") {
			case "add":
				all = slices.Insert(all, at, fresh())
			case "remove":
				all = slices.Delete(all, at, at+1)
			case "move":
				all = slices.Insert(slices.Delete(all, at, at+1), rapid.IntRange(0, len(all)-1).Draw(t, "to"), p)
			case "wrap":
				all[at].width = fresh().width
			default:
				p.words[rapid.IntRange(0, len(p.words)-1).Draw(t, "word")] = fresh().words[0]
			}
		}
		after, lineOf := write(all, rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "eol"))

		old, now := read(before), read(after)
		found := old.Find(strings.Join(sentence, " "), 1, old.Len())
		require.Len(t, found, 1)
		require.Equal(t, sentence, strings.Fields(old.Quote(found[0])))
		place := passage.Compare(old, now).Follow(found[0])
		if first, last := lineOf[sentence[0]], lineOf[sentence[1]]; first == 0 || last == 0 {
			require.Equal(t, passage.Gone, place.Fate)
		} else {
			require.Equal(t, []int{first, last}, []int{place.First, place.Last})
			require.NotEqual(t, passage.Gone, place.Fate)
			require.Equal(t, old.Quote(old.Whole(old.Lines(found[0]))) == now.Quote(now.Whole(first, last)), place.Fate >= passage.Moved)
		}
	})
}

func TestAPlaceAmongRepeatedLinesHoldsTheText(t *testing.T) {
	t.Parallel()
	lines := rapid.SampledFrom([]string{"a\n", "a\r\n", "b\n", "a b\n", " a\n", "\n", "é\n"})
	rapid.Check(t, func(t *rapid.T) {
		old := read(strings.Join(rapid.SliceOfN(lines, 1, 12).Draw(t, "old"), ""))
		now := read(strings.Join(rapid.SliceOfN(lines, 0, 12).Draw(t, "now"), ""))
		first := rapid.IntRange(1, old.Len()).Draw(t, "first")
		span := old.Whole(first, rapid.IntRange(first, old.Len()).Draw(t, "last"))
		require.Equal(t, first, passage.Compare(old, old).Follow(span).First)
		switch place := passage.Compare(old, now).Follow(span); place.Fate {
		case passage.Gone:
			require.True(t, min(1, now.Len()) <= place.First && place.First <= now.Len(), place)
		case passage.Reworded:
			require.NotEmpty(t, now.Find(old.Quote(span), place.First, place.Last))
		default:
			require.Equal(t, old.Quote(span), now.Quote(now.Whole(place.First, place.Last)))
		}
	})
}

func TestASelectionIsFoundInItsSource(t *testing.T) {
	t.Parallel()
	const source = "Ask. **Never** skip the [style\n  guide](style.md), Zoë. 日本語です。"
	text := read(source)
	for shown, want := range map[string]string{
		"skip the":              "skip the",
		"Never skip":            "**Never** skip",
		"he style guide, Zoë":   "the [style\n  guide](style.md), Zoë.",
		"本語":                    "本語",
		"what it does not hold": source,
		"":                      source,
	} {
		assert.Equal(t, want, text.Quote(text.Selected(shown, 1, 2)), shown)
	}
}

func TestAQuoteAloneIsFoundOnlyWhereItIsTheOnlyOne(t *testing.T) {
	t.Parallel()
	text := read("a\nb c\na\n")
	for quote, want := range map[string][]any{
		"b c": {passage.Place{First: 2, Last: 2, Fate: passage.Moved}, true}, "c": {passage.Place{First: 2, Last: 2, Fate: passage.Reworded}, true},
		"x": {passage.Place{}, true}, "a": {passage.Place{}, false},
	} {
		place, sure := text.Search(quote)
		assert.Equal(t, want, []any{place, sure}, quote)
	}
}

func TestReplacingLinesKeepsEveryOtherByte(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		content     string
		first, last int
		lines, want string
	}{
		{"a\nb\nc\n", 2, 2, "x\r\ny\n", "a\nx\ny\nc\n"},
		{"\uFEFFa\r\nb\r\n", 1, 1, "x\ny", "\uFEFFx\r\ny\r\nb\r\n"},
		{"a\r\nb", 2, 2, "x\ny\n", "a\r\nx\r\ny"},
		{"a\nb\r\nc\nd\r\n", 2, 2, "x", "a\nx\r\nc\nd\r\n"},
		{"a\nb\nc\n", 1, 2, "", "c\n"},
		{"a\nb\n", 1, 1, "\n", "\nb\n"},
	} {
		assert.Equal(t, c.want, string(passage.Replace([]byte(c.content), c.first, c.last, c.lines)))
	}
}

// In quadratic time this would take hours.
func TestUnclosedLinksDoNotSlowASelection(t *testing.T) {
	t.Parallel()
	text := read(strings.Repeat("](][]", 100_000) + " **a** b")
	assert.Equal(t, "**a** b", text.Quote(text.Selected("a b", 1, 1)))
}
