package prose

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"anteroom/service/internal/text/invisible"
	"anteroom/service/internal/text/markdown"
)

// state says which side some text belongs to.
type state byte

const (
	unchanged state = iota
	added
	removed
)

func (s state) class() string { return [...]string{"", "pr-added", "pr-removed"}[s] }

// lineAttribute names the version whose lines count for such text.
func (s state) lineAttribute() string {
	if s == removed {
		return "data-old-line"
	}
	return "data-line"
}

// writer makes all the HTML. What comes from a document goes through escaped;
// put takes only constants and numbers.
type writer struct {
	Options
	out []byte
	// full is set once something did not fit. Nothing more is written then.
	full    bool
	diffing bool
	// marks counts the changes that a reader can see, and folded the open folds.
	marks, folded int
	inHead        bool
	anchors       map[string]int
}

// noticeBytes is kept free for what is said before and after the content.
const noticeBytes = 16 << 10

func (w *writer) put(parts ...string) {
	for _, part := range parts {
		if w.full = w.full || len(w.out)+len(part) > MaxHTML-noticeBytes; w.full {
			return
		}
		if len(w.out)+len(part) > cap(w.out) { // append alone grows in small steps, and leaves more garbage
			w.out = slices.Grow(w.out, min(len(w.out)+len(part), MaxHTML-len(w.out)))
		}
		w.out = append(w.out, part...)
	}
}

var escapes = [256]string{'&': "&amp;", '\'': "&#39;", '<': "&lt;", '>': "&gt;", '"': "&#34;"}

func (w *writer) escaped(text string) {
	text, done := strings.ToValidUTF8(text, "\uFFFD"), 0
	for i := 0; i < len(text) && !w.full; i++ {
		if escape := escapes[text[i]]; escape != "" {
			w.put(text[done:i], escape)
			done = i + 1
		}
	}
	w.put(text[done:])
}

// label writes text that has no markup of its own.
func (w *writer) label(text string) {
	for piece := range pieces(text) {
		if !w.full {
			w.inline(plain(piece), 0, -1, unchanged)
		}
	}
}

func (w *writer) attribute(name, value string) {
	w.put(" ", name, `="`)
	w.escaped(value)
	w.put(`"`)
}

var elements = [...]struct{ tag, class string }{
	document: {"div", "pr-doc"}, quote: {"blockquote", ""}, list: {"div", "pr-list"}, item: {"li", ""},
	alert: {"div", "pr-alert pr-alert-"}, footnote: {"div", "pr-footnote"},
	table: {"div", "pr-table"}, row: {"tr", ""}, cell: {"td", ""},
	source: {"div", "pr-source"}, code: {"div", "pr-code"}, hidden: {"div", "pr-hidden"}, line: {"div", "pr-line"},
	paragraph: {"p", ""}, heading: {"div", "pr-h pr-h"}, rule: {"div", "pr-rule"},
}

func (w *writer) tag(b *block) string {
	if b.kind == cell && w.inHead && b.size > 0 {
		return "th"
	}
	return elements[b.kind].tag
}

func (w *writer) open(root *block) { w.start(root, "", unchanged, nil) }

// start opens a block. was is the same block on the other side, if it is unchanged.
func (w *writer) start(b *block, class string, how state, was *block) {
	own := elements[b.kind].class
	switch b.kind {
	case line:
		if b.variant == cutLine {
			own += " pr-cut"
		}
	case heading, alert:
		own += b.variant
	case row:
		w.inHead = b.variant != ""
	case cell:
		if b.hint == "center" || b.hint == "right" {
			own = "pr-" + b.hint
		}
	}
	w.put("<", w.tag(b))
	if class = strings.TrimSpace(own + " " + class); class != "" {
		w.put(` class="`, class, `"`)
	}
	if b.kind.isLeaf() && b.kind != cell || b.kind == row {
		w.number(how.lineAttribute(), b.line)
	}
	switch b.kind {
	case line:
		if was != nil {
			w.number("data-old-line", was.line)
		}
	case item:
		w.number("value", b.number)
	case paragraph:
		w.put(` dir="auto"`)
	case heading:
		w.heading(b)
	case footnote:
		w.anchor(footnoteAnchor(b.variant))
	case hidden:
		w.attribute("data-label", b.variant)
	case table:
		w.put(` tabindex="0"><table`)
	}
	w.put(">")
	switch {
	case b.kind == line:
		w.put("<code>")
	case b.kind == code && b.variant != "":
		w.put(`<div class="pr-info">`)
		w.label(b.variant)
		w.put("</div>")
	case b.kind == alert, b.kind == footnote:
		w.put(`<div class="pr-label">`)
		w.label(b.variant)
		w.put("</div>")
	}
}

func (w *writer) end(b *block) {
	switch b.kind {
	case line:
		w.put("</code>")
	case table:
		w.put("</table>")
	}
	w.put("</", w.tag(b), ">")
}

// anchorPrefix keeps a document from taking an id that the page uses.
const anchorPrefix = "doc-"

// heading ranks below the page's own, and is named as forges name it.
func (w *writer) heading(b *block) {
	w.put(` dir="auto" role="heading"`)
	w.number("aria-level", int32(b.variant[0]-'0')+2)
	if w.diffing {
		return
	}
	var slug strings.Builder
	for i, r := range b.text.text {
		switch {
		case b.text.runs[b.text.at(i)].style&(atomic|markup|linkTitle) != 0:
		case r == ' ':
			slug.WriteByte('-')
		case r == '-' || r == '_' || unicode.In(r, unicode.L, unicode.N, unicode.M):
			slug.WriteRune(unicode.ToLower(r))
		}
	}
	w.anchor(slug.String())
}

// footnoteAnchor has a colon, which no heading's name has.
func footnoteAnchor(label string) string { return "fn:" + strings.ToLower(label) }

func (w *writer) anchor(name string) {
	if w.diffing {
		return
	}
	if w.anchors[name]++; w.anchors[name] > 1 {
		name += "-" + strconv.Itoa(w.anchors[name]-1)
	}
	w.attribute("id", anchorPrefix+name)
}

func (w *writer) block(b *block, class string, how state, was *block) {
	if w.full {
		return
	}
	w.start(b, class, how, was)
	if b.kind.isLeaf() {
		w.inline(b.shown(), 0, -1, how)
	} else {
		w.blocks(b, how)
	}
	w.end(b)
}

func (w *writer) blocks(parent *block, how state) {
	w.colour(parent)
	w.group(parent, func() {
		for _, b := range parent.children {
			w.block(b, "", how, nil)
		}
	})
}

// group wraps consecutive children in the element that HTML wants around them.
func (w *writer) group(parent *block, children func()) {
	switch parent.kind {
	case list:
		w.put("<", parent.variant, ">")
		defer w.put("</", parent.variant, ">")
	case table:
		w.put("<tbody>")
		defer w.put("</tbody>")
	}
	children()
}

var styleTags = []struct {
	style      style
	start, end string
}{
	{footnoteMark, "<sup>", "</sup>"},
	{strong, "<strong>", "</strong>"},
	{emphasis, "<em>", "</em>"},
	{struck, "<s>", "</s>"},
	{monospace, "<code>", "</code>"},
	{markup, `<span class="pr-markup">`, "</span>"},
	{target | linkTitle, `<span class="pr-target">`, "</span>"},
	{picture, `<span class="pr-image">`, "</span>"},
}

// inline writes the text between two offsets; -1 is its end.
func (w *writer) inline(in inline, from, to int, how state) {
	if to < 0 {
		to = len(in.text)
	}
	for i := in.at(from); from < to && !w.full; i++ {
		end := min(int(in.runs[i].end), to)
		if next := in.breaksFrom(from); len(next) > 0 && int(next[0].at) == from {
			w.lineMark(next[0].line, how)
		}
		w.run(in, from, end, in.runs[i], how)
		from = end
	}
}

// lineMark tells a script on which line of source the text after it is.
func (w *writer) lineMark(line int32, how state) {
	w.put("<span")
	w.number(how.lineAttribute(), line)
	w.put("></span>")
}

func (w *writer) run(in inline, from, to int, r run, how state) {
	text := in.text[from:to]
	switch {
	case r.style&unseen != 0 && len(text) > maxLineBytes:
		w.full = true // its description would be several times as long
		return
	case r.style&unseen != 0:
		w.put(`<span class="pr-invisible" title="Invisible characters">`)
		w.escaped(invisible.Describe(text))
		w.put("</span>")
		return
	case r.style&lineBreak != 0:
		w.put([...]string{"", "↵", "↵"}[how], "<br>")
		return
	case r.style&target != 0 && how == unchanged:
		return
	case r.style&picture != 0 && w.picture(text, r.href, how) && !w.diffing:
		return
	case r.style&footnoteMark != 0 && w.diffing: // the footnote is in the diff, and has no address there
	case r.colour != noColour:
		w.put(`<span class="`, r.colour.class(), `">`)
		defer w.put("</span>")
	case r.href != "" && strings.TrimSpace(text) != "":
		if address := w.address(r.href); address != "" {
			w.put(`<a rel="noreferrer"`)
			w.attribute("href", address)
			defer w.put("</a>")
		} else {
			w.put(`<span class="pr-dead"`)
			w.attribute("title", r.href)
			defer w.put("</span>")
		}
		w.put(">")
	}
	for _, t := range styleTags {
		if r.style&t.style != 0 {
			w.put(t.start)
		}
	}
	for _, next := range in.breaksFrom(from + 1) {
		if int(next.at) >= to {
			break
		}
		w.escaped(in.text[from:next.at])
		w.lineMark(next.line, how)
		from = int(next.at)
	}
	w.escaped(in.text[from:to])
	for i := range styleTags {
		if t := styleTags[len(styleTags)-1-i]; r.style&t.style != 0 {
			w.put(t.end)
		}
	}
}

// address returns where a link may lead, or "".
func (w *writer) address(destination string) string {
	name, fragment, local := markdown.Resolve(w.Path, destination)
	if !local {
		u, err := url.Parse(destination)
		if err != nil || u.Scheme != "https" && u.Scheme != "http" && u.Scheme != "mailto" {
			return ""
		}
		return u.String()
	}
	if fragment != "" {
		fragment = "#" + anchorPrefix + strings.ToLower(fragment)
	}
	switch {
	case name == w.Path && fragment != "" && !w.diffing:
		return fragment
	case w.Page == nil || leaves(name):
		return ""
	}
	return w.Page(name) + fragment
}

// picture shows an image of the repository. One from elsewhere would tell its host who is reading.
func (w *writer) picture(description, destination string, how state) bool {
	name, _, local := markdown.Resolve(w.Path, destination)
	if !local || leaves(name) || w.Image == nil {
		return false
	}
	address := w.Image(name, how == removed)
	if address != "" {
		w.put(`<img loading="lazy"`)
		w.attribute("src", address)
		w.attribute("alt", strings.TrimPrefix(description, "image: "))
		w.put(">")
	}
	return address != ""
}

func leaves(name string) bool { return name == ".." || strings.HasPrefix(name, "../") }
