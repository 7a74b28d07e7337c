package gitdelta

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// block is the shortest match that is looked for.
const block = 16

// Make returns a delta from base to target, or nil if it would take more than limit
// bytes. Its time is linear, and its index at most half the size of base.
func Make(base, target []byte, limit int) []byte {
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base))), uint64(len(target)))
	// Most changes are in one place, so only what lies between equal ends is indexed.
	head := commonPrefix(base, target)
	tail := commonSuffix(base[head:], target[head:])
	delta, target = appendCopy(delta, 0, head), target[head:len(target)-tail]
	blocks := newIndex(base, head, len(base)-tail)
	for at := 0; at+block <= len(target); {
		if len(delta)+at > limit+block {
			return nil
		}
		from := blocks.find(target[at:])
		if from < 0 {
			at++
			continue
		}
		back := commonSuffix(base[:from], target[:at])
		length := back + commonPrefix(base[from:], target[at:])
		delta = appendCopy(appendInsert(delta, target[:at-back]), from-back, length)
		target, at = target[at-back+length:], 0
	}
	if delta = appendCopy(appendInsert(delta, target), len(base)-tail, tail); len(delta) > limit {
		return nil
	}
	return delta
}

// index finds the blocks of a base by their content.
type index struct {
	base    []byte
	offsets []int32
	shift   int
}

func newIndex(base []byte, from, to int) index {
	width := bits.Len(uint((to - from) / block))
	x := index{base, make([]int32, 1<<width), 64 - width}
	// Backwards, so that of equal blocks the first is found, which has the longest run ahead.
	for at := to - block; at >= from; at -= block {
		x.offsets[x.slot(base[at:])] = int32(at)
	}
	return x
}

func (x index) slot(b []byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return (bits.RotateLeft64(binary.LittleEndian.Uint64(b)*odd, 31) ^ binary.LittleEndian.Uint64(b[8:])) * odd >> x.shift
}

// find returns where the base has the first block of b, or -1.
func (x index) find(b []byte) int {
	if at := int(x.offsets[x.slot(b)]); bytes.HasPrefix(x.base[at:], b[:block]) {
		return at
	}
	return -1
}

// stride is how much is compared at once, before going on byte by byte.
const stride = 64

func commonPrefix(a, b []byte) (n int) {
	most := min(len(a), len(b))
	for n+stride <= most && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b []byte) int {
	most := min(len(a), len(b))
	a, b = a[len(a)-most:], b[len(b)-most:]
	n := most
	for n >= stride && bytes.Equal(a[n-stride:n], b[n-stride:n]) {
		n -= stride
	}
	for n > 0 && a[n-1] == b[n-1] {
		n--
	}
	return most - n
}

func appendInsert(delta, literal []byte) []byte {
	for part := range slices.Chunk(literal, maxInsert) {
		delta = append(append(delta, byte(len(part))), part...)
	}
	return delta
}

func appendCopy(delta []byte, offset, length int) []byte {
	for ; length > 0; offset, length = offset+maxCopy, length-maxCopy {
		code, fields := len(delta), uint64(offset)|uint64(min(length, maxCopy))<<32
		delta = append(delta, 0x80)
		for bit := range 7 {
			if b := byte(fields >> (8 * bit)); b != 0 {
				delta[code] |= 1 << bit
				delta = append(delta, b)
			}
		}
	}
	return delta
}
