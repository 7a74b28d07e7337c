package prose

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// linkTarget finds where a relative link leads, on a page that has no addresses for files.
var linkTarget = regexp.MustCompile(`class="pr-dead" title="([\w.]+)"`)

// requireBothRenderings holds a diff to the renderings of its two versions, and returns how much it marks.
func requireBothRenderings(t require.TestingT, before, after string) (marked int) {
	o := Options{Path: "a.md"}
	was, is, page := Render([]byte(before), o), Render([]byte(after), o), Diff([]byte(before), []byte(after), o)
	for _, link := range linkTarget.FindAllStringSubmatch(string(was+is), -1) {
		if !strings.Contains(string(was), link[0]) || !strings.Contains(string(is), link[0]) {
			require.Contains(t, page, `"pr-target">`+link[1]+"<", "%q\n%q", before, after)
		}
	}
	require.Zero(t, foldedMarks(parsed(page), false), "%q\n%q\n%s", before, after, page)
	old, now := read(was, removed), read(is, added)
	if strings.Contains(string(page), "renders as it did before") {
		require.Equal(t, old, now, "%q\n%q", before, after)
		return 0
	}
	require.Equal(t, old, read(page, removed), "the old version of\n%q\n%q\n%s", before, after, page)
	require.Equal(t, now, read(page, added), "the new version of\n%q\n%q\n%s", before, after, page)
	return markedWords(parsed(page))
}

func form(was, is string) string {
	return `<span class="pr-form"><del>` + was + "</del><ins>" + is + "</ins></span>"
}

func TestAChangeOfFormIsMarkedAlone(t *testing.T) {
	t.Parallel()
	const (
		grid     = "Team|May deploy\n-|-\nPayments|no\nSearch|yes\n"
		one, two = "Drain the node before you start.", "Then tell the people on call."
	)
	for name, c := range map[string]struct {
		before, after, want string
		marked              int
	}{
		"a new column":        {grid, "Team|Zone|May deploy\n-|-|-\nPayments|eu|yes\nSearch|us|yes\n", `<td>Payments</td><td class="pr-added">eu</td><td><del>no</del><ins>yes</ins></td>`, 5},
		"a removed column":    {grid, "Team|\n-|\nPayments|\nSearch|\n", `<td>Search</td><td class="pr-removed">yes</td>`, 4},
		"a moved column":      {grid, "May deploy|Team\n-|-\nyes|Payments\nyes|Search\n", `<td><del>no</del><ins>yes</ins></td>`, 3},
		"a renamed column":    {grid, strings.Replace(grid, "Team", "Group", 1), `<th><del>Team</del><ins>Group</ins></th>`, 2},
		"an alignment":        {grid, strings.Replace(grid, "-|-", "-|-:", 1), "May deploy" + form("not aligned", "right"), 1},
		"a rewritten cell":    {grid, strings.Replace(grid, "no\nSearch|yes", "ask Ada or Bo\nSearch|only on a weekday", 1), `<td>Payments</td><td><del>no</del>`, 10},
		"a language":          {"```sh\nmake all\n```", "```bash\nmake all\n```", `<del>sh</del><ins>bash</ins></div><div class="pr-line">`, 2},
		"a first language":    {"    make all", "```sh\nmake all\n```", `<div class="pr-info"><ins>sh</ins></div>`, 1},
		"bullets to number":   {"- one\n- two", "1. one\n2. two", `<span class="pr-marker"><del>•</del><ins>2.</ins></span>`, 2},
		"a number":            {"1. one\n2. two\n\nWait ten days.", "1. one\n47. two\n\nWait two days.", `<span class="pr-marker"><del>2.</del><ins>47.</ins></span>`, 3},
		"after a tab":         {">\t1. one\n>\t20. two", ">\t1. one\n>\t345. two", `<del>20.</del><ins>345.</ins>`, 1},
		"renumbering":         {"1. one\n2. two", "1. new\n2. one\n3. two", `<del>1.</del><ins>2.</ins></span><p class="pr-changed">one`, 4},
		"a heading's level":   {"## Rollback", "### Rollback", form("heading 2", "heading 3"), 1},
		"a new heading":       {"Rollback", "# Rollback", form("paragraph", "heading 1"), 1},
		"a quote":             {one, "> " + one, form("paragraph", "quote"), 1},
		"a quoted table":      {grid, "> " + strings.ReplaceAll(strings.TrimSpace(grid), "\n", "\n> "), form("no indent", "quote"), 1},
		"two quotes":          {"> a\n>\n> b", "> a\n\n> b", `class="pr-gap pr-added"`, 1},
		"an alert":            {"> " + one, "> [!NOTE]\n> " + one, `<div class="pr-label pr-added">note</div><p>`, 1},
		"another alert":       {"> [!CAUTION]\n> " + one, "> [!TIP]\n> " + one, "<del>caution</del><ins>tip</ins>", 2},
		"a footnote's name":   {"[^1]: " + one, "[^2]: " + one, "<del>1</del><ins>2</ins>", 2},
		"an indent":           {"- one\n- two", "- one\n  - two", form("bullet", "indent › bullet"), 1},
		"a list in two":       {"- one\n- two", "- one\n\nWait.\n\n- two", `<p class="pr-added">Wait.</p><ul><li><p>two`, 1},
		"a split":             {one + " " + two, one + "\n\n- " + two, form("same paragraph", "bullet"), 2},
		"code in a paragraph": {one + " " + two, one + "\n```\ndrain\n```\n" + two, form("same paragraph", "paragraph"), 3},
		"a join":              {one + "\n\n" + two, one + "\n" + two, form("paragraph", "same paragraph"), 2},
		"a task":              {"- [ ] ship", "- [x] ship", "<del>☐</del><ins>☑</ins>", 2},
		"part of a word":      {"Do re**build** it.", "Do rebuild it.", `re<ins class="pr-format" title="Was bold">build</ins>`, 1},
		"a target":            {"See [it](a.md).", "See [it](b.md).", `<del><span class="pr-target">a.md`, 2},
		"a longer link":       {"[the](b.md) guide", "[the guide](b.md)", `pr-format`, 3},
		"a link no more":      {"Ask <ada@a.test> now.", "Ask ada\\@a.test now.", `title="Was a link"`, 1},
		"wrapping":            {"One.  Two, <b\nid=a> ten.", "One.\nTwo, <b id=a> five.", "<del>ten</del>", 2},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, diff(c.before, c.after), c.want)
			assert.Equal(t, c.marked, requireBothRenderings(t, c.before, c.after), diff(c.before, c.after))
		})
	}
}

func TestWordsThatLeadElsewhereShowWhere(t *testing.T) {
	for before, after := range map[string]string{
		"[Run this](safe.sh), not [that](wipe.sh).": "[Run this, not that](wipe.sh).",
		"[run](safe.sh)[](wipe.sh)":                 "[run](wipe.sh)[](safe.sh)",
		"[run](safe.sh) [](wipe.sh)":                "[](safe.sh)[run ](wipe.sh)",
		"<https://a.test>[**!**](wipe.sh)":          "[https://a.test**!**](wipe.sh)",
	} {
		assert.Contains(t, diff("Wait ten days.\n\n"+before, "Wait two days.\n\n"+after), `"pr-target">wipe.sh<`, after)
	}
	assert.NotContains(t, diff("Wait ten days for [it](a.md).", "Wait two days for [it](a.md)."), "pr-target")
}

func TestALongBlockIsReadOnceHoweverManyItReplaces(t *testing.T) {
	allocated := func(n int) float64 {
		many, long := costly{unit: "- x%\n", most: n}.text(1<<20, ""), costly{unit: "w% ", most: 5 * n}.text(1<<20, "")
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		Diff(many, long, Options{Path: "a.md"})
		runtime.ReadMemStats(&end)
		return float64(end.TotalAlloc - start.TotalAlloc)
	}
	assert.Less(t, allocated(4000)/allocated(1000), 6.0)
}

func TestNumbersAreAsWritten(t *testing.T) {
	text := []byte("1. a\n1. b\n47. c\n")
	assert.Regexp(t, `<li value="1">.*<li value="1">.*<li value="47">`, Diff(nil, text, options("a.md")))
	assert.Regexp(t, `<li value="1">.*<li>.*<li value="47">`, Render(text, options("a.md")), "a reader's list counts up where a number repeats")
}

func TestFoldsHideNoChangeAndKeepItsItem(t *testing.T) {
	rows := func(format string) (text string) {
		for i := range 20 {
			text += fmt.Sprintf(format, i)
		}
		return text
	}
	assert.NotContains(t, diff("a|\n-|\n"+rows("the row numbered %d|\n"), "a|b\n-|-\n"+rows("the row numbered %d|yes\n")), "pr-fold")
	list := "- Never:\n" + rows("  - do the thing numbered %d\n")
	assert.Regexp(t, `^<div class="pr-doc"><ul><li><p>Never:</p></li></ul><details`, diff(list+"  - wait ten days", list+"  - wait two days"))
}

func TestEditsAreFoundPastALongInsertion(t *testing.T) {
	var before, inserted, after string
	for i := range 3 * window {
		before += fmt.Sprintf("a%[1]d b%[1]d c%[1]d old\n\n", i)
		after += fmt.Sprintf("a%[1]d b%[1]d c%[1]d new\n\n", i)
		inserted += fmt.Sprintf("x%d\n\n", i)
	}
	assert.Equal(t, 3*3*window, requireBothRenderings(t, before, inserted+after))
}

// draft is a document that a test can edit in small ways. None of its words occurs twice.
type draft struct {
	*rand.Rand
	parts []*draftPart
	count int
}

type draftPart struct {
	// prefix starts the first line. A part with a fence is code, and one with alignments a table.
	prefix, fence string
	alignments    []string
	rows          [][]string
}

var (
	prefixes = []string{"", "", "> ", "- ", "3. ", "47. ", "> - ", "- > ", "1. - "}
	headings = []string{"# ", "## ", "> ### "}
)

func (d *draft) of(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d *draft) words(n int) (words []string) {
	for range n {
		d.count++
		words = append(words, fmt.Sprintf("word%d", d.count))
	}
	return words
}

func newDraft(seed uint64) *draft {
	d := &draft{Rand: rand.New(rand.NewPCG(seed, 0))}
	for range 1 + d.IntN(8) {
		p, rows, width := &draftPart{prefix: d.of(prefixes...)}, 1, 8
		switch d.IntN(5) {
		case 0:
			p.fence, rows, width = "```sh", 6, 2
		case 1:
			p.alignments, rows, width = []string{"-", "-:", ":-"}, 4, 3
		case 2:
			p.prefix = d.of(headings...)
		}
		for range rows {
			p.rows = append(p.rows, d.words(width))
		}
		d.parts = append(d.parts, p)
	}
	return d
}

func (d *draft) String() string {
	var text strings.Builder
	for _, p := range d.parts {
		var lines []string
		for _, r := range p.rows {
			if p.alignments != nil {
				lines = append(lines, "|"+strings.Join(r, "|")+"|")
			} else {
				lines = append(lines, strings.Join(r, " "))
			}
		}
		if p.alignments != nil {
			lines = slices.Insert(lines, 1, "|"+strings.Join(p.alignments, "|")+"|")
		} else if p.fence != "" {
			lines = slices.Concat([]string{p.fence}, lines, []string{"```"})
		}
		indent := strings.Map(func(c rune) rune { return map[bool]rune{true: '>', false: ' '}[c == '>'] }, p.prefix)
		text.WriteString(p.prefix + strings.Join(lines, "\n"+indent) + "\n\n")
	}
	return text.String()
}

// edit makes one small change, and returns the most that its diff may mark.
func (d *draft) edit() int {
	const gaps = 2 // a quote may come to stand beside two others
	at := d.IntN(len(d.parts))
	p := d.parts[at]
	r := p.rows[d.IntN(len(p.rows))]
	i, how := d.IntN(len(r)), d.IntN(6)
	switch {
	case how == 0:
		r[i] = d.words(1)[0]
		return 4 // a line of code is shown twice
	case how == 1 && len(p.rows) > 1:
		p.prefix = d.of(prefixes...)
		return 1 + gaps
	case how == 1:
		p.prefix = d.of(slices.Concat(prefixes, headings)...)
		return 1 + gaps
	case p.fence != "":
		p.fence = d.of("```", "```go", "```sh ignore")
		return 2
	case p.alignments != nil:
		return d.editColumn(p, i, how)
	case how == 2 && len(r) == 8 && !strings.Contains(p.prefix, "#"):
		p.rows[0], d.parts = r[:4:4], slices.Insert(d.parts, at+1, &draftPart{prefix: d.of(prefixes...), rows: [][]string{r[4:]}})
		return 2 + gaps
	}
	r[i] = fmt.Sprintf(d.of("**%s**", "`%s`", "~~%s~~", "[%s](a.md)", "%s[^a]"), r[i])
	return 2
}

func (d *draft) editColumn(p *draftPart, i, how int) int {
	each := func(change func(cells []string, fresh string) []string) {
		p.alignments = change(p.alignments, "-")
		for j := range p.rows {
			p.rows[j] = change(p.rows[j], d.words(1)[0])
		}
	}
	switch {
	case how == 2:
		each(func(cells []string, fresh string) []string { return slices.Insert(cells, i, fresh) })
		return len(p.rows)
	case how == 3 && len(p.alignments) > 1:
		each(func(cells []string, _ string) []string { return slices.Delete(cells, i, i+1) })
		return len(p.rows)
	case how == 4:
		each(func(cells []string, _ string) []string { return slices.Concat(cells[i:i+1], cells[:i], cells[i+1:]) })
	default:
		p.alignments[i] = d.of("-", ":-", ":-:", "-:")
	}
	return 1
}

func TestOneSmallEditMarksLittle(t *testing.T) {
	t.Parallel()
	for seed := range uint64(250) {
		d := newDraft(seed)
		before, most := d.String(), d.edit()
		after := d.String()
		require.LessOrEqual(t, requireBothRenderings(t, before, after), most, "seed %d\n%s", seed, diff(before, after))
		require.LessOrEqual(t, requireBothRenderings(t, after, before), most, "seed %d, undone\n%s", seed, diff(after, before))
	}
}

func TestManyEditsGiveBackBothRenderings(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		d := newDraft(seed)
		before := d.String()
		for range 12 {
			d.edit()
		}
		p := d.parts[d.IntN(len(d.parts))]
		p.rows = append(p.rows, d.words(len(p.rows[0])))
		d.parts[0], d.parts[len(d.parts)/2] = d.parts[len(d.parts)/2], d.parts[0]
		requireBothRenderings(t, before, d.String())
		requireBothRenderings(t, d.String(), before)
	}
}
