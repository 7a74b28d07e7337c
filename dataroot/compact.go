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
	old, err := db.forWriting()
	if old == nil || err != nil {
		return err
	}
	if err := checkPages(old.os); err != nil {
		return db.quarantineOn(err)
	}
	d, name := db.location()
	compacted, err := db.root.buildFile(d, name, func(f *file) error {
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
	f, err := db.forWriting()
	if f == nil || err != nil {
		return err
	}
	return db.quarantineOn(checkPages(f.os))
}
