package gitpack

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/zlib"
)

// header starts an entry of a pack. The size of a delta is that of its
// instructions, not of their result.
type header struct {
	offset int64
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

// reader walks the entries of a pack: next, then inflate.
//
// go-git's packfile.Scanner (v5.19.4) cannot replace it. It gives zlib a pooled,
// uncleared buffer as the dictionary, so an entry that refers back past its own
// start is filled from an earlier pack, which may be another tenant's. It also
// makes a first import take a fifth more CPU time.
type reader struct {
	pack io.ReadSeeker
	in   *bufio.Reader // as a ByteReader, it keeps zlib from reading past an entry
	z    io.ReadCloser
	read int64 // bytes of pack that the buffer has taken
}

// openPack starts at a pack's beginning and returns its number of objects.
func openPack(pack io.ReadSeeker) (*reader, int, error) {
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

func (r *reader) next() (h header, err error) {
	h.offset = r.read - int64(r.in.Buffered())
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

// inflate fills start with the entry's first bytes, and checks and skips the
// rest. start must be no longer than the entry.
func (r *reader) inflate(h header, start []byte) (err error) {
	if r.z == nil {
		r.z, err = zlib.NewReader(r.in)
	} else {
		err = r.z.(zlib.Resetter).Reset(r.in, nil)
	}
	if err != nil {
		return err
	}
	if _, err := io.ReadFull(r.z, start); err != nil {
		return errors.Join(errSize, err)
	}
	rest := h.size - int64(len(start))
	skipped, err := io.Copy(io.Discard, io.LimitReader(r.z, rest+1))
	if err == nil && skipped != rest {
		return errSize
	}
	return err
}
