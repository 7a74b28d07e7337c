package search

import (
	"bytes"
	"iter"

	"anteroom/service/internal/text/markdown"
)

type line struct {
	text           []byte
	number, offset int
	// heading is that of the line's section.
	heading   []byte
	isHeading bool
	// inFrontMatter is set between the fences.
	inFrontMatter bool
}

// linesOf knows just enough Markdown to find headings: a parser would take
// several times as long as indexing does.
func linesOf(path string, content []byte) iter.Seq[line] {
	return func(yield func(line) bool) {
		var (
			l          line
			fence      []byte // what ends the code block or front matter that the line is in
			isMarkdown = markdown.Is(path)
		)
		for text := range bytes.Lines(content) {
			l.text, l.number, l.isHeading = text, l.number+1, false
			switch bare := bytes.TrimSpace(text); {
			case !isMarkdown || len(bare) == 0:
			case fence != nil:
				if bytes.HasPrefix(bare, fence) && len(bytes.Trim(bare, string(fence[:1]))) == 0 {
					fence, l.inFrontMatter = nil, false
				}
			case bytes.HasPrefix(bare, []byte("```")) && !bytes.Contains(bytes.TrimLeft(bare, "`"), []byte("`")),
				bytes.HasPrefix(bare, []byte("~~~")), l.number == 1 && string(bare) == "---":
				fence = bare[:len(bare)-len(bytes.TrimLeft(bare, string(bare[:1])))]
				l.inFrontMatter = bare[0] == '-'
			case text[0] == '#':
				if rest := bytes.TrimLeft(bare, "#"); len(bare)-len(rest) <= 6 && len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t') {
					l.heading, l.isHeading = withoutClosingMarks(rest), true
				}
			case underlined(content[l.offset+len(text):]):
				l.heading, l.isHeading = bare, true
			}
			if !yield(l) {
				return
			}
			l.offset += len(text)
		}
	}
}

func withoutClosingMarks(heading []byte) []byte {
	if open := bytes.TrimRight(heading, "#"); bytes.HasSuffix(open, []byte(" ")) { // but not "C#"
		return open
	}
	return heading
}

func underlined(rest []byte) bool {
	if !bytes.HasPrefix(rest, []byte("==")) && !bytes.HasPrefix(rest, []byte("--")) {
		return false
	}
	next, _, _ := bytes.Cut(rest, []byte("\n"))
	return len(bytes.Trim(next, "=- \r")) == 0
}
