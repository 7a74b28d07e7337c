package dataroot

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"path"
	"strings"
	"time"

	"go.etcd.io/bbolt"
)

// A backup is a gzipped tar of the root's own layout. Its last member is the
// manifest, so one that was cut short cannot pass for whole.
const manifestName = "backup.json"

// Manifest says what a backup holds.
type Manifest struct {
	Format       int       `json:"format"`
	TakenAt      time.Time `json:"taken_at"`
	Repositories []Saved   `json:"repositories"`
}

// Saved is one repository of a backup.
type Saved struct {
	Name      string   `json:"name"`
	ID        string   `json:"id"`
	Worktrees []string `json:"worktrees,omitempty"`
	// Damaged repositories are named and not held. Restored, they stay quarantined.
	Damaged bool `json:"damaged,omitempty"`
}

// Backup writes every repository, configured or not, while the root is in use.
// Each is a snapshot, its drafts included, and holds all that was
// acknowledged before the call. After an error, w holds no valid backup.
func (r *Root) Backup(w io.Writer) (*Manifest, error) {
	m := &Manifest{Format: format, TakenAt: time.Now().UTC()}
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // objects are compressed already
	if err := r.index.backUp(zipped, m.TakenAt, new(Saved)); err != nil {
		return nil, err
	}
	for _, name := range r.Repositories() {
		db, err := r.Repository(name)
		if err != nil {
			return nil, err
		}
		saved := Saved{Name: name, ID: db.fileID()}
		if err := db.backUp(zipped, m.TakenAt, &saved); err != nil {
			return nil, err
		}
		m.Repositories = append(m.Repositories, saved)
	}
	out := archive{tar.NewWriter(zipped), m.TakenAt}
	data, err := json.MarshalIndent(m, "", "  ")
	if err == nil {
		err = out.add(manifestName, data)
	}
	if err == nil {
		err = out.Close()
	}
	if err != nil {
		return nil, err
	}
	return m, zipped.Close()
}

// backUp copies the file to the spool and sends it from there, so that a slow
// receiver holds no transaction open.
func (db *DB) backUp(w io.Writer, at time.Time, saved *Saved) error {
	spool, err := db.root.Spool()
	if err == nil {
		defer spool.Close()
		err = db.snapshot(archive{tar.NewWriter(spool), at}, saved)
	}
	switch {
	case errors.Is(markFull(err), ErrFull):
		// A full disk is when a backup is wanted most, and it has no writer to delay.
		return db.snapshot(archive{tar.NewWriter(w), at}, saved)
	case db.name != "" && db.Damage() != nil:
		saved.Damaged, saved.Worktrees = true, nil
		return nil
	case err != nil:
		return err
	}
	if _, err = spool.Seek(0, io.SeekStart); err == nil {
		_, err = io.Copy(w, spool)
	}
	return err
}

func (db *DB) snapshot(out archive, saved *Saved) error {
	// No worktree is removed meanwhile, so every draft in the snapshot has its files.
	db.drafts.Lock()
	defer db.drafts.Unlock()
	err := db.View(func(tx *bbolt.Tx) error {
		d, name := db.location()
		err := out.begin(path.Join(d.path, name), tx.Size())
		if err == nil {
			_, err = tx.WriteTo(out)
		}
		return err
	})
	if err == nil {
		saved.Worktrees, err = db.Worktrees()
	}
	for _, worktree := range saved.Worktrees {
		if err != nil {
			break
		}
		name, _ := worktreeOf(saved.ID, worktree)
		// A crash can leave a worktree indexed and not yet made.
		err = unlessAbsent(db.root.worktrees.eachIn(name, out.addFile))
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

type archive struct {
	*tar.Writer
	at time.Time
}

func (a archive) begin(name string, size int64) error {
	return a.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: a.at})
}

func (a archive) add(name string, data []byte) error {
	err := a.begin(name, int64(len(data)))
	if err == nil {
		_, err = a.Write(data)
	}
	return err
}

func (a archive) addFile(d dir, name string) error {
	if strings.HasSuffix(name, unfinished) {
		return nil
	}
	data, err := d.read(name)
	if err != nil {
		return err
	}
	return a.add(path.Join(d.path, name), data)
}
