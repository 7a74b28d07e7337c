package prose

import (
	"html/template"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"pgregory.net/rapid"
)

// requireTrueLines finds each word's line as a script does: by the nearest mark before it.
func requireTrueLines(t require.TestingT, page template.HTML, before, after string) {
	type element struct{ old bool }
	open, marks := []element{{}}, map[string]int{}
	for tokens := html.NewTokenizer(strings.NewReader(string(page))); tokens.Next() != html.ErrorToken; {
		switch token, e := tokens.Token(), open[len(open)-1]; {
		case token.Type == html.EndTagToken:
			open = open[:len(open)-1]
		case token.Type == html.StartTagToken && token.Data != "br" && token.Data != "img":
			for _, a := range token.Attr {
				marks[a.Key], _ = strconv.Atoi(a.Val)
				e.old = e.old || token.Data == "del" || strings.Contains(a.Val, "pr-removed")
			}
			open = append(open, e)
		case token.Type == html.TextToken:
			text, line := after, marks["data-line"]
			if e.old {
				text, line = before, marks["data-old-line"]
			}
			for _, word := range numbered.FindAllString(token.Data, -1) {
				above, _, _ := strings.Cut(text, word)
				require.Equal(t, 1+strings.Count(above, "\n"), line, "%s in %q\n%s", word, text, page)
			}
		}
	}
}

func TestEveryWordHasItsTrueLine(t *testing.T) {
	t.Parallel()
	wrapped := []string{"@ *@\n@* @\n", "`@\n@`\n", "@ <b\nx=\"@\">\n", "[@\n@](a)\n", "**@**\n", "@\\\n"}
	rapid.Check(t, func(t *rapid.T) {
		before, after := edited(t, slices.Concat(shapes, wrapped, linkShapes))
		o := options("a.md")
		o.Source = rapid.Bool().Draw(t, "source")
		requireTrueLines(t, Diff([]byte(before), []byte(after), o), before, after)
		requireTrueLines(t, Render([]byte(after), o), "", after)
	})
}
