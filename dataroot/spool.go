package dataroot

import "os"

// Spool is a scratch file without a name: it is gone on Close, and on a crash.
type Spool struct{ file *os.File }

// Spool returns an empty scratch file on the root's disk.
func (r *Root) Spool() (*Spool, error) {
	f, err := r.unlinkedFile()
	if err != nil {
		return nil, err
	}
	return &Spool{f}, nil
}

// Spool is [Root.Spool], for whoever holds only a repository.
func (db *DB) Spool() (*Spool, error) { return db.root.Spool() }

func (r *Root) unlinkedFile() (*os.File, error) {
	if err := r.checkInPlace(); err != nil {
		return nil, err
	}
	name := newID()
	f, err := r.spool.create(name)
	if err != nil {
		return nil, err
	}
	if err := r.spool.remove(name); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Write reports a full disk as ErrFull.
func (s *Spool) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	return n, markFull(err)
}

// Read reads from the current offset.
func (s *Spool) Read(p []byte) (int, error) { return s.file.Read(p) }

// ReadAt reads without moving the offset.
func (s *Spool) ReadAt(p []byte, offset int64) (int, error) { return s.file.ReadAt(p, offset) }

// Seek moves the offset.
func (s *Spool) Seek(offset int64, whence int) (int64, error) { return s.file.Seek(offset, whence) }

// Close frees the space.
func (s *Spool) Close() error { return s.file.Close() }
