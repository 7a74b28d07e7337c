package gitpack

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"anteroom/service/internal/git/gitdelta"
	"anteroom/service/internal/git/gitstore"
)

// An item is an object to send. If base is not zero, the receiver has that by then.
type item struct{ id, base ID }

// itemBytes is what an item takes in a list that has grown by doubling.
const itemBytes = 2 * 2 * int64(len(ID{}))

// A sender writes a pack to a writer that may be slow. No transaction is open meanwhile.
type sender struct {
	ctx   context.Context
	view  func(func(*gitstore.Tx) error) error
	items []item // that are left
	pack  *encoder
	out   spill
	// One step takes stepBytes. It ends once it has read batchBytes, or written bufferBytes.
	stepBytes, batchBytes, bufferBytes int64
}

func (s *sender) send() (err error) {
	s.pack, err = newEncoder(&s.out, len(s.items))
	for err == nil && len(s.items) > 0 {
		err = s.next()
	}
	if err == nil {
		err = s.pack.finish()
	}
	if err != nil {
		return err
	}
	return s.out.flush()
}

// next packs small objects into memory, in one step, and then sends them. A large
// one that ends the batch is streamed.
func (s *sender) next() error {
	var large gitstore.Source
	s.out.held = true
	err := s.view(func(tx *gitstore.Tx) error {
		defer tx.Private()()
		return tx.Step(s.stepBytes, func() (err error) {
			large, err = s.batch(tx)
			return cmp.Or(err, s.ctx.Err())
		})
	})
	if s.out.held = false; err == nil && !large.ID.IsZero() {
		err = s.pack.stream(large.Type, large.Size, func(w io.Writer) error { return large.Copy(s.ctx, w) })
	}
	if err != nil || len(s.items) == 0 {
		return err
	}
	return s.out.flush()
}

func (s *sender) batch(tx *gitstore.Tx) (large gitstore.Source, err error) {
	for objects, read := 0, int64(0); len(s.items) > 0 && objects < batchObjects && read < s.batchBytes && int64(s.out.Len()) < s.bufferBytes; objects++ {
		next := s.items[0]
		s.items = s.items[1:]
		size, err := tx.ObjectSize(next.id)
		if err == nil && size > gitstore.LargeBytes {
			return tx.Open(next.id)
		}
		if err == nil {
			err = s.add(tx, next)
		}
		if read += size; err != nil {
			return large, err
		}
	}
	return large, nil
}

func (s *sender) add(tx *gitstore.Tx, it item) error {
	kind, data, err := tx.Get(it.id)
	if err != nil {
		return err
	}
	if !it.base.IsZero() {
		base, err := tx.Typed(it.base, kind)
		if err != nil {
			return err
		}
		if delta := gitdelta.Make(base, data, len(data)/2); delta != nil {
			return s.pack.addDelta(it.base, delta)
		}
	}
	if deflated := tx.Deflated(it.id); deflated != nil {
		return s.pack.addDeflated(kind, int64(len(data)), deflated)
	}
	return s.pack.add(kind, data)
}

// spill buffers for w, and while it is held never writes to it.
type spill struct {
	bytes.Buffer
	w    io.Writer
	held bool
}

func (s *spill) Write(p []byte) (int, error) {
	if s.Buffer.Write(p); !s.held && s.Len() >= 64<<10 {
		return len(p), s.flush()
	}
	return len(p), nil
}

func (s *spill) flush() error {
	_, err := s.WriteTo(s.w)
	return err
}
