package gitpack

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"anteroom/service/internal/git/gitdelta"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/lru"
)

// ID names a Git object.
type ID = gitstore.ID

const (
	// One transaction ends at any of these, which caps its memory and how long it
	// keeps other writers, and other tenants' steps, waiting.
	batchObjects  = 4096
	batchPacked   = 4 << 20
	batchInflated = 32 << 20

	// recentBytes holds the objects last made, since the next is usually a delta on one.
	recentBytes = 12 << 20
	// entryMemory is for one entry, its base and its result, and for encoding that anew.
	entryMemory = 6 * gitstore.LargeBytes
)

// Import stores every object of a pack, which may be thin. It moves no ref. Each
// entry is inflated once, to learn its id, and stored as it came, a delta too.
//
// After a failure some objects may be there, so "present" never means "complete":
// ask Connected before pointing a ref at one.
func Import(ctx context.Context, store *gitstore.Store, pack Pack, limits Limits) error {
	job, end := store.Job().Part(ctx)
	defer end()
	limits = limits.withDefaults()
	size, count, err := survey(ctx, job, pack, limits)
	if err != nil {
		return err
	}
	// A transaction has its values and their pages, and each page of the index that it changes.
	recent, indexPages := min(recentBytes, 64*size), int64(min(count/32, batchObjects))
	// It must not wait: the caller has a lock, for which whoever has the memory may be waiting.
	if err := job.Keep(recent + 3*min(size, batchPacked) + indexPages*10<<10 + int64(count)*placeBytes); err != nil {
		return err
	}
	entries, _, err := openPack(pack)
	if err != nil {
		return err
	}
	im := &importer{
		ctx: ctx, store: store.For(job), entries: entries, left: allowance{limits: limits}, count: count,
		recent: lru.New[ID, gitstore.Object](int(recent)), places: make([]place, 0, count), waiting: map[base][]int{},
	}
	defer im.closeSpool()
	for err == nil && im.more() {
		if err = ctx.Err(); err == nil {
			err = im.store.Update(func(tx *gitstore.Tx) error { return tx.Step(entryMemory, func() error { return im.batch(tx) }) })
		}
		if err == nil && im.large != nil {
			err = im.putLarge()
		}
	}
	if err == nil && len(im.waiting) > 0 {
		return fmt.Errorf("%w: the base of a delta is neither in the pack nor in the store", gitstore.ErrMissing)
	}
	return err
}

// importer reads a pack in order. Git puts bases first; a delta that comes
// before its base waits, and is read again at the end.
type importer struct {
	ctx     context.Context
	store   *gitstore.Store
	entries *reader
	left    allowance
	count   int
	recent  *lru.Cache[ID, gitstore.Object]

	places  []place        // of the entries read so far
	waiting map[base][]int // indexes of places, like ready
	ready   []int
	waited  int

	large *pending // ends a batch, and needs transactions of its own
	spool spooled
}

// place is where an entry lies, and the id of its object once that is stored.
type place struct {
	offset uint32
	id     ID
}

const placeBytes = 24

// pending is an entry whose base, if it needs one, is stored.
type pending struct {
	header
	index int
	base  ID
}

func (im *importer) more() bool { return len(im.places) < im.count || len(im.ready) > 0 }

func (im *importer) batch(tx *gitstore.Tx) error {
	var packed, inflated int64
	for objects := 0; im.more() && im.large == nil && objects < batchObjects && packed < batchPacked && inflated < batchInflated; objects++ {
		p, err := im.next()
		if err != nil {
			return err
		}
		before := im.left.inflated + im.left.reread
		if p.kind.IsDelta() && (p.base.IsZero() || p.kind == plumbing.REFDeltaObject && !tx.Has(p.base)) {
			err = im.postpone(p)
		} else {
			err = im.put(tx, p)
		}
		if err != nil {
			return err
		}
		packed, inflated = packed+im.entries.offset()-p.offset, inflated+im.left.inflated+im.left.reread-before
	}
	return nil
}

func (im *importer) next() (p pending, err error) {
	if p.index = len(im.places); p.index < im.count {
		im.places = append(im.places, place{offset: uint32(im.entries.offset())})
	} else {
		p.index, im.ready = im.ready[0], im.ready[1:]
		if err := im.entries.seek(int64(im.places[p.index].offset)); err != nil {
			return p, err
		}
	}
	if p.header, err = im.entries.next(); err != nil {
		return p, malformed(err)
	}
	p.base = p.on.id
	if i, ok := slices.BinarySearchFunc(im.places, p.on.offset, func(at place, offset int64) int { return cmp.Compare(int64(at.offset), offset) }); ok {
		p.base = im.places[i].id
	}
	return p, nil
}

func (im *importer) postpone(p pending) error {
	if im.waited++; im.waited > maxWaiting {
		return tooLarge(maxWaiting, "deltas that come before their base")
	}
	im.waiting[p.on] = append(im.waiting[p.on], p.index)
	if err := im.left.spend(p.kind, p.size); err != nil {
		return err
	}
	return im.entries.inflate(p.header, nil)
}

// put stores one entry, unless it is too large to hold.
func (im *importer) put(tx *gitstore.Tx, p pending) (err error) {
	if p.size > gitstore.LargeBytes {
		im.large = &p
		return im.left.check(p.kind, p.size)
	}
	o, deltaSize := gitstore.Object{Type: p.kind, Data: make([]byte, p.size), Like: p.base}, 0
	deflated, err := im.entries.take(p.header, o.Data)
	if err != nil {
		return err
	}
	if p.kind.IsDelta() {
		delta := o.Data
		baseSize, size, _, err := gitdelta.Sizes(delta)
		if err != nil {
			return malformed(err)
		}
		if max(baseSize, size) > gitstore.LargeBytes {
			im.large = &p
			return im.left.check(p.kind, size)
		}
		from, wasRecent, err := im.base(tx, p.base, baseSize)
		if err != nil {
			return err
		}
		o.Type, o.Data, deltaSize = from.Type, make([]byte, size), len(delta)
		if err := gitdelta.Apply(o.Data, from.Data, delta); err != nil {
			return malformed(err)
		}
		if !wasRecent && p.kind == plumbing.REFDeltaObject {
			deflated = nil // else each thin pack would make the same chain longer
		}
	}
	if err := im.left.spend(o.Type, max(p.size, int64(len(o.Data)))); err != nil {
		return err
	}
	if o.ID, err = gitstore.Hash(o.Type, o.Data); err != nil {
		return err
	}
	im.remember(o)
	im.stored(p, o.ID)
	if deflated == nil {
		return tx.Keep([]gitstore.Object{o})
	}
	return tx.PutDeflated(o, deflated, deltaSize)
}

// base returns what a delta builds on, which must have the size that the delta states.
func (im *importer) base(tx *gitstore.Tx, id ID, size int64) (o gitstore.Object, wasRecent bool, err error) {
	if o, ok := im.recent.Get(id); ok {
		return o, true, nil
	}
	actual, cost, err := tx.ReadCost(id)
	if err != nil {
		return o, false, err
	}
	if actual != size {
		return o, false, malformed(gitdelta.ErrInvalid)
	}
	if err := im.left.spendAgain(cost); err != nil {
		return o, false, err
	}
	o.ID = id
	if o.Type, o.Data, err = tx.Get(id); err == nil {
		im.remember(o)
	}
	return o, false, err
}

func (im *importer) remember(o gitstore.Object) {
	const overhead = 200 // the key and the cache's own record
	im.recent.Add(o.ID, o, cap(o.Data)+overhead)
}

// stored notes an entry's id, and readies the deltas that waited for it.
func (im *importer) stored(p pending, id ID) {
	im.places[p.index].id = id
	for _, on := range [...]base{{offset: p.offset}, {id: id}} {
		im.ready = append(im.ready, im.waiting[on]...)
		delete(im.waiting, on)
	}
}

// Pack is a pack in a file or in memory.
type Pack interface {
	io.ReadSeeker
	io.ReaderAt
}
