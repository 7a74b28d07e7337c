package gitpack

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/zlib"

	"anteroom/service/internal/git/gitstore"
)

// header starts an entry of a pack. The size of a delta is that of its
// instructions, not of their result.
type header struct {
	offset int64
	start  int64 // of its zlib stream
	kind   plumbing.ObjectType
	size   int64
	on     base
}

// base names what a delta builds on, by its place in the pack or by its id.
type base struct {
	offset int64
	id     ID
}

var (
	errHeader = errors.New("impossible object header")
	errSize   = errors.New("an object is not of its declared size")
)

// reader walks the entries of a pack: next, then one of open, inflate and take.
//
// go-git's packfile.Scanner (v5.19.4) cannot replace it. It gives zlib a pooled,
// uncleared buffer as the dictionary, so an entry that refers back past its own
// start is filled from an earlier pack, which may be another tenant's. It also
// makes a first import take a fifth more CPU time.
type reader struct {
	pack Pack
	in   *bufio.Reader // as a ByteReader, it keeps zlib from reading past an entry
	z    io.ReadCloser
	read int64 // bytes of pack that the buffer has taken
}

// openPack starts at a pack's beginning and returns its number of objects.
func openPack(pack Pack) (*reader, int, error) {
	r := &reader{pack: pack}
	r.in = bufio.NewReaderSize(r, 64<<10)
	if err := r.seek(0); err != nil {
		return nil, 0, err
	}
	var start [len(signature) + 4]byte
	if _, err := io.ReadFull(r.in, start[:]); err != nil {
		return nil, 0, malformed(err)
	}
	if string(start[:len(signature)]) != signature {
		return nil, 0, malformed(errors.New("not a pack of version 2"))
	}
	return r, int(binary.BigEndian.Uint32(start[len(signature):])), nil
}

// Read feeds the buffer, and counts for the offsets.
func (r *reader) Read(p []byte) (int, error) {
	n, err := r.pack.Read(p)
	r.read += int64(n)
	return n, err
}

func (r *reader) seek(offset int64) (err error) {
	r.in.Reset(r)
	r.read, err = r.pack.Seek(offset, io.SeekStart)
	return err
}

func (r *reader) offset() int64 { return r.read - int64(r.in.Buffered()) }

func (r *reader) next() (h header, err error) {
	h.offset = r.offset()
	// Bits 4 to 6 of the varint are the type, and the others are the size.
	bits, err := binary.ReadUvarint(r.in)
	if err != nil {
		return h, err
	}
	h.kind, h.size = plumbing.ObjectType(bits>>4&7), int64(bits>>7<<4|bits&15)
	switch h.kind {
	case plumbing.CommitObject, plumbing.TreeObject, plumbing.BlobObject, plumbing.TagObject:
	case plumbing.REFDeltaObject:
		_, err = io.ReadFull(r.in, h.on.id[:])
	case plumbing.OFSDeltaObject:
		h.on.offset, err = r.baseOffset(h.offset)
	default:
		err = errHeader
	}
	h.start = r.offset()
	return h, err
}

// baseOffset reads how far back a base lies: seven bits a byte, the highest
// first, with one added for each byte that follows.
func (r *reader) baseOffset(from int64) (int64, error) {
	for back := int64(0); back < from; back++ {
		b, err := r.in.ReadByte()
		if err != nil {
			return 0, err
		}
		back = back<<7 | int64(b&0x7f)
		if b < 0x80 {
			if back == 0 || back >= from {
				break
			}
			return from - back, nil
		}
	}
	return 0, errHeader
}

// open returns the entry's bytes. It fails rather than yield more or fewer than declared.
func (r *reader) open(h header) (_ io.Reader, err error) {
	if r.z == nil {
		r.z, err = zlib.NewReader(r.in)
	} else {
		err = r.z.(zlib.Resetter).Reset(r.in, nil)
	}
	if err != nil {
		return nil, malformed(err)
	}
	return &exact{r.z, h.size}, nil
}

type exact struct {
	r    io.Reader
	left int64
}

func (e *exact) Read(p []byte) (int, error) {
	n, err := e.r.Read(p)
	if e.left -= int64(n); e.left < 0 || err == io.EOF && e.left > 0 {
		return 0, errSize
	}
	return n, err
}

// inflate fills start with the entry's first bytes, and checks and skips the
// rest. start must be no longer than the entry.
func (r *reader) inflate(h header, start []byte) error {
	z, err := r.open(h)
	if err != nil {
		return err
	}
	if _, err = io.ReadFull(z, start); err == nil {
		_, err = io.Copy(io.Discard, z)
	}
	if err != nil {
		return malformed(err)
	}
	return nil
}

// take inflates the entry into data, and returns its zlib stream, which lasts until
// the reader is used again. That is nil if it is padded beyond reason.
func (r *reader) take(h header, data []byte) ([]byte, error) {
	buffered, _ := r.in.Peek(r.in.Buffered())
	read := r.read
	if err := r.inflate(h, data); err != nil {
		return nil, err
	}
	size := r.offset() - h.start
	switch {
	case size > int64(gitstore.MaxDeflated(len(data))):
		return nil, nil
	case r.read == read: // the buffer was not filled again
		return buffered[:size], nil
	}
	deflated := make([]byte, size)
	_, err := r.pack.ReadAt(deflated, h.start)
	return deflated, err
}
