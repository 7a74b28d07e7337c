// Package audit is a repository's journal: a hash chain of everything that was
// done to it, written in the same transaction as the deed, and the signed
// receipts of final decisions. It decides nothing about who may read them.
package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"anteroom/dataroot"
	"anteroom/service/api"
	"anteroom/service/internal/git/gitstore"
)

const journal gitstore.Table[api.AuditEntry] = "audit.journal"

var origin = strings.Repeat("0", 2*sha256.Size)

// Append numbers an entry, chains it to the last and stores it.
func Append(tx *gitstore.Tx, e api.AuditEntry) error {
	last, err := Last(tx)
	if err != nil {
		return err
	}
	e.Seq, e.Previous, e.Time = last.Seq+1, last.Hash, e.Time.UTC()
	e.Hash = Hash(e)
	tx.Dense(gitstore.Bucket(journal))
	return tx.Apply(journal.Put(gitstore.SeqKey(e.Seq), &e))
}

// Last returns the newest entry; in an empty journal, what the first links to.
func Last(tx *gitstore.Tx) (*api.AuditEntry, error) {
	for _, value := range tx.ScanBack(gitstore.Bucket(journal), "", "") {
		return journal.Decode(value)
	}
	return &api.AuditEntry{Hash: origin}, nil
}

// Hash is the SHA-256 of the entry's JSON with an empty hash.
func Hash(e api.AuditEntry) string {
	e.Hash = ""
	data, _ := json.Marshal(e) // strings, numbers and a time
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Entries yields the journal from beyond a key, oldest or newest first.
func Entries(tx *gitstore.Tx, beyond string, newestFirst bool) iter.Seq2[*api.AuditEntry, error] {
	scan := tx.Scan
	if newestFirst {
		scan = tx.ScanBack
	}
	return func(yield func(*api.AuditEntry, error) bool) {
		for _, value := range scan(gitstore.Bucket(journal), "", beyond) {
			if !yield(journal.Decode(value)) {
				return
			}
		}
	}
}

// Verify checks every link, and shows each entry to visit.
func Verify(tx *gitstore.Tx, visit func(*api.AuditEntry) error) error {
	last := &api.AuditEntry{Hash: origin}
	for e, err := range Entries(tx, "", false) {
		if err != nil {
			return err
		}
		if e.Seq != last.Seq+1 || e.Previous != last.Hash || e.Hash != Hash(*e) {
			return fmt.Errorf("%w: the audit chain breaks after entry %d", dataroot.ErrDamaged, last.Seq)
		}
		if err := visit(e); err != nil {
			return err
		}
		last = e
	}
	return nil
}
