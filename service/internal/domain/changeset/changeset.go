// Package changeset says what one accepted revision did, as far as a caller may see:
// its files, both their versions, and its renames.
package changeset

import (
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/git/gitstore"
)

// Set is one revision's changes for one caller. It lasts as long as the transaction.
type Set struct {
	tx            *gitstore.Tx
	handle        *repository.Handle
	readable      pathset.Set
	before, after side
}

type side struct {
	tree gitstore.ID
	// served leaves out what the revision held but no project covered: nobody reviewed that.
	served pathset.Set
}

// At opens the revision at a position. s is the newest.
func At(tx *gitstore.Tx, h *repository.Handle, s *history.Snapshot, position uint64) (*Set, error) {
	set := &Set{tx: tx, handle: h, readable: h.Readable(s.Layout)}
	for back, at := range []*side{&set.after, &set.before} {
		commit := history.CommitAt(tx, position-uint64(back))
		then, err := repository.Of(h).LayoutFor(tx, s, commit)
		if err != nil {
			return nil, err
		}
		at.served = h.Readable(then)
		if at.tree, err = history.TreeOf(tx, commit); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// within takes a file, a folder with its final slash, or "" for everything.
func within(name, path string) bool { return path == "" || pathset.Set{path}.Contains(name) }

// each shows fn the changes that the caller sees, in path order, as one step of the budget.
func (s *Set) each(fn func(gitstore.Change) error) error {
	return s.tx.Step(0, func() error {
		return s.tx.DiffIn(s.before.tree, s.after.tree, s.readable.Enters, func(c gitstore.Change) error {
			if !s.readable.Contains(c.Path) {
				return nil
			}
			return fn(c)
		})
	})
}

// File is one changed file. Before lies at OldPath if it was renamed.
type File struct {
	Path, OldPath string
	Status        api.Status
	Before, After Version
}

// Version is one side of a File.
type Version struct {
	blob.Ref
	// Recalled is the id of its recall, if it has one.
	Recalled string
	// Withheld marks what was there but cannot be read, and so has no Ref: a link, a submodule,
	// what was not served then, and for an agent what is recalled.
	Withheld bool
}

// admit reports whether the caller may read what one side has at a path, and its recall.
func (s *Set) admit(at side, path string, v gitstore.Version) (recalled string, ok bool, err error) {
	if !v.IsFile() || !at.served.Contains(path) {
		return "", false, nil
	}
	recalled, err = recall.IDOf(s.tx, at.tree, path)
	return recalled, err == nil && (recalled == "" || !recall.Withholds(s.handle)), err
}

func (s *Set) version(at side, path string, v gitstore.Version) (Version, error) {
	recalled, ok, err := s.admit(at, path, v)
	if !ok {
		return Version{Withheld: v.Exists()}, err
	}
	ref, err := blob.Accepted(s.tx, path, v)
	return Version{Ref: ref, Recalled: recalled}, err
}

// Files lists the changes that r covers, from beyond a path on, and counts them all. A rename is one.
func (s *Set) Files(r Renames, beyond string, limit int) (files []File, total int, more bool, err error) {
	err = s.each(func(c gitstore.Change) (err error) {
		if _, moved := r.targets[c.Path]; moved || !r.Covers(c.Path) {
			return nil
		}
		if total++; c.Path <= beyond {
			return nil
		}
		if more = len(files) == limit; more {
			return nil
		}
		f, was := File{Path: c.Path, Status: history.StatusOf(c)}, c
		if source, renamed := r.sources[c.Path]; renamed {
			f.Status, f.OldPath, was = api.Renamed, source.Path, source
		}
		if f.Before, err = s.version(s.before, was.Path, was.Before); err == nil {
			f.After, err = s.version(s.after, c.Path, c.After)
		}
		files = append(files, f)
		return err
	})
	return files, total, more, err
}

// has reports whether a side has a file at or below a path that the caller sees.
func (s *Set) has(at side, path string) (found bool, err error) {
	enter := func(folder string) bool {
		return s.readable.Enters(folder) && (strings.HasPrefix(path, folder) || within(folder, path))
	}
	err = s.tx.Step(0, func() error {
		return s.tx.Walk(at.tree, "", enter, func(name string, _ gitstore.Version) error {
			if found = within(name, path) && s.readable.Contains(name); found {
				return gitstore.ErrStop
			}
			return nil
		})
	})
	return found, err
}
