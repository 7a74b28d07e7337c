package checkout

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"sync"
	"time"

	"anteroom/service/client"
)

const (
	// checkoutName holds the random name by which the service tells one checkout from another.
	checkoutName   = privateFolder + "/name"
	checkoutDigits = 16
	// timeToTell is as long as a finished sync waits for the inventory.
	timeToTell = 2 * time.Second
)

// ownName returns the folder's name, which it makes if there is none. It needs the folder's turn.
func (f *Folder) ownName() string {
	if name, _ := f.content(checkoutName, checkoutDigits); isHex(string(name), checkoutDigits) {
		return string(name)
	}
	random := make([]byte, checkoutDigits/2)
	_, _ = rand.Read(random) // it never fails
	name := hex.EncodeToString(random)
	f.cache(checkoutName, []byte(name))
	return name
}

// queryFor asks for what a source is to have. Unless the run only checks, it says what the folder holds.
func (r *run) queryFor(f *feed, revision string) client.InstallQuery {
	query := client.InstallQuery{Revision: revision, Projects: f.Projects, Only: f.Only}
	if r.name != "" && f.holds != "" {
		query.Checkout, query.Holds, query.Pinned = r.name, f.holds, r.Frozen || f.Pin != ""
	}
	return query
}

// tellInventory names each plan that the folder now has whole, unless the service has just heard of it.
func (r *run) tellInventory(ctx context.Context, steps []Step) {
	ctx, cancel := context.WithTimeout(ctx, timeToTell)
	defer cancel()
	var telling sync.WaitGroup
	for _, f := range r.live() {
		blocked := slices.ContainsFunc(steps, func(step Step) bool { return step.Action == Blocked && step.from == f })
		if f.holds = f.answer.Plan; !blocked && !r.stuck && f.told != f.holds {
			telling.Go(func() { _, _ = f.Outline(ctx, r.queryFor(f, f.answer.Revision)) }) // the next sync tells it too
		}
	}
	telling.Wait()
}
