package search

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// filter is a Bloom filter of terms in one file, with all bits of a key in one word.
// It can tell that the file does not hold a term, and never that it does.
type filter []uint64

// A term's first bytes are keys too, so that a stem finds the words that it begins.
const shortStart, longStart = minStem, 2 * minStem

var wholeSeed, startSeed = maphash.MakeSeed(), maphash.MakeSeed()

// newFilter takes a quarter of a text's size.
func newFilter(textBytes int) filter {
	words := textBytes/32 + 1
	unit := 1 << max(0, bits.Len(uint(words))-5) // so that it can be halved often
	return make(filter, (words+unit-1)/unit*unit)
}

func (f filter) add(term []byte) {
	f.set(maphash.Bytes(wholeSeed, term))
	if len(term) >= shortStart {
		f.set(maphash.Bytes(startSeed, term[:shortStart]))
	}
	if len(term) >= longStart {
		f.set(maphash.Bytes(startSeed, term[:longStart]))
	}
}

// compact returns a smaller filter, if few terms were added. It uses f up.
func (f filter) compact() filter {
	for len(f)%2 == 0 && f.isSparse() {
		for i := range len(f) / 2 {
			f[i] = f[2*i] | f[2*i+1]
		}
		f = f[:len(f)/2]
	}
	return slices.Clone(f)
}

func (f filter) isSparse() bool {
	set := 0
	for _, word := range f {
		set += bits.OnesCount64(word)
	}
	return set < 64*len(f)/6
}

// place picks the word by the key's high bits, so that halving keeps neighbours together.
func (f filter) place(key uint64) (word, mask uint64) {
	word, _ = bits.Mul64(key, uint64(len(f)))
	return word, 1<<(key&63) | 1<<(key>>6&63) | 1<<(key>>12&63) | 1<<(key>>18&63) | 1<<(key>>24&63)
}

func (f filter) set(key uint64) {
	word, mask := f.place(key)
	f[word] |= mask
}

func (f filter) mayHold(key uint64) bool {
	word, mask := f.place(key)
	return f[word]&mask == mask
}

// filterKeys returns keys of which a file has one at least, if it holds any of the terms.
func (q *query) filterKeys() (keys []uint64) {
	for _, t := range q.terms {
		switch {
		case t.stem == "":
			keys = append(keys, maphash.String(wholeSeed, t.text))
		case !t.beginsOthers():
			keys = append(keys, maphash.String(wholeSeed, t.stem), maphash.String(wholeSeed, t.stem+"s"))
		case len(t.stem) < longStart:
			keys = append(keys, maphash.String(startSeed, t.stem[:shortStart]))
		default:
			keys = append(keys, maphash.String(startSeed, t.stem[:longStart]))
		}
	}
	return keys
}
