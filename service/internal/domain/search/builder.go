package search

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"anteroom/service/internal/git/gitstore"
)

// builder makes one segment.
type builder struct {
	sizes
	segment
	vocabulary
	// touched lists the postings of the file that is being added.
	touched []int32
}

// buildBytes is the most memory that a builder takes for files.
func (z sizes) buildBytes(files []file) int64 {
	const perTerm = 320 // with the copies that growing makes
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

func (z sizes) newBuilder() *builder {
	return &builder{sizes: z, vocabulary: vocabulary{slots: make([]int32, 64)}}
}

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

// add gives a file's terms postings. If they are too many, those with a digit go into
// a filter instead, or failing that all of them. Only the file itself decides this,
// or the time to search it would tell of others.
func (b *builder) add(f file, text []byte) {
	f.path = strings.Clone(f.path) // it may be part of a whole tree's memory
	d := document{file: f, summary: summary{genre: genreOf(f.path)}}
	if !b.post(&d, text, func([]byte) bool { return false }) {
		d.filter = newFilter(len(f.path) + len(text))
		if !b.post(&d, text, hasDigit) {
			b.post(&d, text, func([]byte) bool { return true })
			d.filtersWords = true
		}
		d.filter = d.filter.compact()
	}
	b.documents, b.work = append(b.documents, d), b.work+f.work()
	b.full = b.work >= b.stepWork || len(b.postings) >= b.segmentTerms
}

// post adds the postings of the terms that are not for the filter, unless they are too many.
func (b *builder) post(d *document, text []byte, forFilter func(term []byte) bool) (ok bool) {
	known, numbers := len(b.postings), 0
	b.touched = b.touched[:0]
	d.length = eachTerm(d.path, text, func(term []byte, k kind, w weight) bool {
		if forFilter(term) {
			d.filter.add(term, k)
			return true
		}
		id := b.idOf(term)
		if b.postings[id].weight == 0 {
			b.touched = append(b.touched, id)
			if hasDigit(term) {
				numbers++
			}
		}
		b.postings[id].weight.add(w)
		return len(b.touched) <= b.fileTerms
	})

	ok = len(b.touched) <= b.fileTerms && numbers <= max(b.fewNumbers, len(b.touched)/2)
	number := uint32(len(b.documents))
	for _, id := range b.touched {
		p := &b.postings[id]
		if ok {
			p.list = binary.AppendUvarint(binary.AppendUvarint(p.list, uint64(number-p.last)), p.weight.packed())
			p.last = number
		}
		p.weight = 0
	}
	if !ok {
		b.forgetFrom(known)
	}
	return ok
}

func hasDigit(term []byte) bool { return slices.ContainsFunc(term, isDigit) }

// finish packs the terms into a few blocks, which the collector need not look into.
func (b *builder) finish() *segment {
	slices.SortFunc(b.postings, func(p, q postings) int {
		if p.head != q.head {
			return cmp.Compare(p.head, q.head)
		}
		return strings.Compare(p.text, q.text)
	})
	s := &segment{documents: slices.Clone(b.documents), dictionary: newDictionary(b.postings), full: b.full, work: b.work, liveWork: b.work}

	const record = 256 // the segment itself, and its place in the index
	s.bytes = record + sizeOf(s.entries) + sizeOf(s.blocks) + sizeOf(s.documents)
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
