package audit

import (
	"iter"

	"anteroom/service/internal/git/gitstore"
)

// Unread is an entry whose size is known before it is read: one that lists a large
// review's decisions has megabytes. It lasts as long as the transaction.
type Unread struct {
	Key   string
	Size  int64
	value []byte
}

// Scan is Lines without reading.
func Scan(tx *gitstore.Tx, beyond string, newestFirst bool) iter.Seq[Unread] {
	scan := tx.Scan
	if newestFirst {
		scan = tx.ScanBack
	}
	return func(yield func(Unread) bool) {
		for key, value := range scan(gitstore.Bucket(journal), "", beyond) {
			if !yield(Unread{key, journal.Size(value), value}) {
				return
			}
		}
	}
}

// LastKey is the key of the newest entry; in an empty log, the one before the first.
func LastKey(tx *gitstore.Tx) string {
	for u := range Scan(tx, "", true) {
		return u.Key
	}
	return gitstore.SeqKey(0)
}

// Memory is the most that reading the entry takes.
func (u Unread) Memory() int64 { return 3 * u.Size }

// JSON gives the stored bytes.
func (u Unread) JSON() ([]byte, error) { return journal.Bytes(u.value) }

// Entry decodes it.
func (u Unread) Entry() (*Entry, error) { return journal.Decode(u.value) }
