package dataroot

import (
	"errors"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"
)

// DB is the index or one repository's file. It is safe for concurrent use.
// Buckets whose names start with "dataroot" are this package's.
type DB struct {
	root *Root
	name string // empty for the index

	writing sync.Mutex // one Update or Compact; taken before mu
	drafts  sync.Mutex // one change to this repository's worktrees

	mu      sync.Mutex // held while a transaction begins, not while it runs
	id      string     // empty until the repository is first written
	file    *file      // nil while closed
	checked bool       // its pages have been read once by this process

	readers atomic.Int32
	usedAt  atomic.Uint64
	damage  atomic.Pointer[quarantined]
}

// View runs fn on a consistent snapshot of the file, beside other Views and one
// Update. A repository that was never written is seen empty, and not created.
func (db *DB) View(fn func(*bbolt.Tx) error) error {
	f, tx, err := db.begin(false)
	if err != nil {
		return err
	}
	defer db.readers.Add(-1)
	return db.quarantineOn(f.run(tx, fn))
}

// Update runs fn and commits what it wrote, unless it fails. The commit is on
// the disk when Update returns nil.
func (db *DB) Update(fn func(*bbolt.Tx) error) error {
	db.writing.Lock()
	defer db.writing.Unlock()
	f, tx, err := db.begin(true)
	if err != nil {
		return err
	}
	return db.quarantineOn(f.run(tx, fn))
}

// Size is the number of bytes in use, free pages included. It is 0 for a file
// that cannot be read.
func (db *DB) Size() (size int64) {
	_ = db.View(func(tx *bbolt.Tx) error {
		size = tx.Size()
		return nil
	})
	return size
}

// Damage returns why the file is quarantined, or nil. It reads nothing.
func (db *DB) Damage() error {
	if cause := db.damage.Load(); cause != nil {
		return *cause
	}
	return nil
}

// quarantineOn quarantines the file if err says that it is damaged. That lasts until
// the process ends, so that nothing is written on top of the damage.
func (db *DB) quarantineOn(err error) error {
	if err == nil || !errors.Is(err, ErrDamaged) || errors.As(err, new(quarantined)) {
		return err
	}
	db.damage.CompareAndSwap(nil, &quarantined{err})
	return quarantined{err}
}

func (db *DB) begin(writable bool) (*file, *bbolt.Tx, error) {
	if err := db.root.checkInPlace(); err != nil {
		return nil, nil, err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	f, err := db.ready(writable)
	if err != nil {
		return nil, nil, db.quarantineOn(err)
	}
	tx, err := f.begin(writable)
	if err != nil {
		return nil, nil, db.quarantineOn(err)
	}
	if !writable {
		db.readers.Add(1)
	}
	return f, tx, nil
}

// ready returns the open file, opening or creating it if need be.
func (db *DB) ready(writable bool) (*file, error) {
	if err := db.Damage(); err != nil {
		return nil, err
	}
	db.usedAt.Store(db.root.clock.Add(1))
	switch {
	case db.file != nil && writable:
		return db.file, db.checkStillNamed()
	case db.file != nil:
		return db.file, nil
	case db.root.closed.Load():
		return nil, errClosed
	case db.id == "" && !writable:
		return db.root.emptyFile()
	}
	open := db.reopen
	if db.id == "" {
		open = db.create
	}
	f, err := open()
	if err != nil {
		return nil, err
	}
	db.file, db.checked = f, true
	db.root.trackOpen(db)
	return f, nil
}

func (db *DB) location() (dir, string) {
	if db.name == "" {
		return db.root.top, indexName
	}
	return db.root.repositories, db.id + dbSuffix
}

// checkStillNamed refuses to write to a file that the next start would not find.
func (db *DB) checkStillNamed() error {
	d, name := db.location()
	if db.name != "" {
		if err := db.root.checkSubdirectory(d); err != nil {
			return err
		}
	}
	n, err := d.stat(name, regular)
	if unlessAbsent(err) != nil {
		return err
	}
	if n.inode != db.file.inode {
		return damagedf("%s was removed or replaced while in use", name)
	}
	return nil
}

func (db *DB) reopen() (*file, error) {
	d, name := db.location()
	mode := readWrite
	if db.checked {
		mode = reopened
	}
	f, err := openFile(d, name, mode)
	if err != nil {
		return nil, err
	}
	err = f.transact(false, func(tx *bbolt.Tx) error {
		if b := tx.Bucket(ownBucket); b == nil || string(b.Get(identityKey)) != db.stamp(db.id) {
			return damagedf("%s is not the file of this repository", name)
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

// stamp ties a file to its root and its repository, so that a file copied over
// another is never served to the wrong tenant.
func (db *DB) stamp(id string) string { return db.root.identity.ID + " " + id + " " + db.name }

// create indexes the file, makes it, and only then marks it as finished.
func (db *DB) create() (*file, error) {
	r := db.root
	if err := r.checkSubdirectory(r.repositories); err != nil {
		return nil, err
	}
	e := entry{Name: db.name}
	id := newID()
	if err := r.putEntry(id, e); err != nil {
		return nil, err
	}
	f, err := createFile(r.repositories, id+dbSuffix, func(tx *bbolt.Tx) error {
		return put(tx, ownBucket, identityKey, []byte(db.stamp(id)))
	})
	if err != nil {
		return nil, err
	}
	e.Finished = true
	if err := r.putEntry(id, e); err != nil {
		return nil, errors.Join(err, f.close())
	}
	db.id = id
	return f, nil
}

// createFile makes a database that appears whole, with what fill wrote.
func createFile(d dir, name string, fill func(*bbolt.Tx) error) (*file, error) {
	return buildFile(d, name, func(f *file) error { return f.transact(true, fill) })
}

func buildFile(d dir, name string, fill func(*file) error) (_ *file, err error) {
	if err := d.remove(name + unfinished); err != nil {
		return nil, err
	}
	raw, err := d.create(name + unfinished)
	if err != nil {
		return nil, err
	}
	defer func() { _ = d.remove(name + unfinished) }() // else the next start clears it
	f, err := mapFile(raw, readWrite)
	if err != nil {
		return nil, err
	}
	if err = fill(f); err == nil {
		err = renameAt(d.File, name+unfinished, name)
	}
	if err == nil {
		err = d.Sync()
	}
	if err != nil {
		return nil, errors.Join(markFull(err), f.close())
	}
	return f, nil
}

// closeIfIdle gives up the descriptor unless somebody is using it.
func (db *DB) closeIfIdle() bool {
	if !db.writing.TryLock() {
		return false
	}
	defer db.writing.Unlock()
	if !db.mu.TryLock() {
		return false
	}
	defer db.mu.Unlock()
	if db.readers.Load() > 0 {
		return false
	}
	_ = db.closeFile() // every commit is already on the disk
	return true
}

func (db *DB) close() error {
	db.writing.Lock()
	defer db.writing.Unlock()
	db.mu.Lock()
	f := db.file
	db.file = nil
	db.mu.Unlock()
	if f == nil {
		return nil
	}
	return f.close()
}

func (db *DB) closeFile() error {
	f := db.file
	db.file = nil
	if f == nil {
		return nil
	}
	return f.close()
}
