package gitpack

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"anteroom/service/internal/git/gitstore"
)

// WriteBundle writes refs and all their history as a Git bundle. head names the
// ref that a clone checks out. No transaction is open while w is written to, so
// w may be a slow client.
func WriteBundle(ctx context.Context, w io.Writer, store *gitstore.Store, refs map[string]ID, head string) error {
	job, end := store.Job().Part(ctx)
	defer end()
	if err := job.Reserve(4 * batchPacked); err != nil {
		return err
	}
	b := &bundler{ctx: ctx, store: store.For(job), out: spill{w: w}}
	err := b.store.View(func(tx *gitstore.Tx) error {
		return Reachable(tx, slices.Collect(maps.Values(refs)), nil, func(id ID) error {
			b.ids = append(b.ids, id)
			return cmp.Or(ctx.Err(), job.Keep(2*int64(len(id))))
		})
	})
	if err != nil {
		return err
	}
	writeRefs(&b.out.Buffer, refs, head)
	b.pack, err = newEncoder(&b.out, len(b.ids))
	for err == nil && len(b.ids) > 0 {
		err = b.next()
	}
	if err == nil {
		err = b.pack.finish()
	}
	if err != nil {
		return err
	}
	return b.out.flush()
}

type bundler struct {
	ctx   context.Context
	store *gitstore.Store
	ids   []ID // that are left
	pack  *encoder
	out   spill
}

// next packs small objects into memory, in one step, and then sends them. A large
// one that ends the batch is streamed.
func (b *bundler) next() error {
	var large gitstore.Source
	b.out.held = true
	err := b.store.View(func(tx *gitstore.Tx) error {
		defer tx.Private()()
		return tx.Step(entryMemory, func() (err error) {
			large, err = b.batch(tx)
			return cmp.Or(err, b.ctx.Err())
		})
	})
	if b.out.held = false; err == nil && !large.ID.IsZero() {
		err = b.pack.stream(large.Type, large.Size, func(w io.Writer) error { return large.Copy(b.ctx, w) })
	}
	if err != nil {
		return err
	}
	return b.out.flush()
}

func (b *bundler) batch(tx *gitstore.Tx) (large gitstore.Source, err error) {
	for objects, size := 0, int64(0); len(b.ids) > 0 && objects < batchObjects && size < batchPacked; objects++ {
		s, err := tx.Open(b.ids[0])
		if b.ids = b.ids[1:]; err != nil || s.Size > gitstore.LargeBytes {
			return s, err
		}
		o := gitstore.Object{ID: s.ID}
		if o.Type, o.Data, err = tx.Get(s.ID); err == nil {
			err = b.pack.add(o.Type, o.Data)
		}
		if size += s.Size; err != nil {
			return large, err
		}
	}
	return large, nil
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

// writeRefs puts head last. A bundle cannot say which branch HEAD is, and of
// several at the same commit git takes the last.
func writeRefs(out *bytes.Buffer, refs map[string]ID, head string) {
	fmt.Fprint(out, "# v2 git bundle\n")
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if name != head {
			fmt.Fprintf(out, "%s %s\n", refs[name], name)
		}
	}
	if id, ok := refs[head]; ok {
		fmt.Fprintf(out, "%s %s\n%s HEAD\n", id, head, id)
	}
	fmt.Fprint(out, "\n")
}
