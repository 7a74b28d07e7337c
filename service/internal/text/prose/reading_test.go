package prose

import (
	"html/template"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// reading is one version of a document, as a page shows it: a line for each block, with
// its frames, its words and their styles. It is read from the HTML alone.
type reading struct {
	// version is removed for the old one, and added for the new.
	version state
	blocks  []string
	// frames names the open ones. An item is an indent after its first block.
	frames []string
}

func read(page template.HTML, version state) []string {
	r := &reading{version: version}
	r.children(parsed(page))
	for i, b := range r.blocks {
		r.blocks[i] = styled(b)
	}
	return r.blocks
}

func parsed(page template.HTML) *html.Node {
	root, _ := html.Parse(strings.NewReader(string(page)))
	return root
}

func attribute(n *html.Node, name string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}

func has(n *html.Node, classes ...string) bool {
	return n != nil && slices.ContainsFunc(strings.Fields(attribute(n, "class")), func(c string) bool { return slices.Contains(classes, c) })
}

// lacks reports whether an element is not part of the version.
func (r *reading) lacks(n *html.Node) bool {
	if r.version == removed {
		return has(n, "pr-added") || n.Data == "ins" && !has(n, "pr-format")
	}
	return has(n, "pr-removed") || n.Data == "del"
}

func (r *reading) children(parent *html.Node) {
	for n := range parent.ChildNodes() {
		switch {
		case n.Type != html.ElementNode, r.lacks(n), n.Data == "summary", isSpelling(n), has(n, "pr-notice", "pr-form", "pr-marker"):
		case n.Data == "li":
			r.framed(r.marker(n), n)
		case n.Data == "blockquote", has(n, "pr-alert"):
			r.framed("quote", n)
		case has(n, "pr-footnote"):
			r.framed("footnote", n)
		case n.Data == "p", has(n, "pr-h", "pr-label", "pr-gap", "pr-rule", "pr-table", "pr-code", "pr-hidden"):
			r.block(n)
		default:
			r.children(n)
		}
	}
}

func (r *reading) framed(name string, n *html.Node) {
	r.frames = append(r.frames, name)
	r.children(n)
	r.frames = r.frames[:len(r.frames)-1]
}

func (r *reading) marker(li *html.Node) string {
	marker := attribute(li, "value")
	switch {
	case has(li, "pr-continued"):
		return "indent"
	case has(li.FirstChild, "pr-marker"):
		if marker = strings.TrimSuffix(r.words(li.FirstChild), "."); marker == "" {
			return "indent"
		}
	case li.Parent.Data == "ul":
		marker = "•"
	case marker == "":
		return r.marker(li.PrevSibling)
	}
	if marker == "•" {
		return "bullet"
	}
	return "item " + marker
}

func (r *reading) block(n *html.Node) {
	parts := slices.Clone(r.frames)
	if has(n, "pr-h") {
		parts = append(parts, "heading "+string(attribute(n, "aria-level")[0]-2))
	}
	form := strings.Join(parts, " › ")
	if has(n.PrevSibling, "pr-form") {
		form = r.words(n.PrevSibling)
	}
	r.pass()
	switch form {
	case "same paragraph":
		r.blocks[len(r.blocks)-1] += r.text(n, nil)
		return
	case "paragraph", "no indent":
		form = ""
	}
	content := ""
	switch {
	case has(n, "pr-table"):
		content = "table" + r.table(n)
	case has(n, "pr-code", "pr-hidden"):
		content = "code " + attribute(n, "data-label")
		for l := range n.Descendants() {
			if has(l, "pr-line") && !r.lacks(l) {
				content += "\n" + r.words(l)
			} else if has(l, "pr-info") {
				content += r.words(l)
			}
		}
	case has(n, "pr-label", "pr-gap", "pr-rule"):
		content = strings.Fields(attribute(n, "class"))[0] + " " + r.words(n)
	default:
		content = r.text(n, nil)
	}
	r.blocks = append(r.blocks, form+": "+content)
}

// pass notes that the open items have had their first block.
func (r *reading) pass() {
	for i, f := range r.frames {
		if f != "quote" && f != "footnote" {
			r.frames[i] = "indent"
		}
	}
}

func (r *reading) table(t *html.Node) (text string) {
	var rows [][]*html.Node
	for n := range t.Descendants() {
		if n.Data == "tr" && n.Type == html.ElementNode && !r.lacks(n) && attribute(n.FirstChild, "colspan") == "" {
			rows = append(rows, slices.Collect(n.ChildNodes()))
		}
	}
	for i, head := range rows[0] {
		arrived := func(n *html.Node) bool { return has(n, "pr-moved") && !has(n, "pr-removed") }
		if r.lacks(head) || r.version == removed && arrived(head) {
			continue
		}
		if has(head, "pr-moved") && r.version == removed {
			i = slices.IndexFunc(rows[0], func(n *html.Node) bool { return arrived(n) && r.text(n, nil) == r.text(head, nil) })
		}
		alignment := "not aligned"
		for class, name := range map[string]string{"pr-left": "left", "pr-center": "centred", "pr-right": "right"} {
			if has(rows[0][i], class) {
				alignment = name
			}
		}
		if last := rows[0][i].LastChild; has(last, "pr-form") {
			alignment = r.words(last)
		}
		text += "\n" + alignment
		for _, cells := range rows {
			text += " | " + r.text(cells[i], nil)
		}
	}
	return text
}

func (r *reading) words(parent *html.Node) (text string) {
	for n := range parent.ChildNodes() {
		if n.Type == html.TextNode {
			text += n.Data
		} else if !r.lacks(n) {
			text += r.words(n)
		}
	}
	return text
}

var styleNames = map[string]string{
	"a": "a link", "pr-dead": "a link", "sup": "a footnote", "strong": "bold", "em": "italic", "s": "struck out",
	"code": "code", "pr-markup": "HTML", "pr-image": "a picture",
}

// text puts each stretch's styles before it, between NULs. It leaves out where links lead,
// which shows only where that changed.
func (r *reading) text(parent *html.Node, styles []string) (text string) {
	for n := range parent.ChildNodes() {
		switch class := attribute(n, "class"); {
		case n.Type == html.TextNode:
			text += inStyles(strings.TrimSuffix(n.Data, "↵"), styles)
		case r.lacks(n), class == "pr-target", class == "pr-form":
		case n.Data == "br":
			text += inStyles("\n", nil)
		case class == "pr-format" && r.version == removed:
			if was := strings.TrimPrefix(attribute(n, "title"), "Was "); was != "a title" {
				text += inStyles(r.words(n), strings.Split(was, ", "))
			}
		default:
			text += r.text(n, append(slices.Clone(styles), styleNames[n.Data], styleNames[class]))
		}
	}
	return text
}

// inStyles leaves out a link where none can be seen: on a space, or on a mark that has its own style.
func inStyles(text string, styles []string) string {
	styles = slices.DeleteFunc(slices.Sorted(slices.Values(styles)), func(s string) bool { return s == "" || s == "plain" })
	unlinked := "\x00{" + strings.Join(slices.DeleteFunc(slices.Clone(styles), func(s string) bool { return s == "a link" }), ",") + "}\x00"
	own := "\x00{" + strings.Join(styles, ",") + "}\x00"
	if slices.Contains(styles, "a footnote") {
		own = unlinked
	}
	var out strings.Builder
	for i, word := range strings.Split(text, " ") {
		if i > 0 {
			out.WriteString(unlinked + " ")
		}
		if word != "" {
			out.WriteString(own + word)
		}
	}
	return out.String()
}

// styled keeps only the styles that differ from those before.
func styled(block string) string {
	parts, last := strings.Split(block, "\x00"), "{}"
	for i := 1; i < len(parts); i += 2 {
		if parts[i] == last {
			parts[i] = ""
		} else {
			last = parts[i]
		}
	}
	return strings.Join(parts, "")
}

// markedWords counts the words of a page that are marked, and the notes on form.
func markedWords(n *html.Node) (count int) {
	switch {
	case isSpelling(n):
		return 0
	case has(n, "pr-form", "pr-marker"):
		return 1
	case has(n, "pr-added", "pr-removed") || n.Type == html.ElementNode && (n.Data == "ins" || n.Data == "del"):
		for text := range n.Descendants() {
			if text.Type == html.TextNode {
				count += len(strings.Fields(text.Data))
			}
		}
		return max(count, 1)
	}
	for child := range n.ChildNodes() {
		count += markedWords(child)
	}
	return count
}

// foldedMarks counts the marks that a closed fold hides. The empty cells of a column that came or went are none.
func foldedMarks(n *html.Node, folded bool) (count int) {
	isMark := n.Type == html.ElementNode && (n.Data == "ins" || n.Data == "del") || has(n, "pr-added", "pr-removed", "pr-changed")
	if folded && isMark && (n.Data != "td" || n.FirstChild != nil) {
		return 1
	}
	for child := range n.ChildNodes() {
		count += foldedMarks(child, folded || has(n, "pr-fold", "pr-fold-rows"))
	}
	return count
}
