package search

import (
	"bytes"
	"iter"
	"strings"
	"unicode/utf8"

	"anteroom/service/api"
	"anteroom/service/internal/text/markdown"
)

const (
	// A snippet's length, and how much of it comes before the first word found, in characters.
	snippetLength, snippetLead = 220, 60
	headingLength              = 120
	// enoughBytes is how far a better passage is looked for, once the scarcest term was found.
	enoughBytes = 64 << 10
)

type line struct {
	text           []byte
	number, offset int
	// heading is that of the line's section.
	heading   []byte
	isHeading bool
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
					fence = nil
				}
			case bytes.HasPrefix(bare, []byte("```")) && !bytes.Contains(bytes.TrimLeft(bare, "`"), []byte("`")),
				bytes.HasPrefix(bare, []byte("~~~")), l.number == 1 && string(bare) == "---":
				fence = bare[:len(bare)-len(bytes.TrimLeft(bare, string(bare[:1])))]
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

// passage fills in the line that holds the most, and rarest, of a query's terms.
// For a file that was found by its path, that is the first. scarcest is the term that
// the file has least of, as a set: an id in one row of a table, beside words in every row.
func passage(result *api.SearchResult, content []byte, q *query, rarity []float64, scarcest uint64) {
	var (
		best           line
		bestScore      = -1.0
		bestAt, lineAt int
		score, rarest  float64
		terms, seen    uint64
	)
	s := scanner{emit: func(text []byte, at int) {
		q.forms(text, func(bit int, _ uint32) {
			if terms&(1<<bit) == 0 {
				terms, score = terms|1<<bit, score+rarity[bit]
				if rarity[bit] > rarest {
					rarest, lineAt = rarity[bit], at
				}
			}
		})
	}}
	for l := range linesOf(result.Path, content) {
		score, rarest, terms, lineAt = 0, 0, 0, 0
		if s.scan(l.text); score > bestScore {
			best, bestScore, bestAt = l, score, lineAt
		}
		if seen |= terms; q.held(terms) == len(q.words) || seen&scarcest != 0 && l.offset > enoughBytes {
			break
		}
	}
	result.Line, result.Heading = max(best.number, 1), excerpt(best.heading, headingLength)

	start := bestAt
	for n := 0; n < snippetLead && start > 0; n++ {
		_, size := utf8.DecodeLastRune(best.text[:start])
		start -= size
	}
	if start > 0 {
		start += bytes.IndexByte(best.text[start:bestAt], ' ') + 1
		result.Snippet = "…"
	}
	if best.isHeading && start == 0 {
		start = len(best.text) - len(bytes.TrimLeft(best.text, "#"))
	}
	result.Snippet += excerpt(content[best.offset+start:], snippetLength)
}

// excerpt is the start of text on one line, of at most length characters and an ellipsis.
func excerpt(text []byte, length int) string {
	cut := len(text) > 4*length
	if cut {
		text = bytes.ToValidUTF8(text[:4*length], nil)
	}
	flat := []rune(strings.Join(strings.Fields(string(text)), " "))
	if len(flat) <= length && !cut {
		return string(flat)
	}
	short := string(flat[:min(length, len(flat))])
	if space := strings.LastIndexByte(short, ' '); space > len(short)*3/4 {
		short = short[:space]
	}
	return short + "…"
}
