// Package markdown parses GitHub-flavoured Markdown at a bounded cost, and says
// what a document links to and what an ordinary rendering of it would hide.
// Findings and review pages share it, so they see the same document.
package markdown

import (
	"bytes"
	"fmt"
	"html"
	"path"
	"regexp"
	"sort"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"anteroom/service/internal/text/frontmatter"
)

var commonMark = goldmark.New(
	goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList),
	goldmark.WithParserOptions(
		parser.WithBlockParsers(util.Prioritized(nestingGuard{}, -1), util.Prioritized(itemParser{parser.NewListItemParser()}, 399),
			util.Prioritized(footnoteParser{extension.NewFootnoteBlockParser()}, 999)),
		parser.WithParagraphTransformers(util.Prioritized(paragraphGuard{}, -1)),
		parser.WithInlineParsers(util.Prioritized(inlineGuard{}, -1), util.Prioritized(footnoteMarkParser{}, 101),
			util.Prioritized(addressParser{extension.NewLinkifyParser()}, 999)),
	),
).Parser()

var characterReference = regexp.MustCompile(`^&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});`)

// Is reports whether a file of that name is Markdown.
func Is(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".mdx", ".mdc", ".markdown":
		return true
	}
	return false
}

var forgeTemplate = regexp.MustCompile(`(?i)(?:^|/)\.(?:github|gitlab)/(?:issue|pull_request|merge_request)_templates?(?:\.md|/[^/]+)$`)

// Rendered reports whether a file of that name is shown rendered. A forge's template for
// issues or pull requests is Markdown that people fill in as source, so it is shown so.
func Rendered(name string) bool { return Is(name) && !forgeTemplate.MatchString(name) }

// Document is a parsed file.
type Document struct {
	// Matter is the front matter, if HasMatter.
	Matter    frontmatter.Block
	HasMatter bool
	// Body is the rest, with LF line ends. Root's positions refer to it.
	Body []byte
	Root ast.Node

	firstLine int
	newlines  []int
}

// Parse reads a document. It fails only past a limit, which its error names.
func Parse(content []byte) (doc *Document, err error) {
	if len(content) > MaxBytes {
		return nil, limitError(fmt.Sprintf("it is longer than %d bytes", MaxBytes))
	}
	d := &Document{}
	d.Matter, d.HasMatter = frontmatter.Find(content)
	d.firstLine = 1 + bytes.Count(content[:d.Matter.End], []byte("\n"))
	if d.Body = content[d.Matter.End:]; bytes.IndexByte(d.Body, '\r') >= 0 {
		d.Body = bytes.ReplaceAll(d.Body, []byte("\r\n"), []byte("\n"))
	}
	if bytes.Count(bytes.TrimSuffix(d.Body, []byte("\n")), []byte("\n")) >= MaxLines {
		return nil, limitError(fmt.Sprintf("it has more than %d lines", MaxLines))
	}
	end := 0
	for line := range bytes.Lines(d.Body) {
		end += len(line)
		d.newlines = append(d.newlines, end)
	}

	// The guards panic, because the parser has no other way to stop.
	defer func() {
		switch value := recover().(type) {
		case nil:
		case limitError:
			err = value
		default:
			err = limitError("the parser cannot read it")
		}
	}()
	remaining, context := newBudget(len(d.Body), len(d.newlines)), parser.NewContext()
	context.Set(budgetKey, remaining)
	context.Set(footnotesKey, map[string]bool{})
	d.Root = commonMark.Parse(text.NewReader(d.Body), parser.WithContext(context))
	remaining.checkTree(d.Root, 0)
	return d, nil
}

// Line returns the file's line, counted from 1, of an offset into Body.
func (d *Document) Line(offset int) int {
	return d.firstLine + min(sort.SearchInts(d.newlines, offset+1), max(len(d.newlines)-1, 0))
}

// Markup returns the source of an HTML block or of inline HTML.
func (d *Document) Markup(n ast.Node) []byte {
	switch n := n.(type) {
	case *ast.RawHTML:
		return n.Segments.Value(d.Body)
	case *ast.HTMLBlock:
		markup := n.Lines().Value(d.Body)
		if n.HasClosure() {
			markup = append(markup, n.ClosureLine.Value(d.Body)...)
		}
		return markup
	}
	return nil
}

// Surplus returns what a table row has after its last column. Renderers drop it.
func (d *Document) Surplus(row ast.Node) []byte {
	last := row.LastChild()
	if last == nil || last.Lines().Len() == 0 {
		return nil
	}
	rest, _, _ := bytes.Cut(d.Body[last.Lines().At(0).Stop:], []byte("\n"))
	return bytes.Trim(rest, " \t|")
}

// Unescape resolves the backslash escapes and character references of source
// text, each once.
func Unescape(source []byte) string {
	if !bytes.ContainsAny(source, `\&`) {
		return string(source)
	}
	var out strings.Builder
	for i := 0; i < len(source); i++ {
		c := source[i]
		if c == '\\' && i+1 < len(source) && util.IsPunct(source[i+1]) {
			i++
			c = source[i]
		} else if c == '&' {
			if reference := characterReference.Find(source[i:]); reference != nil {
				out.WriteString(html.UnescapeString(string(reference)))
				i += len(reference) - 1
				continue
			}
		}
		out.WriteByte(c)
	}
	return out.String()
}
