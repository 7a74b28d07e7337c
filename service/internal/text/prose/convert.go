package prose

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"

	"anteroom/service/internal/text/markdown"
)

// maxInlineBytes bounds the text and runs of one document. References and invisible
// characters can make them many times its size.
const maxInlineBytes = 6 << 20

// converter makes blocks of a parsed document.
type converter struct {
	doc *markdown.Document
	// room is what is left of maxInlineBytes. Below zero, the blocks are not whole.
	room int
}

func fromMarkdown(content []byte) (*block, error) {
	doc, err := markdown.Parse(content)
	if err != nil {
		return nil, err
	}
	c, root := &converter{doc, maxInlineBytes}, &block{kind: document}
	if doc.HasMatter {
		if bytes.Count(content, []byte("\n")) > markdown.MaxLines { // the parser counts only those after it
			return nil, errTooLong
		}
		root.children = []*block{verbatim(hidden, "front matter", "yaml", string(doc.Matter.YAML), 2)}
	}
	if c.withChildren(root, doc.Root); c.room < 0 {
		return nil, errTooLong
	}
	return root, nil
}

// withChildren takes the parser's tree apart as it goes, so that the two trees are never both whole.
func (c *converter) withChildren(b *block, parent ast.Node) *block {
	b.children = slices.Grow(b.children, parent.ChildCount())
	for n := parent.FirstChild(); n != nil; n = parent.FirstChild() {
		child := c.block(n)
		parent.RemoveChild(parent, n)
		// What is left of a paragraph of definitions is empty.
		if child.kind != paragraph || child.size > 0 {
			b.children = append(b.children, child)
		}
	}
	return b.sealed()
}

func (c *converter) block(n ast.Node) *block {
	doc := c.doc
	b := &block{kind: paragraph, line: int32(doc.Line(n.Pos()))}
	switch n := n.(type) {
	case *ast.Blockquote:
		return c.quote(n, b)
	case *east.Footnote:
		b.kind, b.variant = footnote, string(n.Ref)
	case *ast.List:
		return c.list(n)
	case *ast.ListItem:
		b.kind = item
	case *east.Table:
		b.kind, b.variant = table, strconv.Itoa(len(n.Alignments))
	case *east.TableHeader:
		b.kind, b.variant = row, "head"
	case *east.TableRow:
		b.kind = row
	case *east.TableCell:
		b.kind, b.hint, b.line = cell, n.Alignment.String(), int32(doc.Line(n.Parent().Pos()))
	case *ast.Heading:
		b.kind, b.variant = heading, strconv.Itoa(n.Level)
	case *ast.ThematicBreak:
		b.kind = rule
	case *ast.CodeBlock:
		return verbatim(code, "", "", string(n.Lines().Value(doc.Body)), b.line)
	case *ast.FencedCodeBlock:
		var info string
		if n.Info != nil {
			info = string(n.Info.Segment.Value(doc.Body))
		}
		return verbatim(code, info, languages[strings.ToLower(string(n.Language(doc.Body)))], string(n.Lines().Value(doc.Body)), b.line+1)
	case *ast.HTMLBlock:
		label := "HTML"
		if n.HTMLBlockType == ast.HTMLBlockType2 {
			label = "HTML comment"
		}
		return verbatim(hidden, label, "", string(doc.Markup(n)), b.line)
	case *ast.LinkReferenceDefinition:
		return verbatim(hidden, "link definition", "", string(n.Lines().Value(doc.Body)), b.line)
	default:
		if n.Lines().Len() > 0 {
			b.line = int32(doc.Line(n.Lines().At(0).Start))
		}
	}
	if !b.kind.isLeaf() {
		return c.withChildren(b, n)
	}
	b.text = c.inline(n, b.line)
	return b.sealed()
}

var alertMark = regexp.MustCompile(`(?i)^\[!(note|tip|important|warning|caution)\]\s*$`)

// quote makes an alert of a quote whose first line is only a mark such as [!NOTE].
func (c *converter) quote(n *ast.Blockquote, b *block) *block {
	b.kind = quote
	first, ok := n.FirstChild().(*ast.Paragraph)
	c.withChildren(b, n)
	if !ok || first.Lines().Len() == 0 || len(b.children) == 0 {
		return b
	}
	firstLine, opening := first.Lines().At(0), b.children[0]
	mark := alertMark.FindSubmatch(firstLine.Value(c.doc.Body))
	if mark == nil || !strings.HasPrefix(opening.text.text, "[!") { // a definition can make it a link
		return b
	}
	b.kind, b.variant = alert, strings.ToLower(string(mark[1]))
	opening.text, opening.line = opening.text.from(len("[!] ")+len(b.variant)), opening.line+1
	if opening.sealed().size == 0 {
		b.children = b.children[1:]
	}
	return b.sealed()
}

func (c *converter) list(n *ast.List) *block {
	b := &block{kind: list, variant: "ul"}
	if n.IsOrdered() {
		b.variant = "ol"
	}
	for i, child := range c.withChildren(b, n).children {
		child.number = int32(n.Start + i)
	}
	return b
}
