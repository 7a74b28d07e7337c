package history

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"anteroom/service/internal/git/gitstore"
)

// The accepted history is indexed, so that no request has to walk it.
const (
	chain   gitstore.Bucket = "accepted.chain"   // position → commit
	commits gitstore.Bucket = "accepted.commits" // commit → position, negative for one that a merge brought in
)

// Position says when a commit entered the accepted history: 0 if it never did.
// Only one on the first-parent chain is an accepted revision.
func Position(tx *gitstore.Tx, commit gitstore.ID) (position uint64, onChain bool) {
	n := tx.Counter(commits, string(commit[:]))
	return uint64(max(n, -n)), n > 0
}

// CommitAt returns the accepted revision at a position, or the zero ID.
func CommitAt(tx *gitstore.Tx, position uint64) (id gitstore.ID) {
	copy(id[:], tx.Value(chain, gitstore.SeqKey(position)))
	return id
}

// Frontier returns the commits of the accepted history at which a walk back
// from head stops. It reads only what is not in that history.
func Frontier(tx *gitstore.Tx, head gitstore.ID) (frontier []gitstore.ID, err error) {
	err = Ancestors(tx, head, func(id gitstore.ID) bool {
		position, _ := Position(tx, id)
		if position > 0 {
			frontier = append(frontier, id)
		}
		return position == 0
	})
	return frontier, err
}

// Ancestors shows visit head and, while it returns true, each one's parents.
func Ancestors(tx *gitstore.Tx, head gitstore.ID, visit func(gitstore.ID) bool) error {
	seen := map[gitstore.ID]bool{{}: true}
	for queue := []gitstore.ID{head}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if seen[id] {
			continue
		}
		if seen[id] = true; visit(id) {
			c, err := tx.Commit(id)
			if err != nil {
				return err
			}
			queue = append(queue, c.Parents...)
		}
	}
	return nil
}

// Advance makes a commit the newest accepted revision. The caller holds the
// lock and has settled that it may be.
func (b *Branch) Advance(tx *gitstore.Tx, to gitstore.ID) error {
	from, err := b.Snapshot(tx)
	if err != nil || from.Revision == to {
		return err
	}
	var fresh []*gitstore.Commit
	at := to
	for !at.IsZero() && at != from.Revision {
		c, err := tx.Commit(at)
		if err != nil {
			return err
		}
		c.Message = "" // a first import holds them all at once
		fresh, at = append(fresh, c), c.FirstParent()
	}
	position := from.Position
	if at != from.Revision {
		// The first-parent chain took another way, so every position is new.
		position = 0
		if err := errors.Join(tx.Drop(chain), tx.Drop(commits), tx.Drop(fileHistory), tx.Drop(fileHistoryMark)); err != nil {
			return err
		}
	}
	slices.Reverse(fresh)
	if err := extend(tx, position, fresh); err != nil {
		return err
	}
	newest, err := tx.Commit(to)
	if err != nil {
		return err
	}
	if err := indexDocuments(tx, from.Tree, newest.Tree); err != nil {
		return err
	}
	return tx.Apply(tips.Put(tipKey, &tip{to.String(), newest.Tree.String(), position + uint64(len(fresh))}))
}

func extend(tx *gitstore.Tx, position uint64, fresh []*gitstore.Commit) error {
	tx.Dense(chain)
	places := map[string]int64{}
	for _, c := range fresh {
		position++
		places[string(c.ID[:])] = int64(position)
		if err := tx.Apply(gitstore.Write{Bucket: chain, Key: gitstore.SeqKey(position), Value: c.ID[:]}); err != nil {
			return err
		}
		for _, side := range c.Parents[min(1, len(c.Parents)):] {
			err := Ancestors(tx, side, func(id gitstore.ID) bool {
				if known, _ := Position(tx, id); known > 0 || places[string(id[:])] != 0 {
					return false
				}
				places[string(id[:])] = -int64(position)
				return true
			})
			if err != nil {
				return err
			}
		}
	}
	// Out of order, each of many keys in one transaction would shift all the others.
	for _, key := range slices.Sorted(maps.Keys(places)) {
		if err := tx.Apply(gitstore.Write{Bucket: commits, Key: key, Value: binary.AppendVarint(nil, places[key])}); err != nil {
			return err
		}
	}
	return nil
}

// TimeOf keeps the date that a commit claims between the epoch and now, so that
// it neither sorts above all that follow nor fails to be written as JSON.
func TimeOf(s gitstore.Ident) time.Time {
	return time.Unix(max(0, min(s.When.Unix(), time.Now().Unix())), 0).UTC()
}
