// Package gitdelta makes and applies deltas in Git's format: the sizes of the base
// and of the result, then instructions that copy from the base or insert new bytes.
//
// go-git's functions allocate their own result, and need all of a base in memory
// or read it again for each copy that goes back.
package gitdelta

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// ErrInvalid reports a delta that is malformed, or is not for the given base.
var ErrInvalid = errors.New("invalid delta")

const (
	// HeaderBytes is the most that Sizes reads.
	HeaderBytes = 2 * binary.MaxVarintLen64
	maxInsert   = 0x7f
	maxCopy     = 0xffffff
)

// Sizes reads the start of a delta, which takes n bytes.
func Sizes(delta []byte) (base, result int64, n int, err error) {
	var sizes [2]int64
	for i := range sizes {
		size, width := binary.Uvarint(delta[n:])
		if width <= 0 {
			return 0, 0, 0, ErrInvalid
		}
		sizes[i], n = int64(min(size, math.MaxInt64)), n+width
	}
	return sizes[0], sizes[1], n, nil
}

// An instruction inserts its literal or, if it has none, copies from the base.
type instruction struct {
	literal        []byte
	offset, length int64
}

// next reads the first instruction of delta, which takes n bytes. It must lie
// within the base, and yield at most room bytes.
func next(delta []byte, baseSize, room int64) (in instruction, n int, err error) {
	if len(delta) == 0 || delta[0] == 0 {
		return in, 0, ErrInvalid
	}
	code := delta[0]
	if code <= maxInsert {
		if n = 1 + int(code); n > len(delta) || int64(code) > room {
			return in, 0, ErrInvalid
		}
		return instruction{literal: delta[1:n], length: int64(code)}, n, nil
	}
	// Each of seven bits says that a byte follows: four of the offset, three of the length.
	var fields int64
	n = 1
	for bit := range 7 {
		if code&(1<<bit) != 0 {
			if n == len(delta) {
				return in, 0, ErrInvalid
			}
			fields, n = fields|int64(delta[n])<<(8*bit), n+1
		}
	}
	if in.offset, in.length = fields&math.MaxUint32, fields>>32; in.length == 0 {
		in.length = 0x10000
	}
	if in.offset+in.length > baseSize || in.length > room {
		return in, 0, ErrInvalid
	}
	return in, n, nil
}

// Apply fills result, which must have the size that delta states.
func Apply(result, base, delta []byte) error {
	baseSize, size, n, err := Sizes(delta)
	if err != nil || baseSize != int64(len(base)) || size != int64(len(result)) {
		return ErrInvalid
	}
	for delta = delta[n:]; len(result) > 0 || len(delta) > 0; {
		in, n, err := next(delta, baseSize, int64(len(result)))
		if err != nil {
			return err
		}
		if in.literal == nil {
			in.literal = base[in.offset : in.offset+in.length]
		}
		result, delta = result[copy(result, in.literal):], delta[n:]
	}
	return nil
}

// NewReader is Apply for what is too large to hold. It also returns the result's size.
func NewReader(base *io.SectionReader, delta io.Reader) (io.Reader, int64, error) {
	r := &reader{base: base, delta: bufio.NewReader(delta)}
	start, _ := r.delta.Peek(HeaderBytes) // what is cut short does not parse
	baseSize, size, n, err := Sizes(start)
	if err != nil || baseSize != base.Size() {
		return nil, 0, ErrInvalid
	}
	r.room = size
	_, err = r.delta.Discard(n)
	return r, size, err
}

type reader struct {
	base    *io.SectionReader
	delta   *bufio.Reader
	current instruction // what is left of it
	room    int64
}

func (r *reader) Read(p []byte) (n int, err error) {
	in := &r.current
	if in.length == 0 {
		ahead, err := r.delta.Peek(1 + maxInsert)
		if err != nil && (!errors.Is(err, io.EOF) || len(ahead) == 0 && r.room == 0) {
			return 0, err
		}
		if *in, n, err = next(ahead, r.base.Size(), r.room); err != nil {
			return 0, err
		}
		r.room -= in.length
		_, _ = r.delta.Discard(n) // they are buffered, and stay until the next Peek
	}
	p = p[:min(int64(len(p)), in.length)]
	if in.literal != nil {
		n = copy(p, in.literal[in.offset:])
	} else {
		n, err = r.base.ReadAt(p, in.offset)
	}
	in.offset, in.length = in.offset+int64(n), in.length-int64(n)
	return n, err
}
