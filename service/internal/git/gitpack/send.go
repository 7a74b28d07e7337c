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

// A sender writes a pack to a writer that may be slow. It fills a buffer in a step, and
// empties that outside any transaction. Nothing else is held while the writer waits.
type sender struct {
	ctx   context.Context
	w     io.Writer
	view  func(func(*gitstore.Tx) error) error
	items []item // that are left
	// One step takes stepBytes. It ends once it has read batchBytes, or written bufferBytes.
	stepBytes, batchBytes, bufferBytes int64
	// pieceBytes is the most of one object that a step writes.
	pieceBytes int

	pack *encoder
	out  bytes.Buffer
}

func (s *sender) send() (err error) {
	s.pack, err = newEncoder(&s.out, len(s.items))
	for err == nil && len(s.items) > 0 {
		var long *gitstore.Source
		err = s.step(func(tx *gitstore.Tx) (err error) {
			long, err = s.batch(tx)
			return err
		})
		if err == nil && long != nil {
			err = s.sendLong(long)
		}
	}
	if err == nil {
		err = s.pack.finish()
	}
	if err == nil {
		_, err = s.out.WriteTo(s.w)
	}
	return err
}

func (s *sender) step(fill func(*gitstore.Tx) error) error {
	err := s.view(func(tx *gitstore.Tx) error {
		defer tx.Private()()
		return tx.Step(s.stepBytes, func() error { return cmp.Or(fill(tx), s.ctx.Err()) })
	})
	if err == nil && int64(s.out.Len()) >= s.bufferBytes {
		_, err = s.out.WriteTo(s.w)
	}
	return err
}

// batch packs some objects. It ends early at one that takes several pieces, and returns that.
func (s *sender) batch(tx *gitstore.Tx) (long *gitstore.Source, err error) {
	for objects, read := 0, int64(0); len(s.items) > 0 && objects < batchObjects && read < s.batchBytes && int64(s.out.Len()) < s.bufferBytes; objects++ {
		next := s.items[0]
		s.items = s.items[1:]
		kind, size, err := tx.Stat(next.id)
		if err != nil {
			return nil, err
		}
		if size > gitstore.LargeBytes {
			source, err := tx.Open(next.id)
			return &source, err
		}
		if added, err := s.add(tx, next); !added {
			return &gitstore.Source{ID: next.id, Type: kind, Size: size}, err
		}
		read += size
	}
	return nil, nil
}

// add packs an object, if that or its delta fits one piece.
func (s *sender) add(tx *gitstore.Tx, it item) (added bool, err error) {
	kind, data, err := tx.Get(it.id)
	if err != nil {
		return false, err
	}
	var delta []byte
	if !it.base.IsZero() {
		base, err := tx.Typed(it.base, kind)
		if err != nil {
			return false, err
		}
		delta = gitdelta.Make(base, data, min(len(data)/2, s.pieceBytes))
	}
	switch deflated := tx.Deflated(it.id); {
	case delta != nil:
		err = s.pack.addDelta(it.base, delta)
	case deflated != nil && len(deflated) <= s.pieceBytes:
		err = s.pack.addDeflated(kind, int64(len(data)), deflated)
	case len(data) <= s.pieceBytes:
		err = s.pack.add(kind, data)
	default:
		return false, nil
	}
	return err == nil, err
}

// sendLong reads an object that is not stored in chunks again for each piece. That costs a few
// reads, where holding it would leave its memory to the receiver's pace.
func (s *sender) sendLong(o *gitstore.Source) error {
	entry, err := s.pack.begin(o.Type, o.Size)
	if err == nil && o.Size > gitstore.LargeBytes {
		err = o.Copy(s.ctx, writerFunc(func(chunk []byte) error {
			return s.step(func(*gitstore.Tx) error { return entry.add(chunk) })
		}))
	}
	for at := 0; err == nil && o.Size <= gitstore.LargeBytes && at < int(o.Size); at += s.pieceBytes {
		err = s.step(func(tx *gitstore.Tx) error {
			_, data, err := tx.Get(o.ID)
			if err != nil {
				return err
			}
			return entry.add(data[at:min(at+s.pieceBytes, len(data))])
		})
	}
	if err != nil {
		return err
	}
	return entry.finish()
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) {
	if err := f(p); err != nil {
		return 0, err
	}
	return len(p), nil
}
