package search

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// segment is an inverted index of the files that one step has read. Once it is
// built, it changes only in that documents are marked as gone.
type segment struct {
	// documents is in path order.
	documents []document
	// A term's list is varints: a document's distance from the one before, then the term's weight in it.
	dictionary

	// full is set if the step could take no more.
	full bool
	// work is that of all documents, and liveWork that of those that are not gone.
	work, liveWork int
	// bytes is no less than the segment's memory.
	bytes int64
}

type document struct {
	file
	// filter has the terms that got no postings, if there are any.
	filter filter
	summary
	// filtersWords is set if the filter has the terms without a digit too.
	filtersWords bool
	gone         bool
}

// position returns the number of the first document that is not before path.
func (s *segment) position(path string) (int, bool) {
	return slices.BinarySearchFunc(s.documents, path, func(d document, path string) int { return strings.Compare(d.path, path) })
}

func (s *segment) remove(number int) {
	if d := &s.documents[number]; !d.gone {
		d.gone, s.liveWork = true, s.liveWork-d.work()
	}
}

func (s *segment) liveFiles() (files []file) {
	for _, d := range s.documents {
		if !d.gone {
			files = append(files, d.file)
		}
	}
	return files
}

// weigh adds the weight of each form of p to a table, which has a row for each document
// and a column for each of the query's terms.
func (s *segment) weigh(q *query, p *pattern, table []weight) {
	columns := uint64(len(q.terms))
	for other, list := range s.startingWith(p.start) {
		if p.isExact() && string(other) != p.text {
			return
		}
		likeness := p.likeness(other, q.stems)
		for set := p.terms; likeness > 0 && set != 0; set &= set - 1 {
			column := table[bits.TrailingZeros64(set):]
			for list, number := list, uint64(0); len(list) > 0; {
				distance, n := binary.Uvarint(list)
				packed, m := binary.Uvarint(list[n:])
				list, number = list[n+m:], number+distance
				column[number*columns].add(unpacked(packed).times(likeness))
			}
		}
	}
}

// lookUp adds what the segment knows of the visible files to e.
func (s *segment) lookUp(e *evidence, keys filterKeys) {
	q, columns := e.query, len(e.query.terms)
	e.scratch = append(e.scratch[:0], make([]weight, len(s.documents)*columns)...)
	for i := range q.patterns {
		s.weigh(q, &q.patterns[i], e.scratch)
	}
	seesAll := slices.Equal(e.visible, e.covered) // an index has no other files
	for i := range s.documents {
		switch d, weights := &s.documents[i], e.scratch[i*columns:][:columns]; {
		case d.gone || !seesAll && !e.visible.Contains(d.path) || e.withheld.Of(d.path) != "":
		case d.filter != nil && keys.suspect(d.filter, d.filtersWords), q.quotes.words != nil && q.mayQuote(termsIn(weights)):
			e.suspect(d.file, d.length)
		default:
			e.add(d.file, d.summary, weights)
		}
	}
}
