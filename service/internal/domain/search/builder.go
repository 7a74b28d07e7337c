package search

import (
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"anteroom/service/internal/git/gitstore"
)

// A file with more terms than this that hold a digit, and with fewer that do not, is
// data. Few other files would share its terms, so postings would outweigh its text.
const fewNumbers = 128

// builder makes one segment.
type builder struct {
	sizes
	segment
	byText   map[string]int32
	postings []postings
	// touched lists the postings of the file that is being added.
	touched []int32
}

type postings struct {
	text string
	list []byte
	last uint32
	// weight gathers the term's weight in the file that is being added.
	weight uint32
}

// buildBytes is the most memory that a builder takes for files.
func (z sizes) buildBytes(files []file) int64 {
	const perTerm = 300 // with the copies that growing makes
	work := int64(workOf(files))
	return readBytesOf(files) + 3*work + perTerm*min(work/3, int64(z.segmentTerms+z.fileTerms))
}

// build indexes one file or more from the start of files, and says how many.
func (z sizes) build(tx *gitstore.Tx, files []file) (s *segment, n int, err error) {
	err = tx.Step(z.buildBytes(files), func() error {
		b := z.newBuilder()
		n, err = b.read(tx, files)
		s = b.finish()
		return err
	})
	return s, n, err
}

func (z sizes) newBuilder() *builder { return &builder{sizes: z, byText: map[string]int32{}} }

func (b *builder) read(tx *gitstore.Tx, files []file) (n int, err error) {
	for ; n < len(files) && !b.full; n++ {
		if f := files[n]; !f.blob.IsZero() {
			text, err := f.text(tx)
			if err != nil {
				return 0, err
			}
			b.add(f, text)
		}
	}
	return n, nil
}

func (b *builder) add(f file, text []byte) {
	f.path = strings.Clone(f.path) // it may be part of a whole tree's memory
	d, known, numbers := document{file: f}, len(b.postings), 0
	b.touched = b.touched[:0]
	d.length = eachTerm(f.path, text, func(term []byte, weight uint32) bool {
		id := b.idOf(term)
		if b.postings[id].weight == 0 {
			b.touched = append(b.touched, id)
			if slices.ContainsFunc(term, isDigit) {
				numbers++
			}
		}
		b.postings[id].weight += weight
		return len(b.touched) <= b.fileTerms
	})

	// Only the file itself decides this, or the time to search it would tell of others.
	isData := len(b.touched) > b.fileTerms || numbers > max(fewNumbers, len(b.touched)/2)
	number := uint32(len(b.documents))
	for _, id := range b.touched {
		p := &b.postings[id]
		if !isData {
			p.list = binary.AppendUvarint(binary.AppendUvarint(p.list, uint64(number-p.last)), uint64(p.weight))
			p.last = number
		}
		p.weight = 0
	}
	if isData {
		for _, p := range b.postings[known:] {
			delete(b.byText, p.text)
		}
		b.postings = slices.Delete(b.postings, known, len(b.postings))
		d.filter, d.length = newFilter(f.path, text)
	}
	b.documents, b.work = append(b.documents, d), b.work+f.work()
	b.full = b.work >= b.stepWork || len(b.postings) >= b.segmentTerms
}

func (b *builder) idOf(term []byte) int32 {
	id, ok := b.byText[string(term)]
	if !ok {
		id = int32(len(b.postings))
		b.postings = append(b.postings, postings{text: string(term)})
		b.byText[b.postings[id].text] = id
	}
	return id
}

// finish packs the terms into a few blocks, which the collector need not look into.
func (b *builder) finish() *segment {
	slices.SortFunc(b.postings, func(p, q postings) int { return strings.Compare(p.text, q.text) })
	s := &segment{documents: slices.Clone(b.documents), starts: make([]start, len(b.postings)+1), full: b.full, work: b.work, liveWork: b.work}
	for i, p := range b.postings {
		s.starts[i+1] = start{s.starts[i].term + uint32(len(p.text)), s.starts[i].list + uint32(len(p.list))}
	}
	end := s.starts[len(b.postings)]
	terms := make([]byte, 0, end.term)
	s.lists = make([]byte, 0, end.list)
	for _, p := range b.postings {
		terms, s.lists = append(terms, p.text...), append(s.lists, p.list...)
	}
	s.terms = string(terms)

	const record = 256 // the segment itself, and its place in the index
	s.bytes = record + allocated(len(s.terms)) + sizeOf(s.lists) + sizeOf(s.starts) + sizeOf(s.documents)
	for _, d := range s.documents {
		s.bytes += allocated(len(d.path)) + sizeOf(d.filter)
	}
	return s
}

// allocated is the most that Go takes for n bytes: it rounds up to a size class, or to pages.
func allocated(n int) int64 { return int64(n + min(n/4+16, 8<<10)) }

func sizeOf[S ~[]E, E any](s S) int64 {
	if cap(s) == 0 {
		return 0
	}
	return allocated(cap(s) * int(unsafe.Sizeof(s[0])))
}
