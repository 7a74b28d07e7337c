package gitpack

import (
	"crypto/sha1"
	"encoding/binary"
	"hash"
	"hash/adler32"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/flate"

	"anteroom/service/internal/git/gitstore"
)

// signature opens a pack of version 2. The number of objects follows.
const signature = "PACK\x00\x00\x00\x02"

// encoder streams a pack. go-git's loads every object before it writes one.
type encoder struct {
	w   io.Writer
	sum hash.Hash
}

func newEncoder(w io.Writer, objects int) (*encoder, error) {
	sum := sha1.New()
	e := &encoder{io.MultiWriter(w, sum), sum}
	return e, e.write(binary.BigEndian.AppendUint32([]byte(signature), uint32(objects)))
}

func (e *encoder) write(p []byte) error {
	_, err := e.w.Write(p)
	return err
}

func (e *encoder) add(kind plumbing.ObjectType, data []byte) error {
	return e.deflate(entryHeader(kind, int64(len(data))), data)
}

func (e *encoder) addDelta(base ID, delta []byte) error {
	return e.deflate(append(entryHeader(plumbing.REFDeltaObject, int64(len(delta))), base[:]...), delta)
}

func (e *encoder) addDeflated(kind plumbing.ObjectType, size int64, deflated []byte) error {
	if err := e.write(entryHeader(kind, size)); err != nil {
		return err
	}
	return e.write(deflated)
}

func (e *encoder) deflate(header, data []byte) error {
	if err := e.write(header); err != nil {
		return err
	}
	return gitstore.Deflate(e.w, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// entryHeader is the type and the size's low four bits, then the rest as a varint.
func entryHeader(kind plumbing.ObjectType, size int64) []byte {
	header := []byte{byte(kind)<<4 | byte(size&15)}
	if rest := size >> 4; rest > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, uint64(rest))
	}
	return header
}

func (e *encoder) finish() error { return e.write(e.sum.Sum(nil)) }

// A longEntry is written in pieces. A zlib writer would hold about a megabyte between them.
type longEntry struct {
	pack *encoder
	sum  hash.Hash32
}

const zlibHeader = "\x78\x01"

func (e *encoder) begin(kind plumbing.ObjectType, size int64) (longEntry, error) {
	return longEntry{e, adler32.New()}, e.write(append(entryHeader(kind, size), zlibHeader...))
}

func (l longEntry) add(piece []byte) error {
	l.sum.Write(piece)
	return flate.StatelessDeflate(l.pack.w, piece, false, nil)
}

func (l longEntry) finish() error {
	if err := flate.StatelessDeflate(l.pack.w, nil, true, nil); err != nil {
		return err
	}
	return l.pack.write(l.sum.Sum(nil))
}
