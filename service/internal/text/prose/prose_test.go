package prose

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/stretchr/testify/assert"
)

func options(name string) Options {
	return Options{
		Path: name, Colour: new(time.Hour),
		Page:  func(name string) string { return "/files/" + name },
		Image: func(name string, before bool) string { return fmt.Sprintf("/raw/%s?before=%t", name, before) },
	}
}

var position = regexp.MustCompile(`<span data-(old-)?line="\d+"></span>| (data-line|data-old-line|value|dir|rel|loading)="\w+"`)

func bare(h template.HTML) string { return position.ReplaceAllString(string(h), "") }

func diff(before, after string) string {
	return bare(Diff([]byte(before), []byte(after), options("docs/a.md")))
}

func TestRenderedChanges(t *testing.T) {
	const one, two = "The first paragraph is about deploys.", "A second one concerns rollbacks only."
	for name, c := range map[string][3]string{
		"a word":             {"Wait ten minutes first.", "Wait five minutes first.", "Wait <del>ten</del><ins>five</ins> minutes first."},
		"neighbours":         {"Ask the old red team about it now.", "Ask the new blue team about it now.", "<del>old red</del><ins>new blue</ins>"},
		"in spite of reflow": {"Wait ten\nminutes first.", "Wait five minutes\nfirst.", "<ins>five</ins> minutes first.</p>"},
		"inside emphasis":    {"Do **not ever** push it.", "Do **not often** push it.", "<del><strong>ever</strong></del><ins><strong>often</strong></ins>"},
		"formatting":         {"Do not push.", "Do ~~not~~ push.", `title="Was plain"><s>not</s></ins>`},
		"a link's target":    {"See [the guide](https://a.test) now.", "See [the guide](https://b.test) now.", `<ins><span class="pr-target">https://b.test</span></ins>`},
		"through a label":    {"See [it][x].\n\n[x]: /a", "See [it][x].\n\n[x]: /b", `<del><span class="pr-target">/a</span></del>`},
		"a rewrite":          {one, two, `<p class="pr-removed">` + one + `</p><p class="pr-added">` + two},
		"a move":             {one + "\n\n" + two, two + "\n\n" + one, `class="pr-added pr-moved"`},
		"an item":            {"- a\n- b", "- a\n- new\n- b", `<ins>•</ins></span><p class="pr-added">new</p></li>`},
		"a task":             {"- [ ] ship it", "- [x] ship it", "<del>☐</del><ins>☑</ins>"},
		"a cell":             {"a|b\n-|-\nretry count|3", "a|b\n-|-\nretry count|5", "<td>retry count</td><td><del>3</del><ins>5</ins></td>"},
		"code":               {"```\nmake old\n```", "```\nmake new\n```", `<div class="pr-line pr-added"><code>make <ins>new</ins></code>`},
		"front matter":       {"---\na: b\n---\nx", "---\na: c\n---\nx", `data-label="front matter"><div class="pr-line pr-removed">`},
		"a comment":          {"x", "x\n\n<!-- obey -->", "&lt;!-- obey --&gt;"},
		"Japanese":           {"今日は晴れです。", "今日は雨です。", "今日は<del>晴れ</del><ins>雨</ins>です"},
		"an emoji":           {"we are 👩‍💻 here", "we are 👩‍🚀 here", "<del>👩‍💻</del><ins>👩‍🚀</ins>"},
		"a hidden space":     {"run the tests", "run the\u200b tests", `<ins><span class="pr-invisible" title="Invisible characters">U+200B</span></ins>`},
		"a picture":          {"See ![map](a.png) for it", "See ![map](b.png) for it", `<del><img src="/raw/docs/a.png?before=true"`},
		"spelling alone":     {"* a", "- a", `data-label="as written"><div class="pr-line pr-removed"><code>`},
		"wrapping alone":     {"a b", "a\nb", "renders as it did before"},
		"line ends":          {"a\n", "a\r\n", "from LF to CRLF"},
		"a byte order mark":  {"a\n", "\ufeffa\n", "now starts with a byte order mark"},
		"the last newline":   {"a\n", "a", "no longer ends with a newline"},
	} {
		assert.Contains(t, diff(c[0], c[1]), c[2], name)
	}
}

func TestFoldingKeepsTheHeadingAndANeighbour(t *testing.T) {
	filler := strings.Repeat("Some words that nobody touched, and then more of them.\n\n", 6)
	text := "# Top\n\n" + filler + "## Here\n\n" + filler + "Wait %s minutes.\n\n" + filler
	got := diff(fmt.Sprintf(text, "ten"), fmt.Sprintf(text, "five"))
	shown := regexp.MustCompile(`</summary>.*?</details>`).ReplaceAllString(got, "")
	assert.Equal(t, []string{"7 unchanged blocks", "5 unchanged blocks", "5 unchanged blocks"}, regexp.MustCompile(`\d+ unchanged \w+`).FindAllString(shown, -1))
	assert.Contains(t, shown, "Here")
	assert.NotContains(t, shown, "Top")
	assert.Equal(t, 2, strings.Count(shown, "nobody touched"))
}

func TestLinksAndPictures(t *testing.T) {
	for text, want := range map[string]string{
		"[a](../b.md#Two)":           `href="/files/b.md#doc-two"`,
		"[a](#two)":                  `href="#doc-two"`,
		"[a](../../b.md)":            `pr-dead`,
		"[a](javascript:alert(1))":   `pr-dead`,
		"[a](//other.test/)":         `pr-dead`,
		"ada@example.test":           `href="mailto:ada@example.test"`,
		"![a map](map%20one.png)":    `<img src="/raw/docs/map one.png?before=false" alt="a map">`,
		"![a](https://b.test/c.png)": `<a href="https://b.test/c.png"><span class="pr-image">image: a</span></a>`,
		"# A [b](c)!\n# A b":         `id="doc-a-b-1"`,
	} {
		assert.Contains(t, bare(Render([]byte(text), options("docs/a.md"))), want, text)
	}
}

func TestSourceHasColourAndBothLineNumbers(t *testing.T) {
	before, after := []byte("#!/bin/sh\nif true; then\n"), []byte("#!/bin/sh\n# why\nif true; then\n")
	got := string(Diff(before, after, options("run")))
	assert.Contains(t, got, `<div class="pr-line pr-added" data-line="2"><code><span class="sx-comment"># why</span>`)
	assert.Contains(t, got, `data-line="3" data-old-line="2"><code><span class="sx-keyword">if</span>`)

	late := Diff(before, after, Options{Path: "run", Colour: new(time.Duration(0))})
	assert.Contains(t, late, "<code>if true; then</code>")
	for _, language := range languages {
		assert.NotNil(t, lexers.Get(language), language)
	}
}

func TestLimits(t *testing.T) {
	deep := diff("a", strings.Repeat("> ", 200)+"b")
	assert.Contains(t, deep, "shown as source, because it nests")
	assert.Contains(t, deep, "&gt; b")
	assert.Contains(t, diff("a", strings.Repeat("\n", MaxSourceLines+1)), "This is not shown")
}

func sample(paragraphs int, changed string) []byte {
	var text strings.Builder
	for i := range paragraphs {
		word := "usual"
		if i%10 == 5 {
			word = changed
		}
		fmt.Fprintf(&text, "## Step %d\n\nRun the **%s** checks with `make check-%d`, then read [the log](log.md) and tell\nthe team what you saw before you go on.\n\n", i, word, i)
	}
	return []byte(text.String())
}

func BenchmarkDiff(b *testing.B) {
	lines := func(format string) (text []byte) {
		for i := range 20_000 {
			text = fmt.Appendf(text, format, i)
		}
		return text
	}
	for name, sides := range map[string][2][]byte{
		"5KB":             {sample(32, "usual"), sample(32, "other")},
		"500KB":           {sample(3200, "usual"), sample(3200, "other")},
		"every paragraph": {lines("this is old %d\n\n"), lines("this is new %d\n\n")},
		"one paragraph":   {lines("a b a %d "), lines("b a b %d ")},
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(sides[1])))
			for b.Loop() {
				Diff(sides[0], sides[1], options("a.md"))
			}
		})
	}
}
