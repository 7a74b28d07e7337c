package gitstore

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// A codec is zlib, with or without a preset dictionary.
type codec struct {
	dictionary []byte
	level      int
	writers    sync.Pool // their tables are far larger than most of what passes through them
}

var (
	plainZlib = &codec{level: zlib.BestSpeed}
	wordsZlib = &codec{level: 5, dictionary: []byte(vocabulary)}
	inflaters = sync.Pool{New: func() any { return new(inflater) }}
)

// A deflater can let go of its output without a second Reset, which would read the dictionary again.
type deflater struct {
	io.Writer
	z *zlib.Writer
}

// Deflate gives write a zlib stream into w.
func Deflate(w io.Writer, write func(io.Writer) error) error { return plainZlib.deflate(w, write) }

func (c *codec) deflate(w io.Writer, write func(io.Writer) error) error {
	d, _ := c.writers.Get().(*deflater)
	if d == nil {
		d = &deflater{}
		d.z, _ = zlib.NewWriterLevelDict(nil, c.level, c.dictionary) // fails only for an unknown level
	}
	defer func() {
		d.Writer = nil
		c.writers.Put(d)
	}()
	d.Writer = w
	z := d.z
	z.Reset(d)
	if err := write(z); err != nil {
		return err
	}
	return z.Close()
}

// MaxDeflated is the most that so many bytes deflate to, unless the stream is padded.
func MaxDeflated(size int) int { return size + size/64 + 64 }

func (c *codec) append(to, data []byte) []byte {
	out := bytes.NewBuffer(to)
	_ = c.deflate(out, func(z io.Writer) error { // into memory
		_, err := z.Write(data)
		return err
	})
	return out.Bytes()
}

type inflater struct {
	in bytes.Reader
	z  io.ReadCloser
}

// inflate fills data from a zlib stream. The caller has a checksum or an id to check it by.
func (c *codec) inflate(data, deflated []byte) (err error) {
	f := inflaters.Get().(*inflater)
	defer func() {
		f.in.Reset(nil)
		inflaters.Put(f)
	}()
	if f.in.Reset(deflated); f.z == nil {
		f.z, err = zlib.NewReaderDict(&f.in, c.dictionary)
	} else {
		err = f.z.(zlib.Resetter).Reset(&f.in, c.dictionary)
	}
	if err != nil {
		return err
	}
	return readExactly(f.z, data)
}

var errSize = errors.New("an object is not of its declared size")

// readExactly fills data from r, which must end there.
func readExactly(r io.Reader, data []byte) error {
	if _, err := io.ReadFull(r, data); err != nil {
		return errors.Join(errSize, err)
	}
	if _, err := io.ReadFull(r, make([]byte, 1)); err != io.EOF {
		return errors.Join(errSize, err)
	}
	return nil
}
