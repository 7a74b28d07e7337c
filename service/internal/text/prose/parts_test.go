package prose

import (
	"fmt"
	"html/template"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
)

func inParts(name string) Options {
	return Options{Path: name, Part: func(from int) string { return "/files/" + strconv.Itoa(from) }}
}

var nextPart = regexp.MustCompile(`<a href="/files/(\d+)">Show the next part`)

// allParts follows the links from part to part, and returns the text of the lines that lack a class.
func allParts(t *testing.T, show func(Options) template.HTML, without string) (text string, parts int) {
	var all strings.Builder
	for o := inParts("a.txt"); ; {
		page := string(show(o))
		require.LessOrEqual(t, len(page), MaxHTML)
		parts++
		class := ""
		for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
			token := tokens.Token()
			kept := strings.Contains(class, "pr-line") && !strings.Contains(class, without)
			switch {
			case token.Type == html.StartTagToken && token.Data == "div":
				class = token.Attr[0].Val
			case token.Type == html.TextToken && kept:
				all.WriteString(token.Data)
			case token.Type == html.EndTagToken && token.Data == "div":
				if kept && !strings.Contains(class, "pr-cut") {
					all.WriteByte('\n')
				}
				class = ""
			}
		}
		next := nextPart.FindStringSubmatch(page)
		if next == nil {
			return all.String(), parts
		}
		o.From, _ = strconv.Atoi(next[1])
	}
}

func randomWords(seed uint64, size, perLine int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	for i := 1; text.Len() < size; i++ {
		if fmt.Fprintf(&text, `"<é%d>"&'`, random.IntN(1000)); i%perLine == 0 {
			text.WriteByte('\n')
		}
	}
	return text.String() + ".\n"
}

func TestEveryByteIsInSomePart(t *testing.T) {
	t.Parallel()
	for name, perLine := range map[string]int{"lines": 10, "one line": 1 << 30} {
		before, after := randomWords(1, 1<<20, perLine), randomWords(2, 3<<19, perLine)
		changed := func(o Options) template.HTML { return Diff([]byte(before), []byte(after), o) }
		for _, c := range []struct {
			show          func(Options) template.HTML
			without, want string
		}{
			{changed, "pr-added", before}, {changed, "pr-removed", after},
			{func(o Options) template.HTML { return Render([]byte(after), o) }, "pr-removed", after},
		} {
			text, parts := allParts(t, c.show, c.without)
			assert.True(t, text == c.want, name)
			assert.Greater(t, parts, 1, name)
		}
	}
}

func TestAnEditOfALongTextIsOnItsFirstPart(t *testing.T) {
	t.Parallel()
	for _, perLine := range []int{10, 1 << 30} {
		text := randomWords(1, 3<<20, perLine)
		before, after := []byte(text+"the old end\n"), []byte("start "+text+"the new end\n")
		page := string(Diff(before, after, inParts("a.txt")))
		require.Less(t, len(page), 300<<10)
		assert.Contains(t, page, "<ins>start </ins>")
		assert.Contains(t, page, "<ins>new</ins>")

		leftOut := regexp.MustCompile(`unchanged, and left out. <a href="/files/(\d+)">`).FindStringSubmatch(page)
		require.NotNil(t, leftOut)
		o := inParts("a.txt")
		o.From, _ = strconv.Atoi(leftOut[1])
		assert.Greater(t, len(Diff(before, after, o)), 3<<20)
	}
}

func TestPiecesAreShortAndWhole(t *testing.T) {
	for _, text := range []string{strings.Repeat("a", 100_000), strings.Repeat("𝄞", 30_000), strings.Repeat("\x80", 50_000), randomWords(3, 100_000, 1<<30)} {
		joined := ""
		for piece, last := range pieces(text) {
			joined += piece
			require.LessOrEqual(t, len(piece), maxLineBytes)
			require.Equal(t, utf8.ValidString(text), utf8.ValidString(piece))
			require.Equal(t, len(joined) == len(text), last)
		}
		require.True(t, joined == text)
	}
}

func TestWhatIsTooLongToRenderIsShownAsSource(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a long target", "references", "hidden in prose", "too many cells"} {
		text := costlyTexts[name].text(600<<10, "x")
		for _, page := range []template.HTML{Render(text, options("a.md")), Diff(nil, text, options("a.md"))} {
			assert.True(t, strings.Contains(string(page), "shown as source, because"), name)
			assert.True(t, strings.Contains(string(page), "pr-source"), name)
		}
	}
}
