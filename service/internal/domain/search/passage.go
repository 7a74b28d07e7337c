package search

import (
	"bytes"
	"math/bits"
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

// nearby is how many terms on a word may come, and still stand with the one before it.
const nearby = 3

// reader finds where in a file a query's words stand together.
type reader struct {
	*scorer
	quotes   quoteFinder
	position int
	// lastAt is the position at which each term was last seen.
	lastAt  [MaxQueryTerms]int
	asTyped uint64

	// Of the current line: its terms, those that came after their neighbour in the query, and its rarest.
	terms, together uint64
	// begun has the terms that only begin a word of the line.
	begun     uint64
	rarest    float64
	rarestAt  int
	endsQuote bool
}

func (r *reader) next(term []byte, at int, k kind) {
	if k == plain || k == part {
		r.position++
	}
	r.endsQuote = r.quotes.next(term, k) || r.endsQuote
	r.forms(term, func(bit int, likeness uint32) {
		if likeness < inflected {
			if r.begun == 0 && r.terms&^r.light == 0 {
				r.rarest, r.rarestAt = lightRarity, at
			}
			r.begun |= 1 << bit
			return
		}
		if (k == plain || k == dotted) && string(term) == r.query.terms[bit].text {
			r.asTyped |= 1 << bit & r.spelled
		}
		for set := r.query.terms[bit].follows & r.terms; set != 0; set &= set - 1 {
			if r.position-r.lastAt[bits.TrailingZeros64(set)] <= nearby {
				r.together |= 1 << bit
			}
		}
		if r.terms, r.lastAt[bit] = r.terms|1<<bit, r.position; r.rarity[bit] > r.rarest {
			r.rarest, r.rarestAt = r.rarity[bit], at
		}
	})
}

// closeness is how a query's terms stand in a file.
type closeness struct {
	// inOneLine is the rarity of the most that one line holds.
	inOneLine float64
	// together has the terms that come after their neighbour in the query, and spelled those that are as typed.
	together, spelled uint64
}

// passage fills in the line that holds the most, and rarest, of a query's terms, best
// side by side. For a file that was found by its path, that is the first. scarcest is the
// term that the file has least of, as a set: an id in one row of a table, beside words in
// every row.
func (s *scorer) passage(result *api.SearchResult, content []byte, scarcest uint64) (found closeness) {
	var (
		best      markdown.SourceLine
		bestScore = -1.0
		bestAt    int
		seen      uint64
		r         = reader{scorer: s, quotes: quoteFinder{quotes: &s.quotes}}
		scanner   = scanner{emit: r.next}
	)
	for l := range markdown.Lines(result.Path, content) {
		// A line is skipped if it could not add anything, even with all that it seems to have.
		if most := s.glance(l.Text); r.quotes.foundAll() && most&(scarcest&^seen|s.spelled&^found.spelled) == 0 {
			if all, beside := s.sum(most), s.beside(most); all <= found.inOneLine && beside&^found.together == 0 && all+s.sum(beside)/2 <= bestScore {
				if seen&scarcest != 0 && l.Offset > enoughBytes {
					break
				}
				continue
			}
		}
		r.terms, r.begun, r.together, r.rarest, r.rarestAt, r.endsQuote = 0, 0, 0, 0, 0, false
		scanner.scan(l.Text)
		held := s.sum(r.terms)
		score := held + (s.sum(r.together)+s.sum(r.begun&^r.terms))/2
		if r.endsQuote {
			score += 2 * s.sum(s.everyTerm())
		}
		if score > bestScore {
			best, bestScore, bestAt = l, score, r.rarestAt
		}
		found, seen = closeness{max(found.inOneLine, held), found.together | r.together, r.asTyped}, seen|r.terms|r.begun
		perfect := s.needed&^r.terms == 0 && s.followers&^r.together == 0
		if (perfect || seen&scarcest != 0 && l.Offset > enoughBytes) && r.quotes.foundAll() {
			break
		}
	}
	result.Line, result.Heading = max(best.Number, 1), excerpt(best.Heading, headingLength)

	start := bestAt
	for n := 0; n < snippetLead && start > 0; n++ {
		_, size := utf8.DecodeLastRune(best.Text[:start])
		start -= size
	}
	if start > 0 {
		start += bytes.IndexByte(best.Text[start:bestAt], ' ') + 1
		result.Snippet = "…"
	}
	if best.Level > 0 && start == 0 {
		start = len(best.Text) - len(bytes.TrimLeft(best.Text, "#"))
	}
	result.Snippet += excerpt(content[best.Offset+start:], snippetLength)
	return found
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
