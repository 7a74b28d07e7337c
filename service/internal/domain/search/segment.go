package search

import (
	"encoding/binary"
	"slices"
	"sort"
	"strings"
)

// segment is an inverted index of the files that one step has read. Once it is
// built, it changes only in that documents are marked as gone.
type segment struct {
	// documents is in path order.
	documents []document
	// terms is all terms in order, and lists their postings; starts says where each
	// begins, and lastly where both end. A list is varints: a document's distance
	// from the one before, then the term's weight in it.
	terms  string
	lists  []byte
	starts []start

	// full is set if the step could take no more.
	full bool
	// work is that of all documents, and liveWork that of those that are not gone.
	work, liveWork int
	// bytes is no less than the segment's memory.
	bytes int64
}

type start struct{ term, list uint32 }

type document struct {
	file
	// filter has the terms that got no postings, if there are any.
	filter filter
	length uint32
	gone   bool
}

func (s *segment) term(i int) string { return s.terms[s.starts[i].term:s.starts[i+1].term] }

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

// weigh adds to each document's weight that of the forms of t in it.
func (s *segment) weigh(t term, weights []uint32) {
	count := len(s.starts) - 1
	for i := sort.Search(count, func(i int) bool { return s.term(i) >= t.start() }); i < count; i++ {
		other := s.term(i)
		if !strings.HasPrefix(other, t.start()) || t.stem == "" && other != t.text {
			return
		}
		likeness := t.likeness(other)
		for list, number := s.lists[s.starts[i].list:s.starts[i+1].list], uint64(0); likeness > 0 && len(list) > 0; {
			distance, n := binary.Uvarint(list)
			weight, m := binary.Uvarint(list[n:])
			list, number = list[n+m:], number+distance
			weights[number] += uint32(weight) * likeness
		}
	}
}

// lookUp adds what the segment knows of the visible files to e.
func (s *segment) lookUp(e *evidence, keys []uint64) {
	n, q := len(s.documents), e.query
	e.scratch = append(e.scratch[:0], make([]uint32, n*len(q.terms))...)
	for bit, t := range q.terms {
		s.weigh(t, e.scratch[bit*n:])
	}
	weights := make([]uint32, len(q.terms))
	for i := range s.documents {
		switch d := &s.documents[i]; {
		case d.gone || !e.visible.Contains(d.path) || e.withheld.Of(d.path) != "":
		case d.filter != nil && slices.ContainsFunc(keys, d.filter.mayHold):
			e.suspect(d.file)
		default:
			for bit := range weights {
				weights[bit] = e.scratch[bit*n+i]
			}
			e.add(d.file, d.length, weights)
		}
	}
}
