package dataroot

import (
	"errors"

	"go.etcd.io/bbolt"
)

// compactBytes bounds the memory of one of Compact's transactions.
const compactBytes = 16 << 20

// Compact gives a repository's free pages back to the disk, by copying what is
// live to a new file that then takes the old one's name. It needs room for the
// copy. Reads go on meanwhile and writes wait.
func (db *DB) Compact() error {
	if db.name == "" {
		return errors.New("only a repository can be compacted")
	}
	db.writing.Lock()
	defer db.writing.Unlock()
	old, err := db.openIfWritten()
	if old == nil || err != nil {
		return err
	}
	if err := checkPages(old.os); err != nil {
		return db.quarantineOn(err)
	}
	d, name := db.location()
	compacted, err := buildFile(d, name, func(f *file) error {
		return old.guard(func() error { return bbolt.Compact(f.bolt, old.bolt, compactBytes) })
	})
	if err != nil {
		return db.quarantineOn(err)
	}
	db.mu.Lock()
	db.file = compacted
	db.mu.Unlock()
	return old.close()
}

// CheckPages reads the whole structure of the file again, as opening it does,
// and quarantines it if that is damaged. Reads go on meanwhile and writes wait.
func (db *DB) CheckPages() error {
	db.writing.Lock()
	defer db.writing.Unlock()
	f, err := db.openIfWritten()
	if f == nil || err != nil {
		return err
	}
	return db.quarantineOn(checkPages(f.os))
}

// openIfWritten returns the open file, or nil if there is none to open. It stays
// open while the caller holds db.writing.
func (db *DB) openIfWritten() (*file, error) {
	if err := db.root.checkInPlace(); err != nil {
		return nil, err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.name != "" && db.id == "" {
		return nil, nil
	}
	f, err := db.ready(true)
	return f, db.quarantineOn(err)
}
