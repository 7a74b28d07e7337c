package search

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
)

// filter is a Bloom filter of terms in one file, with all bits of a key in one word.
// It can tell that the file does not hold a term, and never that it does.
type filter []uint64

// A term's first bytes are keys too, so that a word finds its other forms, and the words that it begins.
const shortStart, longStart = minPrefix, 2 * minPrefix

var wholeSeed, startSeed = maphash.MakeSeed(), maphash.MakeSeed()

// newFilter takes a quarter of a text's size, and a little more for a short one: there may be many
// of those, and each word of a question is tried on each.
func newFilter(textBytes int) filter {
	words := textBytes/32 + min(textBytes/32, 128) + 1
	unit := 1 << max(0, bits.Len(uint(words))-5) // so that it can be halved often
	return make(filter, (words+unit-1)/unit*unit)
}

func (f filter) add(term []byte, k kind) {
	f.set(maphash.Bytes(wholeSeed, term))
	if k == dotted { // 1.28 finds 1.28.3
		for first, last := bytes.IndexByte(term, '.'), bytes.LastIndexByte(term, '.'); last > first; last = bytes.LastIndexByte(term[:last], '.') {
			f.set(maphash.Bytes(wholeSeed, term[:last]))
		}
		return
	}
	if !slices.ContainsFunc(term, func(c byte) bool { return !isDigit(c) }) { // a number is found only whole
		return
	}
	if len(term) >= minRoot && isEnglish(term) {
		f.set(maphash.Bytes(startSeed, term[:minRoot]))
	}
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

// filterKeys are keys of which a file has one at least, if it holds a term that matters.
// Those for words alone are not tried on ids, where they could only be false alarms.
type filterKeys struct{ all, words []uint64 }

func (k filterKeys) suspect(f filter, hasWords bool) bool {
	return slices.ContainsFunc(k.all, f.mayHold) || hasWords && slices.ContainsFunc(k.words, f.mayHold)
}

func (q *query) filterKeys() (keys filterKeys) {
	for _, p := range q.patterns {
		if p.terms&^q.light == 0 {
			continue
		}
		switch whole := maphash.String(wholeSeed, p.text); {
		case p.prefix != "":
			keys.all = append(keys.all, startKey(p.prefix))
		case hasDigit([]byte(p.text)):
			keys.all = append(keys.all, whole)
		default:
			keys.words = append(keys.words, whole)
		}
		if p.stem != "" {
			keys.words = append(keys.words, startKey(p.start))
		}
	}
	return keys
}

func startKey(start string) uint64 {
	n := minRoot
	if len(start) >= longStart {
		n = longStart
	} else if len(start) >= shortStart {
		n = shortStart
	}
	return maphash.String(startSeed, start[:n])
}
