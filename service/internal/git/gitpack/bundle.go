package gitpack

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"anteroom/service/internal/git/gitstore"
)

// WriteBundle writes refs and all their history as a Git bundle. head names the
// ref that a clone checks out. No transaction is open while w is written to, so
// w may be a slow client.
func WriteBundle(ctx context.Context, w io.Writer, store *gitstore.Store, refs map[string]ID, head string) error {
	var ids []ID
	err := store.View(func(tx *gitstore.Tx) error {
		return Reachable(tx, slices.Collect(maps.Values(refs)), nil, func(id ID) error {
			ids = append(ids, id)
			return ctx.Err()
		})
	})
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10) // keeps its first error for Flush
	writeRefs(out, refs, head)
	e, err := newEncoder(out, len(ids))
	for err == nil && len(ids) > 0 {
		var objects []gitstore.Object
		if objects, err = readBatch(ctx, store, ids); err == nil {
			ids, err = ids[len(objects):], e.add(objects)
		}
	}
	if err != nil {
		return err
	}
	if err := e.finish(); err != nil {
		return err
	}
	return out.Flush()
}

// writeRefs puts head last. A bundle cannot say which branch HEAD is, and of
// several at the same commit git takes the last.
func writeRefs(out *bufio.Writer, refs map[string]ID, head string) {
	fmt.Fprint(out, "# v2 git bundle\n")
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if name != head {
			fmt.Fprintf(out, "%s %s\n", refs[name], name)
		}
	}
	if id, ok := refs[head]; ok {
		fmt.Fprintf(out, "%s %s\n%s HEAD\n", id, head, id)
	}
	fmt.Fprint(out, "\n")
}

// readBatch returns the first objects of ids: at least one.
func readBatch(ctx context.Context, store *gitstore.Store, ids []ID) (objects []gitstore.Object, err error) {
	err = store.View(func(tx *gitstore.Tx) error {
		size := 0
		for _, id := range ids[:min(len(ids), batchObjects)] {
			kind, data, err := tx.Get(id)
			if err != nil {
				return err
			}
			objects = append(objects, gitstore.Object{ID: id, Type: kind, Data: data})
			if size += len(data); size >= batchBytes {
				break
			}
		}
		return ctx.Err()
	})
	return objects, err
}
