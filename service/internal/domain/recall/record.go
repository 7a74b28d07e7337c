// Package recall takes a version of an accepted file or folder away from agents.
//
// A version is a path with the id of its blob or tree, so a recall holds at every revision
// that has it. Nothing is removed from the store: each reader of accepted content asks here.
package recall

import (
	"crypto/rand"
	"encoding/hex"
	"strconv"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/git/gitstore"
)

const (
	records gitstore.Table[Record] = "recall.records" // by id, which sorts by age
	// versions leads from a path and a version's id to the recall's.
	versions gitstore.Bucket = "recall.versions"
)

// Record is a recall. It never changes, and is never removed.
type Record struct {
	ID       string    `json:"id"`
	Path     string    `json:"path"`
	Folder   bool      `json:"folder,omitempty"`
	Version  string    `json:"version"`
	Revision string    `json:"revision"`
	Reason   string    `json:"reason"`
	By       string    `json:"by"`
	At       time.Time `json:"at"`
	Brought  *brought  `json:"brought,omitempty"`
}

// keyOf is a version's key in versions. A file's mode is no part of it.
func keyOf(path string, v gitstore.Version) string {
	if v.Mode == gitstore.Folder {
		path += "/"
	}
	return gitstore.Key(path, string(v.ID[:]))
}

// Newest returns the id of the newest recall, or "". It stands for all of them in the key of a cache.
func Newest(tx *gitstore.Tx) string {
	for id := range tx.ScanBack(gitstore.Bucket(records), "", "") {
		return id
	}
	return ""
}

// nextID sorts after all others. It is a time, as a number would count the recalls that a caller may not see.
func nextID(tx *gitstore.Tx, now time.Time) string {
	n := uint64(now.UnixMilli())
	if id := Newest(tx); id != "" {
		last, _ := strconv.ParseUint(id[:12], 16, 64) // our own key
		n = max(n, last+1)
	}
	var unique [4]byte
	_, _ = rand.Read(unique[:]) // never fails
	return gitstore.SeqKey(n)[4:] + hex.EncodeToString(unique[:])
}

// Load returns the recall with an id that this package gave, and nil for "".
func Load(tx *gitstore.Tx, id string) (*Record, error) {
	if id == "" {
		return nil, nil
	}
	return records.Get(tx, id)
}

// Err is what an agent gets in place of a recalled file.
func (r *Record) Err(path string) error {
	return projection.Fail(projection.Recalled, "This version of %q was recalled: %s", r.Path, r.Reason).At(path)
}

// Notice is what a plan says of the recall.
func (r *Record) Notice() api.RecallNotice {
	return api.RecallNotice{ID: r.ID, Path: r.Path, Reason: r.Reason}
}

// Concerns reports whether the recalled file, or anything below the recalled folder, can be among some paths.
func (r *Record) Concerns(paths pathset.Set) bool {
	if r.Folder {
		return paths.Enters(r.Path + "/")
	}
	return paths.Contains(r.Path)
}

func (r *Record) view(tx *gitstore.Tx, newest *history.Snapshot, forPerson bool) (api.Recall, error) {
	now, err := tx.Lookup(newest.Tree, r.Path)
	view := api.Recall{
		ID: r.ID, Path: r.Path, Folder: r.Folder, Version: r.Version, Revision: r.Revision,
		Reason: r.Reason, By: r.By, At: r.At, Current: now.ID.String() == r.Version,
	}
	if forPerson { // the change may be to a part of the folder that an agent does not see
		view.Brought = (*api.Brought)(r.Brought)
	}
	return view, err
}
