package maintenance

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitpack"
	"anteroom/service/internal/git/gitstore"
)

// reclaim removes the Git objects that nothing needs, and shrinks the file.
func reclaim(ctx context.Context, r *repository.Repository, result *api.Reclaimed) error {
	// What a fetch has stored is garbage until it moves its refs, under this lock.
	if err := r.Lock(ctx); err != nil {
		return err
	}
	defer r.Unlock()
	var garbage []gitstore.ID
	err := r.Store.View(func(tx *gitstore.Tx) (err error) {
		garbage, err = unneeded(ctx, tx)
		return err
	})
	if err == nil && len(garbage) > 0 {
		// Again, now that nobody else can write a record.
		err = r.Store.Update(func(tx *gitstore.Tx) (err error) {
			garbage, err = unneeded(ctx, tx)
			for _, id := range garbage {
				err = errors.Join(err, tx.Remove(id))
			}
			return errors.Join(err, r.Record(tx, api.AuditEntry{Event: api.Event{Kind: "reclaimed"}}))
		})
	}
	if err != nil {
		return err
	}
	result.ObjectsRemoved = len(garbage)
	return r.Files.Compact()
}

// unneeded lists the objects that no ref and no record leads to.
func unneeded(ctx context.Context, tx *gitstore.Tx) (garbage []gitstore.ID, err error) {
	needed := map[gitstore.ID]bool{}
	mark := func(tips ...gitstore.ID) error {
		return gitpack.Reachable(tx, tips, nil, func(id gitstore.ID) error {
			needed[id] = true
			return ctx.Err()
		})
	}
	refs, named := slices.Collect(maps.Values(tx.Refs())), namedByRecords(tx)
	if mark(slices.Concat(refs, named)...) != nil {
		// A record may name the stump of a fetch that failed. A ref never does.
		clear(needed)
		if err := mark(refs...); err != nil {
			return nil, err
		}
		for _, id := range slices.DeleteFunc(named, func(id gitstore.ID) bool { return needed[id] }) {
			if err := mark(id); err != nil && !errors.Is(err, gitstore.ErrMissing) && !errors.Is(err, gitstore.ErrMalformed) {
				return nil, err
			}
			needed[id] = true
		}
	}
	for id := range tx.Objects(gitstore.ID{}) {
		if !needed[id] {
			garbage = append(garbage, id)
		}
	}
	return garbage, nil
}

var objectID = regexp.MustCompile(`\b[0-9a-f]{40}\b`)

// namedByRecords finds object ids by their spelling rather than by each record's
// shape, so that a field added later cannot lose what it names.
func namedByRecords(tx *gitstore.Tx) []gitstore.ID {
	named := map[gitstore.ID]bool{}
	for _, bucket := range tx.RecordBuckets() {
		for _, value := range tx.Scan(bucket, "", "") {
			for _, text := range objectID.FindAll(value, -1) {
				if id := gitstore.Stored(string(text)); tx.Has(id) {
					named[id] = true
				}
			}
		}
	}
	return slices.Collect(maps.Keys(named))
}
