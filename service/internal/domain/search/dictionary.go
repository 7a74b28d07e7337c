package search

import (
	"encoding/binary"
	"iter"
	"sort"
)

// dictionary is a segment's terms in order, each with its postings.
//
// An entry is the number of bytes that the term shares with the one before, the number that
// follow and those bytes, then the length of its list as a varint, and the list. The first
// entry of a block shares nothing.
type dictionary struct {
	entries []byte
	blocks  []uint32
}

const blockTerms = 16

// newDictionary takes postings in order, and allocates no more than it needs.
func newDictionary(all []postings) dictionary {
	var (
		size   int
		header []byte
	)
	headerOf := func(i int) []byte {
		shared, text := 0, all[i].text
		for i%blockTerms > 0 && shared < min(len(text), len(all[i-1].text)) && text[shared] == all[i-1].text[shared] {
			shared++
		}
		header = append(append(header[:0], byte(shared), byte(len(text)-shared)), text[shared:]...)
		header = binary.AppendUvarint(header, uint64(len(all[i].list)))
		return header
	}
	for i := range all {
		size += len(headerOf(i)) + len(all[i].list)
	}
	d := dictionary{make([]byte, 0, size), make([]uint32, 0, len(all)/blockTerms+1)}
	for i := range all {
		if i%blockTerms == 0 {
			d.blocks = append(d.blocks, uint32(len(d.entries)))
		}
		d.entries = append(append(d.entries, headerOf(i)...), all[i].list...)
	}
	return d
}

// startingWith gives the terms that have a prefix, and their lists. A term must not be kept.
func (d *dictionary) startingWith(prefix string) iter.Seq2[[]byte, []byte] {
	return func(yield func(term, list []byte) bool) {
		after := sort.Search(len(d.blocks), func(i int) bool {
			entry := d.entries[d.blocks[i]:]
			return string(entry[2:2+entry[1]]) > prefix
		})
		rest, term := d.entries, make([]byte, 0, maxTermBytes)
		if after > 0 {
			rest = rest[d.blocks[after-1]:]
		}
		for len(rest) > 0 {
			term, rest = append(term[:rest[0]], rest[2:2+rest[1]]...), rest[2+rest[1]:]
			length, n := binary.Uvarint(rest)
			list := rest[n:][:length]
			rest = rest[n+len(list):]
			if start := term[:min(len(term), len(prefix))]; string(start) > prefix || string(start) == prefix && !yield(term, list) {
				return
			}
		}
	}
}
