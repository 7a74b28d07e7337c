package gitpack

import (
	"bytes"
	"cmp"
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
	job, end := store.Job().Part(ctx)
	defer end()
	if err := job.Reserve(4 * batchPacked); err != nil {
		return err
	}
	s := &sender{
		ctx: ctx, w: w, view: store.For(job).View,
		stepBytes: entryMemory, batchBytes: batchPacked, bufferBytes: batchPacked / 4, pieceBytes: gitstore.LargeBytes,
	}
	err := s.view(func(tx *gitstore.Tx) error {
		return Reachable(tx, slices.Collect(maps.Values(refs)), nil, func(id ID) error {
			s.items = append(s.items, item{id: id})
			return cmp.Or(ctx.Err(), job.Keep(itemBytes))
		})
	})
	if err != nil {
		return err
	}
	writeRefs(&s.out, refs, head)
	return s.send()
}

// writeRefs puts head last. A bundle cannot say which branch HEAD is, and of
// several at the same commit git takes the last.
func writeRefs(out *bytes.Buffer, refs map[string]ID, head string) {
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
