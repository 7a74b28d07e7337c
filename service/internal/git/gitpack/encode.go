package gitpack

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"hash"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"

	"anteroom/service/internal/git/gitstore"
)

// signature opens a pack of version 2. The number of objects follows.
const signature = "PACK\x00\x00\x00\x02"

// Encode returns a pack of exactly these objects, without deltas.
func Encode(objects []gitstore.Object) ([]byte, error) {
	var pack bytes.Buffer
	e, err := newEncoder(&pack, len(objects))
	if err != nil {
		return nil, err
	}
	if err := e.add(objects); err != nil {
		return nil, err
	}
	err = e.finish()
	return pack.Bytes(), err
}

// encoder streams a pack. go-git's loads every object before it writes one.
type encoder struct {
	w   io.Writer
	sum hash.Hash
}

// A compressor's tables are far larger than a usual push.
var compressors = sync.Pool{New: func() any {
	z, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // fails only for an unknown level
	return z
}}

func newEncoder(w io.Writer, objects int) (*encoder, error) {
	sum := sha1.New()
	e := &encoder{io.MultiWriter(w, sum), sum}
	_, err := e.w.Write(binary.BigEndian.AppendUint32([]byte(signature), uint32(objects)))
	return e, err
}

func (e *encoder) add(objects []gitstore.Object) error {
	z := compressors.Get().(*zlib.Writer)
	defer func() {
		z.Reset(nil)
		compressors.Put(z)
	}()
	for _, o := range objects {
		// The type and the size's low four bits, then the rest as a varint.
		header := []byte{byte(o.Type)<<4 | byte(len(o.Data)&15)}
		if rest := len(o.Data) >> 4; rest > 0 {
			header[0] |= 0x80
			header = binary.AppendUvarint(header, uint64(rest))
		}
		if _, err := e.w.Write(header); err != nil {
			return err
		}
		z.Reset(e.w)
		if _, err := z.Write(o.Data); err != nil {
			return err
		}
		if err := z.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) finish() error {
	_, err := e.w.Write(e.sum.Sum(nil))
	return err
}
