// Package blob lets a caller learn a file's size first, and read it later, or never.
package blob

import (
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/opaque"
)

// Ref is a file that a handle's caller may read. The zero Ref is an absent file.
// Equal Refs of one repository read alike, so one can be part of a cache's key.
type Ref struct {
	path    string
	version gitstore.Version
	size    int64
	// filtered is set for a proposed file that its layout shows otherwise than it is stored.
	filtered bool
	// sources are the base and the two sides of a merged file that is not stored.
	sources [3]gitstore.Version
}

// Accepted refers to an accepted file. The caller has checked access to it.
func Accepted(tx *gitstore.Tx, path string, v gitstore.Version) (Ref, error) {
	if !v.IsFile() {
		return Ref{}, nil
	}
	size, err := tx.ObjectSize(v.ID)
	return Ref{path: path, version: v, size: size}, err
}

// Proposed refers to one side of a proposed change, as a layout shows it.
func Proposed(tx *gitstore.Tx, s *history.Snapshot, path string, v gitstore.Version) (Ref, error) {
	r, err := Accepted(tx, path, v)
	r.filtered = r.Exists() && s.Layout.Rewrites(path)
	return r, err
}

// Exists is false for an absent file, and for what is not a regular one.
func (r Ref) Exists() bool { return r.version.Exists() }

// Path is where the file is.
func (r Ref) Path() string { return r.path }

// Version is the file's content and mode.
func (r Ref) Version() gitstore.Version { return r.version }

// Executable reports the file's mode.
func (r Ref) Executable() bool { return r.version.Mode == gitstore.Executable }

// SameContent reports whether both have the same bytes, or are both absent.
func (r Ref) SameContent(other Ref) bool { return r.version.ID == other.version.ID }

// Size is the number of bytes that are stored.
func (r Ref) Size() int64 { return r.size }

// Read gives fn the files, in one step of that much memory, which includes theirs.
// An absent file has no Blob. Like any step, fn only computes.
func Read(h *repository.Handle, memory int64, refs []Ref, fn func([]history.Document)) error {
	return repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		files, err := readMerged(tx, refs)
		if err != nil {
			return err
		}
		return tx.Step(memory, func() (err error) {
			for i, r := range refs {
				if r.Exists() && !r.isMerged() {
					if files[i], err = history.ReadDocument(tx, r.path, r.version); err != nil {
						return err
					}
				}
				if r.filtered {
					files[i].Content = s.Layout.Shown(r.path, files[i].Content)
				}
			}
			fn(files)
			return nil
		})
	})
}

// Load reads a file for an answer, after waiting for room for that many copies of it.
func Load(h *repository.Handle, r Ref, copies int64) (d history.Document, err error) {
	if err := h.Job.Reserve(copies * r.size); err != nil {
		return d, err
	}
	err = Read(h, r.size, []Ref{r}, func(files []history.Document) { d = files[0] })
	return d, err
}

// Describe says what a file is, for an answer. It gives nil where [history.Opaque] does.
func Describe(h *repository.Handle, r Ref) (d *api.Opaque, err error) {
	if r.filtered || r.isMerged() {
		return nil, nil
	}
	err = repository.View(h, func(tx *gitstore.Tx, _ *history.Snapshot) error {
		if d, err = history.Opaque(tx, r.path, r.version); err != nil {
			return err
		}
		return tx.Job().Keep(opaque.Bytes(d))
	})
	return d, err
}
