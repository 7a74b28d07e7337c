package prose

import (
	"html/template"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"anteroom/service/internal/text/invisible"
)

var (
	ourTags       = strings.Fields("div p blockquote ul ol li table tbody tr td th details summary code strong em s span a img br ins del sup")
	ourAttributes = strings.Fields("class data-line data-old-line data-label value dir role aria-level id tabindex colspan title rel href src alt loading")
	ourAddress    = regexp.MustCompile(`^(https?:|mailto:|/files/|/raw/|#doc-)`)
)

// sides checks that a page holds our markup alone, and reads both versions back from it.
func sides(t require.TestingT, page template.HTML) (before, after string) {
	var old, now strings.Builder
	type element struct {
		tag      string
		old, now bool
	}
	open := []element{{old: true, now: true}}
	for tokens := html.NewTokenizer(strings.NewReader(string(page))); tokens.Next() != html.ErrorToken; {
		token, e := tokens.Token(), open[len(open)-1]
		text := ""
		switch token.Type {
		case html.TextToken:
			text = token.Data
		case html.StartTagToken:
			e.tag = token.Data
			require.Contains(t, ourTags, e.tag)
			class := ""
			for _, a := range token.Attr {
				require.Contains(t, ourAttributes, a.Key)
				switch a.Key {
				case "href", "src":
					require.Regexp(t, ourAddress, a.Val)
				case "class":
					class = a.Val
				}
			}
			ours := e.tag == "summary" || class == "pr-notice" || isSpelling(&html.Node{Attr: token.Attr})
			e.old = e.old && !ours && !strings.Contains(class, "pr-added") && (e.tag != "ins" || class == "pr-format")
			e.now = e.now && !ours && !strings.Contains(class, "pr-removed") && e.tag != "del"
			if e.tag != "br" && e.tag != "img" {
				open = append(open, e)
			}
		case html.EndTagToken:
			require.Equal(t, e.tag, token.Data)
			if open = open[:len(open)-1]; e.tag == "code" {
				text = "\n"
			}
		default:
			require.Fail(t, "not our markup", token.String())
		}
		if e.old {
			old.WriteString(text)
		}
		if e.now {
			now.WriteString(text)
		}
	}
	require.Len(t, open, 1)
	return old.String(), now.String()
}

// Each @ becomes a word that occurs nowhere else. Links, whose targets show only
// where they change, come apart.
var (
	shapes = []string{
		"@ @ @ @.\n\n", "# @ @\n", "@\n===\n", "- @ @\n", "  - @ *@*\n", "1. @\n", "> @ **@** `@`\n", "\n", "---\n", "    @\n",
		"```@ @\n@\n```\n", "<!-- @ -->\n", "<div title=\"@\">\n@\n\n", "@ <b x=\"@\">@</b>\n", "\n@|@\n-|-\n@|@|@\n", "@|@\n",
		"- [ ] @\n", "@  \n@\n", "~~@~~\n", "\n[@]: @ \"@\"\n\n",
		"\n[^@]: @ @\n", "@[^a]\n", "[^a]: @\n", "\n> [!NOTE]\n> @\n", "> [!TIP] @\n",
	}
	linkShapes = []string{"[@](@ \"@\")\n", "![@](@.png '@')\n", "![@ [@](@)](@)\n", "[![@](@)](@)\n", "<https://@.test>\n"}
	numbered   = regexp.MustCompile(`w\d+x`)
)

func drawn(t *rapid.T, from []string, count *int) []string {
	all := rapid.SliceOfN(rapid.SampledFrom(from), 0, 30).Draw(t, "shapes")
	for i := range all {
		for strings.Contains(all[i], "@") {
			*count++
			all[i] = strings.Replace(all[i], "@", "w"+strconv.Itoa(*count)+"x", 1)
		}
	}
	return all
}

func edited(t *rapid.T, shapes []string) (before, after string) {
	count := 0
	old := drawn(t, shapes, &count)
	now := slices.Clone(old)
	for _, piece := range drawn(t, shapes, &count) {
		at := rapid.IntRange(0, len(now)).Draw(t, "at")
		switch how := rapid.IntRange(0, 3).Draw(t, "how"); {
		case how == 0 || at == len(now):
			now = slices.Insert(now, at, piece)
		case how == 1:
			now = slices.Delete(now, at, at+1)
		case how == 2:
			now[0], now[at] = now[at], now[0]
		default:
			now[at] = strings.Replace(now[at], "w", "w0", 1)
		}
	}
	return strings.Join(old, ""), strings.Join(now, "")
}

func TestBothVersionsCanBeReadFromTheDiff(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := edited(t, shapes)
		old, now := sides(t, Diff([]byte(before), []byte(after), options("a.md")))
		require.Equal(t, numbered.FindAllString(before, -1), numbered.FindAllString(old, -1), "%q", before)
		require.Equal(t, numbered.FindAllString(after, -1), numbered.FindAllString(now, -1), "%q", after)
	})
}

func TestTheDiffGivesBackBothRenderings(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		before, after := edited(t, slices.Concat(shapes, linkShapes, []string{"-\n", ">\n", "   @\n", "7. - @\n", "> > @\n", "@|@|@\n:-|-|-:\n"}))
		requireBothRenderings(t, before, after)
	})
}

func TestANewDocumentShowsEveryWord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(drawn(t, slices.Concat(shapes, linkShapes), new(0)), "")
		_, shown := sides(t, Diff(nil, []byte(text), options("a.md")))
		require.Subset(t, numbered.FindAllString(shown, -1), numbered.FindAllString(text, -1), "%q", text)
	})
}

func FuzzDiff(f *testing.F) {
	f.Add(strings.Join(shapes, ""), strings.Join(linkShapes, ""))
	f.Add("[a](javascript:x) <script>\n", "![\"><img>](x\" \"y) \u202e\n```\"><\n")
	f.Add("a|b\n-|-\nc d|e\n", "a|b\n-|-\nc d\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		o := options("a.md")
		o.Colour = new(time.Second)
		sides(t, Render([]byte(after), o))
		rendered := Diff([]byte(before), []byte(after), o)
		_, shown := sides(t, rendered)
		require.False(t, strings.ContainsFunc(shown, invisible.Directional))
		if before != after && after != "" {
			require.Regexp(t, `<ins|<del|pr-added|pr-removed|pr-notice`, rendered, "a change without a sign")
		}

		o.Source = true
		old, now := sides(t, Diff([]byte(before), []byte(after), o))
		if both := before + after; utf8.ValidString(before) && utf8.ValidString(after) && !strings.ContainsFunc(both, invisible.Is) {
			require.Equal(t, strings.TrimSuffix(before, "\n"), strings.TrimSuffix(old, "\n"))
			require.Equal(t, strings.TrimSuffix(after, "\n"), strings.TrimSuffix(now, "\n"))
		}
	})
}
