package proposal

import (
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/merge"
)

// The bytes of hunks that one proposal has in a list, and in any other answer.
const (
	listedHunkBytes = 16 << 10
	maxHunkBytes    = 16 << 20
)

// threeWay names the merge of one file's lines. It depends on nothing else.
type threeWay struct{ base, proposed, accepted gitstore.Version }

// An outcome is what is remembered of a merge. Few callers need the merged text.
type outcome struct {
	// blob is the id that the merged text has. It is zero if the file is not text.
	blob  gitstore.ID
	hunks int
	// first are as many hunks as a list shows.
	first []api.Hunk
}

func (w threeWay) merge(tx *gitstore.Tx, fn func(merge.Result) error) error {
	return history.Examine(tx, merge.Memory, []gitstore.Version{w.base, w.proposed, w.accepted}, func(sides [][]byte) error {
		merged, err := merge.Lines(sides[0], sides[1], sides[2])
		if err != nil {
			return err
		}
		return fn(merged)
	})
}

func (w threeWay) outcome(tx *gitstore.Tx) (o outcome, err error) {
	if known, ok := tx.Job().Cached(w); ok {
		return known.(outcome), nil
	}
	var bytes int64
	err = w.merge(tx, func(merged merge.Result) error {
		o = outcome{blob: blobID(merged.Text), hunks: len(merged.Conflicts)}
		o.first, bytes = firstHunks(merged.Conflicts, listedHunkBytes)
		return nil
	})
	if err != nil && !errors.Is(err, merge.ErrBinary) {
		return o, err
	}
	tx.Job().Cache(w, o, bytes)
	return o, nil
}

func blobID(content []byte) gitstore.ID { return plumbing.ComputeHash(plumbing.BlobObject, content) }

// hunks returns as many of the conflict's first hunks as there is room for, and their bytes.
func (w threeWay) hunks(tx *gitstore.Tx, room int64) (hunks []api.Hunk, bytes int64, err error) {
	o, err := w.outcome(tx)
	if hunks, bytes = firstHunks(o.first, room); err == nil && len(hunks) < o.hunks && room > listedHunkBytes {
		err = w.merge(tx, func(merged merge.Result) error {
			hunks, bytes = firstHunks(merged.Conflicts, room)
			return nil
		})
	}
	if err != nil {
		return nil, 0, err
	}
	return hunks, bytes, tx.Job().Keep(bytes)
}

func firstHunks(all []api.Hunk, room int64) (first []api.Hunk, bytes int64) {
	n := 0
	for ; n < len(all) && bytes+hunkBytes(all[n]) <= room; n++ {
		bytes += hunkBytes(all[n])
	}
	return append([]api.Hunk{}, all[:n]...), bytes
}

func hunkBytes(h api.Hunk) int64 { return int64(100 + len(h.Base) + len(h.Proposed) + len(h.Accepted)) }

// PutMerged puts the merged files among some of a landing's changes into tx. Land only works out their ids.
func (rec *Record) PutMerged(tx *gitstore.Tx, landing []gitstore.Change) error {
	for _, c := range landing {
		own, found := rec.change(c.Path)
		if !found || !c.After.IsFile() || c.After.ID == own.After.ID || c.After.ID == c.Before.ID {
			continue
		}
		err := threeWay{own.Before, own.After, c.Before}.merge(tx, func(merged merge.Result) error {
			if _, err := tx.PutBlob(merged.Text); err != nil {
				return err
			}
			return tx.Job().Keep(storedCopies * int64(len(merged.Text)))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// storedCopies is how often the bytes of a new value are in memory while a transaction commits.
const storedCopies = 3

func (rec *Record) change(path string) (gitstore.Change, bool) {
	at, found := slices.BinarySearchFunc(rec.Changes, gitstore.Change{Path: path}, byPath)
	if !found {
		return gitstore.Change{}, false
	}
	return rec.Changes[at], true
}
