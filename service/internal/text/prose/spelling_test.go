package prose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"pgregory.net/rapid"
)

func isSpelling(n *html.Node) bool { return attribute(n, "data-label") == asWritten }

// respelledLines returns the lines of source that a rendered diff marks, by their numbers in one version.
func respelledLines(before, after string, version state) map[string]string {
	lines := map[string]string{}
	for n := range parsed(Diff([]byte(before), []byte(after), options("a.md"))).Descendants() {
		if has(n, version.class()) && isSpelling(n.Parent) && !has(n.Parent.Parent, "pr-fold") {
			lines[attribute(n, version.lineAttribute())] = (&reading{version: version}).words(n)
		}
	}
	return lines
}

// Each pair renders alike, and differs in one line. Each % becomes a word that occurs nowhere else.
var respellings = [][2]string{
	{`% \@x`, "% @x"}, {"% &#64;x", "% @x"}, {"[%][a]", "[%][b]"}, {"[%][a]", "[%](a.md)"}, {"![*%*](a.png)", "![%](a.png)"},
	{"_%_", "*%*"}, {"``%``", "`%`"}, {"<https://%.test>", "https://%.test"}, {"# % #", "# %"}, {"%\n===", "%\n="},
	{"* %", "- %"}, {"1) %", "1. %"}, {"01. %", "1. %"}, {"- [X] %", "- [x] %"}, {"***", "___"}, {"%\\\nb", "%  \nb"},
	{"```\n%\n````", "```\n%\n```"}, {"%|b\n-|-\nc|\\@x", "%|b\n-|-\nc|@x"}, {"%|b\n--|-", "%|b\n-|-"},
	{"> [!note]\n> %", "> [!NOTE]\n> %"}, {"> - %\n>   \\@x", "> - %\n>   @x"}, {`[^%]: \@x`, "[^%]: @x"},
}

func TestEveryChangeOfSpellingIsShownAtItsLine(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		head := rapid.SampledFrom([]string{"", "\ufeff", "---\na: b\n---\n"}).Draw(t, "head")
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		texts := [2]string{head + "Wait ten days.\n\n", head + "Wait two days.\n\n"}
		for i, pair := range rapid.SliceOfN(rapid.SampledFrom(respellings), 1, 12).Draw(t, "pairs") {
			for side := range texts {
				texts[side] += strings.ReplaceAll(pair[rapid.IntRange(0, 1).Draw(t, "way")]+"\n\n", "%", fmt.Sprintf("w%dx", i))
			}
		}
		want := [2]map[string]string{{}, {}}
		old, now := strings.Split(texts[0], "\n"), strings.Split(texts[1], "\n")
		for i := range old {
			if old[i] != now[i] && !strings.Contains(old[i], "Wait") {
				want[0][fmt.Sprint(i+1)], want[1][fmt.Sprint(i+1)] = old[i], now[i]
			}
		}
		for side := range texts {
			texts[side] = strings.ReplaceAll(texts[side]+"[a]: a.md\n[b]: a.md\n", "\n", end)
		}
		require.Equal(t, want, [2]map[string]string{respelledLines(texts[0], texts[1], removed), respelledLines(texts[0], texts[1], added)}, "%q", texts)
		requireBothRenderings(t, texts[0], texts[1])
	})
}

func TestAnyChangedCharacterIsMarkedBesideAnotherEdit(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		before := strings.Join(drawn(t, slices.Concat(shapes, linkShapes), new(0)), "")
		at := rapid.IntRange(0, len(before)).Draw(t, "at")
		// A quote's mark is left out, since wrapping adds and removes them.
		after := before[:at] + rapid.SampledFrom(strings.Split("\\*_`~#-=|:[]()<!&0a", "")).Draw(t, "character") + before[at:]
		page := diff("Wait ten days.\n\n"+before, "Wait two days.\n\n"+after)
		_, rest, _ := strings.Cut(page, "days.</p>")
		require.Regexp(t, `<ins|<del|pr-added|pr-removed`, rest, "%q\n%q", before, after)
	})
}

func TestSpellingIsShownInABlockThatChangedOtherwiseToo(t *testing.T) {
	const one, two = "The first paragraph is about deploys.", "A second one concerns rollbacks only, and nothing else."
	for name, c := range map[string][2]string{
		"an escape":     {`Wait ten days for \@x.`, "Wait two days for @x."},
		"an entity":     {"Wait ten days for &#64;x.", "Wait two days for @x."},
		"a label":       {"Wait ten days for [it][a].\n\n[a]: x\n[b]: x", "Wait two days for [it][b].\n\n[a]: x\n[b]: x"},
		"a description": {"Wait ten days for ![a *b*](x).", "Wait two days for ![a b](x)."},
		"another row":   {"a|b\n-|-\nc|ten\nd|\\@x", "a|b\n-|-\nc|two\nd|@x"},
		"a move":        {one + " \\@x\n\n" + two + "\n\nc", two + "\n\nc\n\n" + one + " @x"},
		"a split":       {one + " " + two + ` \@x`, one + "\n\n" + two + " @x"},
		"a join":        {one + "\n\n" + two + ` \@x`, one + " " + two + " @x"},
	} {
		assert.NotEmpty(t, respelledLines(c[0], c[1], added), name)
		requireBothRenderings(t, c[0], c[1])
	}
}

func TestWrappingAndPlainEditsShowNoSource(t *testing.T) {
	assert.NotContains(t, diff("Wait ten days for \\@x.\n\n> a b\n> c", "Wait two days\nfor \\@x.\n\n> a\n> b  c"), asWritten)
}
