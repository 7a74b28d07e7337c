package proposal

import (
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

const (
	records gitstore.Table[Record]   = "proposal.records"
	parts   gitstore.Table[contents] = "proposal.parts" // id, number
)

// contents are the lists of a record that grow with its files.
type contents struct {
	// Changes lead from Base to Head, in path order. Files present them.
	Changes []gitstore.Change    `json:"changes,omitempty"`
	Files   []stored.ChangedFile `json:"files,omitempty"`
	// Sent lists the blobs that tokens without the operation read have sent, and so may get back.
	Sent []string `json:"sent,omitempty"`
	// Purging lists what a purge is to remove, and afterwards what it could not.
	Purging []gitstore.Change `json:"purging,omitempty"`
}

func (c contents) part(i int) contents {
	return contents{stored.Window(c.Changes, i), stored.Window(c.Files, i), stored.Window(c.Sent, i), stored.Window(c.Purging, i)}
}

// bytes is about the memory that a loaded record takes.
func (c contents) bytes() (bytes int64) {
	for _, change := range c.Changes {
		bytes += int64(250 + 2*len(change.Path))
	}
	for _, f := range c.Files {
		bytes += stored.FindingsBytes(f.Findings) + stored.FindingsBytes(f.ProjectFindings) + f.OpaqueBytes()
	}
	return bytes
}

// Lookup returns a proposal, or nil, for the service's own work.
func Lookup(tx *gitstore.Tx, id string) (*Record, error) {
	rec, err := records.Get(tx, id)
	if rec == nil {
		return nil, err
	}
	return rec, stored.ReadParts(tx, parts, id, rec.Parts, func(c *contents) {
		rec.Changes, rec.Files = append(rec.Changes, c.Changes...), append(rec.Files, c.Files...)
		rec.Sent, rec.Purging = append(rec.Sent, c.Sent...), append(rec.Purging, c.Purging...)
	})
}

// Glance is Lookup without the lists of files, at the same small cost for every
// proposal. What it returns must not be saved.
func Glance(tx *gitstore.Tx, id string) (*Record, error) {
	rec, err := records.Get(tx, id)
	if rec != nil {
		rec.contents = contents{}
	}
	return rec, err
}

// put describes storing a record in place of before, which is nil or as Lookup returned it.
func (rec *Record) put(before *Record) []gitstore.Write {
	var was stored.Parts[contents]
	findings := &stored.Findings{Proposal: rec.ID}
	if before != nil {
		was = stored.Parts[contents]{Count: before.Parts, At: before.part}
		for _, f := range before.Files {
			findings.Has(f)
		}
	}
	all := rec.contents
	all.Files = make([]stored.ChangedFile, len(rec.Files))
	for i, f := range rec.Files {
		all.Files[i] = findings.SetAside(f)
	}
	first := rec.Next()
	first.contents, first.Parts = all.part(0), stored.PartsFor(max(len(all.Changes), len(all.Files), len(all.Sent), len(all.Purging)))
	writes := stored.PutParts(parts, rec.ID, was, stored.Parts[contents]{Count: first.Parts, At: all.part})
	return append(append(writes, findings.Writes...), records.Put(rec.ID, first))
}

// Objects names the Git objects that proposals refer to.
func Objects(tx *gitstore.Tx, keep func(...gitstore.ID)) error {
	keepChanges := func(c *contents) {
		for _, change := range c.Changes {
			keep(change.Before.ID, change.After.ID)
		}
	}
	err := records.Each(tx, func(rec *Record) {
		if rec.Purge == "" {
			keep(gitstore.Stored(rec.Head), gitstore.Stored(rec.Base), gitstore.Stored(rec.Commit))
			keepChanges(&rec.contents)
		}
	})
	if err != nil {
		return err
	}
	return parts.Each(tx, keepChanges) // a purged proposal has no changes
}
