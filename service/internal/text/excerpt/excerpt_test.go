package excerpt_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/text/excerpt"
)

func pagesOf(text string) (pages []string) {
	for rest := []byte(text); len(rest) > 0; rest = rest[len(pages[len(pages)-1]):] {
		pages = append(pages, string(excerpt.Page(rest)))
	}
	return pages
}

func TestPagesAreSmallAndWhole(t *testing.T) {
	t.Parallel()
	units := []string{"a", "word ", "é", "語", "😀", `"`, "<", "\u2028", "\x1b", "\t"}
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		longest, end := []int{20, 3000, 60_000}[seed%3], []string{"\n", "\r\n"}[seed%2]
		var text strings.Builder
		for text.Len() < 100_000 {
			text.WriteString(strings.Repeat(units[r.IntN(len(units))], r.IntN(longest)) + end)
		}
		pages := pagesOf(text.String())
		require.True(t, strings.Join(pages, "") == text.String(), seed)
		for _, page := range pages {
			encoded, _ := json.Marshal(page)
			require.LessOrEqual(t, len(encoded)-2, excerpt.PageBytes, seed)
			require.True(t, utf8.ValidString(page) && !strings.HasSuffix(page, "\r"), seed)
			require.True(t, longest > 3000 || strings.HasSuffix(page, "\n"), seed)
		}
	}
	assert.Len(t, pagesOf("# Title\n"+strings.Repeat("a", excerpt.PageBytes+9)), 2, "a line that no page holds starts on the page before")
	assert.Equal(t, "語", excerpt.Tail("語語", 5))
}

func TestSections(t *testing.T) {
	t.Parallel()
	const text = "---\nname: a\n---\n# Top\n## Use `it` ##\none\n### Notes\n```\n# code\n```\nC\n--\n### Notes\ntwo\n## C#\n"
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		all := excerpt.Sections("a.md", []byte(saved))
		size := func(string) int { return 1 }
		assert.Equal(t, []string{"4 # Top", "5 ## Use `it`", "7 ### Notes", "11 ## C", "13 ### Notes", "15 ## C#"}, excerpt.Outline(all, 9, size))
		assert.Equal(t, []string{"4 # Top", "5 ## Use `it`", "11 ## C", "15 ## C#"}, excerpt.Outline(all, 4, size))
		for heading, lines := range map[string][]int{"Use `it`": {5}, "use-it": {5}, "## Use `it`": {5}, "Use…": {5}, "notes": {7, 13}, "C": {11}, "C#": {15}, "code": nil, "?": nil} {
			var found []int
			for _, s := range excerpt.Named(all, heading) {
				found = append(found, s.Line)
			}
			assert.Equal(t, lines, found, heading)
		}
		assert.Equal(t, "C\n--\n### Notes\ntwo\n", strings.ReplaceAll(saved[all[3].Start:all[3].End], "\r", ""))
		assert.Equal(t, "C", all[4].Parent())
	}
	assert.Len(t, excerpt.Sections("a.md", []byte("\uFEFF# Top\n")), 1)
	assert.Empty(t, excerpt.Sections("a.sh", []byte("# comment\n")))
}

func TestAPartIsToldFromARewrite(t *testing.T) {
	t.Parallel()
	prose := func(word string, sections int) string {
		var text strings.Builder
		for i := range sections {
			fmt.Fprintf(&text, "## %s %d\n\n```\n", word, i)
			for j := range 20 {
				fmt.Fprintf(&text, "The %s number %d of part %d says something.\n", word, j, i)
			}
			text.WriteString("```\n\n")
		}
		return text.String()
	}
	long, short, oneLine := prose("rule", 110), prose("rule", 3), strings.ReplaceAll(prose("rule", 110), "\n", " ")
	pages, edit := pagesOf(long), strings.NewReplacer("number 3 ", "figure three ").Replace
	section := func(text string, n int) string { return "## " + strings.Split(text, "## ")[n] }
	medium := prose("rule", 30)
	periodic := strings.Repeat(strings.Repeat("ab", 31)+"cd", 2000)
	for name, c := range map[string]struct{ before, after, reason string }{
		"the first page":         {long, edit(pages[0]), "nothing of the page"},
		"it, with much added":    {long, pages[0] + prose("note", 120), "nothing of the page"},
		"a later page":           {long, pages[1], "starts at line 1"},
		"all but the last":       {long, strings.Join(pages[:len(pages)-1], ""), "nothing of the page"},
		"both ends":              {long, long[:24_000] + long[len(long)-24_000:], "nothing of the page"},
		"a page of one line":     {oneLine, "New " + pagesOf(oneLine)[0], "nothing of the page"},
		"a page, from CRLF":      {strings.ReplaceAll(long, "\n", "\r\n"), pages[0], "nothing of the page"},
		"from a line on":         {medium, "part 10 " + strings.SplitN(medium, "part 10 ", 2)[1], "lacks"},
		"a page from a line on":  {long[:70_000], edit(pagesOf(long[18_000:70_000])[0]), "lacks"},
		"both ends of one page":  {medium, medium[:6000] + medium[len(medium)-6000:], "lacks"},
		"a client's marker":      {long, long[:50_000] + "…2311 tokens truncated…" + long[60_000:], "tokens truncated"},
		"a model's marker":       {short, short[:200] + "\n<!-- rest of the file unchanged -->\n", "stands for text"},
		"a section":              {long, edit(section(long, 1)), "only the section"},
		"one of a short file":    {short, edit(section(short, 2)), "only the section"},
		"an edit throughout":     {long, edit(long), ""},
		"an edit of one line":    {oneLine, "New " + oneLine, ""},
		"a text that repeats":    {periodic, periodic + "e", ""},
		"a new text":             {long, prose("law", 2), ""},
		"less indented":          {strings.ReplaceAll(long, "\n", "\r\n        "), long, ""},
		"a section less":         {long, strings.Replace(long, section(long, 7), "", 1), ""},
		"the first section less": {short, strings.Replace(short, section(short, 1), "", 1), ""},
		"a short file's end off": {short, section(short, 1), ""},
		"a new last line":        {pages[0] + strings.Repeat("z", 99), pages[0] + strings.Repeat("y", 99), ""},
		"words about a marker":   {short, short + "Codex says 5 tokens truncated.\n", ""},
		"a marker that was":      {"[truncated] a\nlong line\n", "[truncated] b\n", ""},
		"an empty file":          {long, "", ""},
	} {
		reason := excerpt.Partial("a.md", []byte(c.before), []byte(c.after))
		assert.Contains(t, reason, c.reason, name)
		assert.Equal(t, c.reason == "", reason == "", "%s: %s", name, reason)
	}
}
