package inventory

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"anteroom/config/names"
	"anteroom/service/internal/domain/internal/seen"
	"anteroom/service/internal/git/gitstore"
)

// What one repository keeps of checkouts. The bytes are enough for about 15,000 usual ones.
const (
	MaxCheckoutsOfToken = 1000
	MaxCheckoutBytes    = 8 << 20
)

// The keys start with the member.
const checkouts gitstore.Table[seen.Checkout] = "inventory.checkouts"

type row struct {
	key string
	*seen.Checkout
	// stored is set if the table has the key, and fresh if a batch had it.
	stored, fresh bool
	// share is the bytes of its member's checkouts that were seen no earlier than this one.
	share int
}

func keyOf(k seen.Key) string {
	if k.Name != "" {
		return gitstore.Key(k.Subject, k.Name)
	}
	choice := sha256.Sum256([]byte(k.Choice))
	return gitstore.Key(k.Subject, k.Token, hex.EncodeToString(choice[:8]))
}

// loadCheckouts lays batches over the table, and parts the rows into those that
// stay, in order of key, and those that are too old or have no room.
func (s *state) loadCheckouts(tx *gitstore.Tx, batches []*seen.Batch, now time.Time) (kept, dropped []*row, err error) {
	byKey := map[string]*row{}
	for key, value := range tx.Scan(gitstore.Bucket(checkouts), "", "") {
		c, err := checkouts.Decode(value)
		if err != nil {
			return nil, nil, err
		}
		byKey[key] = &row{key: key, Checkout: c, stored: true}
	}
	for _, b := range batches {
		for k, c := range b.Checkouts {
			key := keyOf(k)
			byKey[key] = &row{key: key, Checkout: &c, stored: byKey[key] != nil && byKey[key].stored, fresh: true}
		}
	}
	for _, r := range byKey {
		if seen.DayOf(r.At) < firstKept(now) {
			dropped = append(dropped, r)
		} else {
			kept = append(kept, r)
		}
	}
	kept, crowded := makeRoom(kept)
	if len(crowded) > 0 {
		s.Forgot = now
	}
	slices.SortFunc(kept, func(a, b *row) int { return strings.Compare(a.key, b.key) })
	return kept, append(dropped, crowded...), nil
}

// makeRoom drops the oldest of a token that has too many, and then of the members
// who take the most. So nobody pushes out the checkouts of one who has fewer.
func makeRoom(rows []*row) (kept, dropped []*row) {
	slices.SortFunc(rows, func(a, b *row) int { return cmp.Or(b.At.Compare(a.At), strings.Compare(a.key, b.key)) })
	ofToken, ofMember := map[string]int{}, map[string]int{}
	for _, r := range rows {
		if ofToken[r.Token.ID]++; ofToken[r.Token.ID] > MaxCheckoutsOfToken {
			dropped = append(dropped, r)
			continue
		}
		member := names.Fold(r.Subject)
		ofMember[member] += r.Bytes()
		r.share, kept = ofMember[member], append(kept, r)
	}
	slices.SortStableFunc(kept, func(a, b *row) int { return cmp.Compare(a.share, b.share) })
	total := 0
	for i, r := range kept {
		if total += r.Bytes(); total > MaxCheckoutBytes {
			return kept[:i], append(dropped, kept[i:]...)
		}
	}
	return kept, dropped
}

func (s *state) storeCheckouts(tx *gitstore.Tx, b *seen.Batch, now time.Time) error {
	kept, dropped, err := s.loadCheckouts(tx, []*seen.Batch{b}, now)
	if err != nil {
		return err
	}
	var writes []gitstore.Write
	for _, r := range kept {
		if s.has(seen.DayOf(r.At)); r.fresh {
			writes = append(writes, checkouts.Put(r.key, r.Checkout))
		}
	}
	for _, r := range dropped {
		if r.stored {
			writes = append(writes, checkouts.Delete(r.key))
		}
	}
	return applyInOrder(tx, writes)
}
