package gitpack

import (
	"crypto/sha1"
	"encoding/binary"
	"hash"
	"io"

	"github.com/go-git/go-git/v5/plumbing"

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
	_, err := e.w.Write(binary.BigEndian.AppendUint32([]byte(signature), uint32(objects)))
	return e, err
}

func (e *encoder) add(kind plumbing.ObjectType, data []byte) error {
	return e.stream(kind, int64(len(data)), all(data))
}

func (e *encoder) addDelta(base ID, delta []byte) error {
	if _, err := e.w.Write(append(entryHeader(plumbing.REFDeltaObject, int64(len(delta))), base[:]...)); err != nil {
		return err
	}
	return gitstore.Deflate(e.w, all(delta))
}

func (e *encoder) addDeflated(kind plumbing.ObjectType, size int64, deflated []byte) error {
	if _, err := e.w.Write(entryHeader(kind, size)); err != nil {
		return err
	}
	return all(deflated)(e.w)
}

func (e *encoder) stream(kind plumbing.ObjectType, size int64, write func(io.Writer) error) error {
	if _, err := e.w.Write(entryHeader(kind, size)); err != nil {
		return err
	}
	return gitstore.Deflate(e.w, write)
}

func all(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func entryHeader(kind plumbing.ObjectType, size int64) []byte {
	// The type and the size's low four bits, then the rest as a varint.
	header := []byte{byte(kind)<<4 | byte(size&15)}
	if rest := size >> 4; rest > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, uint64(rest))
	}
	return header
}

func (e *encoder) finish() error {
	_, err := e.w.Write(e.sum.Sum(nil))
	return err
}
