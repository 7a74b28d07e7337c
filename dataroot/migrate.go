package dataroot

import (
	"errors"
	"fmt"
	"strconv"

	"go.etcd.io/bbolt"
)

// Migration leads from one format to the next. It applies to the index and to
// every repository's file.
type Migration struct {
	// From is the format that it reads.
	From int
	// Buckets has the rewrite of each bucket that changes.
	Buckets map[string]Rewrite
}

// Rewrite returns a record's new value, and must not modify the old one. Each
// record is rewritten once, however often the migration is interrupted. An
// error that wraps ErrDamaged quarantines the file; any other stops the start.
type Rewrite func(value []byte) ([]byte, error)

// migrationFrom returns the step that reads a format, or nil.
func (s *settings) migrationFrom(from int) *Migration {
	for i := range s.migrations {
		if s.migrations[i].From == from {
			return &s.migrations[i]
		}
	}
	return nil
}

// checkMigratable refuses a format from which the migrations do not lead to ours.
func (s *settings) checkMigratable(from int) error {
	if from > format {
		return fmt.Errorf("it has format %d and this release reads up to format %d; run the release that wrote it, or a later one", from, format)
	}
	for ; from < format; from++ {
		if s.migrationFrom(from) == nil {
			return fmt.Errorf("it needs the migration from format %d, which this program lacks", from)
		}
	}
	return nil
}

// migrate brings the whole root to the current format, or goes on where an
// earlier run stopped. A damaged repository is logged and passed over: its file
// records its own format, so it is migrated if it is ever opened again.
func (r *Root) migrate(known *catalogue) error {
	state := &rootProgress{From: known.oldestFormat()}
	if state.From == format {
		return nil
	}
	if known.format == format {
		state.After = known.migrating.After
	}
	r.log.Info("migrating the data root", "from", state.From, "to", format)
	if err := r.migrateFiles(state); err != nil {
		if errors.Is(err, ErrFull) {
			return fmt.Errorf("migrating to format %d: %w; nothing is lost: make room and start the service, which goes on from there", format, err)
		}
		return fmt.Errorf("migrating to format %d: %w; nothing is lost, and the service's next start goes on from there", format, err)
	}
	r.log.Info("migrated the data root", "format", format)
	return nil
}

func (r *Root) migrateFiles(state *rootProgress) error {
	update := func(fn func(*bbolt.Tx) error) error {
		if err := r.stopped(); err != nil {
			return err
		}
		return r.index.Update(fn)
	}
	// The format is raised before any record changes, to lock older releases out.
	save := func(tx *bbolt.Tx) error {
		return errors.Join(put(tx, ownBucket, formatKey, []byte(strconv.Itoa(format))), put(tx, ownBucket, migratingKey, encode(state)))
	}
	if err := update(save); err != nil {
		return err
	}
	if err := r.migrateFile(r.index.file, r.log.With("file", indexName)); err != nil {
		return err
	}
	names := r.Repositories()
	for i, name := range names {
		if name <= state.After {
			continue
		}
		r.log.Info("migrating a repository", "repository", name, "number", i+1, "of", len(names))
		if err := r.dbs[name].migrate(); errors.Is(err, ErrDamaged) {
			r.log.Warn("a damaged repository was not migrated; restore it from a backup", "repository", name, "cause", err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		state.After = name
		if err := update(save); err != nil {
			return err
		}
	}
	return update(func(tx *bbolt.Tx) error { return tx.Bucket(ownBucket).Delete(migratingKey) })
}

// migrate opens the file, which migrates it, and closes it again. Nobody else
// may be using it.
func (db *DB) migrate() error {
	f, err := db.openMigrated()
	if err != nil {
		return db.quarantineOn(err)
	}
	db.checked = true
	return f.close()
}

// openMigrated is the only way by which an existing file comes to be served.
func (db *DB) openMigrated() (*file, error) {
	f, err := db.reopen()
	if err != nil {
		return nil, err
	}
	if err := db.root.migrateFile(f, db.root.log.With("repository", db.name)); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}
