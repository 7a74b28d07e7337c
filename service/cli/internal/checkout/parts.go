package checkout

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"

	"github.com/go-json-experiment/json"

	"golang.org/x/sync/errgroup"

	"anteroom/service/api"
)

const maxPartBytes = 1 << 20

func hashOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// assemble returns an outline's plan. It fetches only the parts that the folder lacks,
// and keeps each as it arrives.
func (r *run) assemble(ctx context.Context, from *feed, outline api.InstallOutline) (api.Install, error) {
	plan := api.Install{Snapshot: outline.Snapshot, Projects: outline.Projects, Choice: outline.Choice, Recalls: outline.Recalls}
	parts := make([]api.InstallPart, len(outline.Parts))
	var (
		decoding errgroup.Group
		missing  []string
		places   []int
	)
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	decode := func(i int, content []byte) {
		decoding.Go(func() error { return json.Unmarshal(content, &parts[i]) })
	}
	for i, id := range outline.Parts {
		if !isHex(id, 2*sha256.Size) {
			return plan, errors.New("the service's plan is refused: a part's name is not a hash")
		}
		if content, err := r.content(partsFolder+"/"+id, maxPartBytes); err == nil && hashOf(content) == id {
			decode(i, content)
		} else {
			missing, places = append(missing, id), append(places, i)
		}
	}
	err := from.Parts(ctx, outline, missing, func(i int, part io.Reader) error {
		content, err := io.ReadAll(io.LimitReader(part, maxPartBytes))
		if err != nil {
			return err
		} else if hashOf(content) != missing[i] {
			return fmt.Errorf("a part of the service's plan does not have the hash %s", missing[i])
		}
		if decode(places[i], content); r.held {
			r.cache(partsFolder+"/"+missing[i], content)
		}
		return nil
	})
	if err := errors.Join(err, decoding.Wait()); err != nil {
		return plan, err
	}
	total := 0
	for _, part := range parts {
		total += len(part.Files)
	}
	plan.Files = make([]api.InstallFile, 0, total)
	for _, part := range parts {
		plan.Files, plan.Skipped = append(plan.Files, part.Files...), append(plan.Skipped, part.Skipped...)
		plan.Recalled = append(plan.Recalled, part.Recalled...)
	}
	return plan, nil
}

// dropOldParts removes those that this run had no use for. One that stays only takes room.
func (r *run) dropOldParts() {
	used := map[string]bool{}
	for _, f := range r.feeds {
		for _, answer := range f.outlines {
			for _, id := range answer.outline.Parts {
				used[id] = used[id] || f.err != nil || answer.outline.Revision == f.answer.Revision
			}
		}
	}
	if _, err := r.lstat(partsFolder); err != nil {
		return
	}
	entries, _ := fs.ReadDir(r.root.FS(), partsFolder)
	for _, e := range entries {
		if !used[e.Name()] {
			_ = r.root.RemoveAll(partsFolder + "/" + e.Name())
		}
	}
}
