package search

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
)

// vocabulary numbers the terms of a segment that is being built. It is a hash table with linear
// probing: with a Go map, looking terms up took a third of a build.
type vocabulary struct {
	postings []postings
	// slots has ids plus one, and is at most half full. Its length is a power of two.
	slots []int32
}

type postings struct {
	head uint64
	text string
	list []byte
	last uint32
	// weight gathers the term's weight in the file that is being added.
	weight weight
}

const headBytes = 8

// headOf is a term's first bytes as a number, which is quicker to look up and to
// compare. No term has a zero byte, so it is all of a shorter one.
func headOf(term []byte) uint64 {
	if cap(term) < headBytes {
		term = append(make([]byte, 0, headBytes), term...)
	}
	return binary.BigEndian.Uint64(term[:headBytes]) &^ (math.MaxUint64 >> (8 * len(term)))
}

// The seeds are secret, so that no file can be made of terms that collide.
var (
	termSeed           = maphash.MakeSeed()
	headMask, headSalt = maphash.String(termSeed, "mask"), maphash.String(termSeed, "salt")
)

// slotOf returns the slot that a term has, or would get.
func (v *vocabulary) slotOf(term []byte, head uint64) *int32 {
	high, low := bits.Mul64(head^headMask, bits.RotateLeft64(head, 32)^headSalt)
	hash := high ^ low
	if len(term) > headBytes {
		hash = maphash.Bytes(termSeed, term)
	}
	for ; ; hash++ {
		slot := &v.slots[hash&uint64(len(v.slots)-1)]
		if *slot == 0 {
			return slot
		}
		if p := &v.postings[*slot-1]; p.head == head && (len(term) < headBytes || p.text == string(term)) {
			return slot
		}
	}
}

func (v *vocabulary) slotOfID(id int) *int32 {
	var room [2 * maxTermBytes]byte
	return v.slotOf(append(room[:0], v.postings[id].text...), v.postings[id].head)
}

func (v *vocabulary) idOf(term []byte) int32 {
	head := headOf(term)
	slot := v.slotOf(term, head)
	if *slot != 0 {
		return *slot - 1
	}
	v.postings = append(v.postings, postings{head: head, text: string(term)})
	if *slot = int32(len(v.postings)); 2*len(v.postings) >= len(v.slots) {
		v.slots, v.postings = make([]int32, 2*len(v.slots)), slices.Grow(v.postings, len(v.postings))
		for id := range v.postings {
			*v.slotOfID(id) = int32(id + 1)
		}
	}
	return int32(len(v.postings) - 1)
}

// forgetFrom drops the terms from an id on. The newest go first, as no older one was placed behind them.
func (v *vocabulary) forgetFrom(id int) {
	for last := len(v.postings) - 1; last >= id; last-- {
		*v.slotOfID(last) = 0
	}
	v.postings = slices.Delete(v.postings, id, len(v.postings))
}
