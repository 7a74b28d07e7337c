package prose

import (
	"regexp"
	"slices"
	"strings"

	"anteroom/config/textfile"
)

// asWritten labels the source under a block whose rendering does not show all that changed.
const asWritten = "as written"

// spelling is the source of a block, which is what agents read.
type spelling struct {
	text string
	line int32
}

// spell shares out all of a document's lines among its blocks.
func spell(root *block, content []byte) {
	rest, at := string(textfile.TrimMark(content)), int32(1)
	for i, b := range root.children {
		text, first := rest, at
		for ; rest != "" && (i+1 == len(root.children) || at < root.children[i+1].firstLine()); at++ {
			_, rest, _ = strings.Cut(rest, "\n")
		}
		b.written = &spelling{strings.TrimRight(text[:len(text)-len(rest)], " \t\r\n"), first}
	}
}

func (b *block) firstLine() int32 {
	switch {
	case b.kind == table:
		return b.children[0].line
	case b.fenced:
		return b.line - 1
	}
	return b.line
}

// words leaves out what wrapping changes: white space, and the marks of a quote.
func (s *spelling) words(between string) string {
	var words strings.Builder
	for l := range strings.Lines(s.text) {
		for word := range strings.FieldsFuncSeq(strings.TrimLeft(l, " \t>"), func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }) {
			words.WriteString(word)
			words.WriteString(between)
		}
	}
	return words.String()
}

// unrendered finds an escape or an entity with the word after it, a link's label, and a styled description.
var unrendered = regexp.MustCompile(`(?:\\[[:punct:]]|&#?\w+;)[\w./-]*|\]\[[^][]*\]|!\[[^][]*[*_~<\x60][^][]*\]`)

// unshown returns the source that no edit of a block's rendered words would show.
func (b *block) unshown() []string {
	if b.written == nil || b.kind.holdsLines() {
		return nil
	}
	return unrendered.FindAllString(b.written.words(" "), -1)
}

// findRespelled notes the steps whose source changed in a way that their rendering hides.
func findRespelled(steps []step) {
	origins := map[string][]*block{}
	for _, s := range steps {
		if s.moved && s.old != nil {
			origins[s.old.key] = append(origins[s.old.key], s.old)
		}
	}
	for i, s := range steps {
		old, now := s.old, s.now
		if old == nil && s.moved && len(origins[now.key]) > 0 {
			old, origins[now.key] = origins[now.key][0], origins[now.key][1:]
		}
		if old == nil || now == nil || old.written == nil || now.written == nil || old.written.text == now.written.text {
			continue
		}
		if s.same && old.written.words("") != now.written.words("") || !s.same && !slices.Equal(old.unshown(), now.unshown()) {
			steps[i].same, steps[i].respelled = false, old.written
		}
	}
}

func (w *writer) respelling(was, is *spelling) {
	w.changedBlock(step{old: verbatim(hidden, asWritten, was.text, was.line), now: verbatim(hidden, asWritten, is.text, is.line)})
}
