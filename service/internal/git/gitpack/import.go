package gitpack

import (
	"context"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"anteroom/service/internal/git/gitstore"
)

// ID names a Git object.
type ID = gitstore.ID

// One transaction ends at either bound, which caps its memory and how long it
// keeps other writers waiting.
const (
	batchBytes   = 8 << 20
	batchObjects = 4096
)

// Import stores every object of a pack, which may be thin. It moves no ref.
//
// A pack that is past a limit or fails its checksum stores nothing. After any
// other failure some objects may be there, so "present" never means "complete":
// ask Connected before pointing a ref at one.
func Import(ctx context.Context, store *gitstore.Store, pack io.ReadSeeker, limits Limits) error {
	if err := survey(ctx, pack, limits.withDefaults()); err != nil {
		return err
	}
	entries, count, err := openPack(pack)
	if err != nil {
		return err
	}
	ahead := readAhead(ctx, entries, count)
	defer ahead.stop()
	im := &importer{
		entries: entries, ahead: ahead, unread: count, recent: newObjectCache(),
		stored: make(map[int64]ID, count), waiting: map[base][]int64{},
	}
	for im.more() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := store.Update(im.batch); err != nil {
			return err
		}
	}
	if len(im.waiting) > 0 {
		return fmt.Errorf("%w: the base of a delta is neither in the pack nor in the store", gitstore.ErrMissing)
	}
	return nil
}

// importer reads a pack in order. Git puts bases first; a delta that comes
// before its base waits, and is read again at the end.
type importer struct {
	entries *reader
	ahead   *lookahead
	unread  int
	recent  objectCache
	stored  map[int64]ID
	waiting map[base][]int64
	ready   []int64
}

func (im *importer) more() bool { return im.unread > 0 || len(im.ready) > 0 }

func (im *importer) batch(tx *gitstore.Tx) error {
	for objects, size := 0, 0; im.more() && objects < batchObjects && size < batchBytes; objects++ {
		e := im.next()
		if e.err != nil {
			return e.err
		}
		n, err := im.put(tx, e.header, e.data)
		if err != nil {
			return err
		}
		size += n
	}
	return nil
}

func (im *importer) next() unpacked {
	if im.unread > 0 {
		im.unread--
		return im.ahead.next()
	}
	// The lookahead has finished, so nothing else uses the reader.
	if err := im.entries.seek(im.ready[0]); err != nil {
		return unpacked{err: err}
	}
	im.ready = im.ready[1:]
	return unpack(im.entries)
}

// put stores one entry, or leaves it waiting, and returns the bytes stored.
func (im *importer) put(tx *gitstore.Tx, h header, data []byte) (int, error) {
	kind := h.kind
	if kind.IsDelta() {
		id := h.on.id
		if kind == plumbing.OFSDeltaObject {
			id = im.stored[h.on.offset]
		}
		if !tx.Has(id) {
			im.waiting[h.on] = append(im.waiting[h.on], h.offset)
			return 0, nil
		}
		source, err := im.recent.get(tx, id)
		if err != nil {
			return 0, err
		}
		if data, err = packfile.PatchDelta(source.Data, data); err != nil {
			return 0, malformed(err)
		}
		kind = source.Type
	}
	id, err := tx.Put(kind, data)
	if err != nil {
		return 0, err
	}
	im.stored[h.offset] = id
	im.recent.add(gitstore.Object{ID: id, Type: kind, Data: data})
	for _, on := range [...]base{{offset: h.offset}, {id: id}} {
		im.ready = append(im.ready, im.waiting[on]...)
		delete(im.waiting, on)
	}
	return len(data), nil
}
