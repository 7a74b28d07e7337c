package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/servicetest"
)

var (
	killCount = flag.Int("kills", 20, "how often TestManyClientsAndKills kills the service")
	killSeed  = flag.Uint64("kills.seed", 1, "the seed of its clients' choices and of its pauses")
)

// A crowd is the clients of one repository, and all that they were told.
type crowd struct {
	*driver
	// writing counts the requests under way that move refs.
	writing *atomic.Int64

	mu       sync.Mutex
	open     []string
	proposed map[string]string      // title → id
	heads    map[string][]string    // id → heads that were published
	outcomes map[string]api.Outcome // id → final decision
	reviewed map[string]bool        // id, path and blob of each file decided "accept"
	// pushed has the commits that were pushed straight to the accepted branch.
	pushed []string
}

// Clients propose, update, accept in part, reject and withdraw the same few
// proposals, in an embedded repository and on a remote, while the service is
// killed again and again, and somebody pushes to the remote's accepted branch.
func TestManyClientsAndKills(t *testing.T) {
	t.Parallel()
	forge := seededForge(t)
	s := openSite(t, plainOn("handbook", forge), plainAt("notes", nil))
	var writing atomic.Int64
	var stopping atomic.Bool
	var clients sync.WaitGroup
	var crowds []*crowd
	for i, id := range []string{"handbook", "notes"} {
		c := &crowd{
			driver: s.driver(t, id), writing: &writing,
			proposed: map[string]string{}, heads: map[string][]string{}, outcomes: map[string]api.Outcome{}, reviewed: map[string]bool{},
		}
		c.conclude(c.propose(note("first")), api.Accept)
		crowds = append(crowds, c)
		for n := range 4 {
			random := rand.New(rand.NewPCG(*killSeed, uint64(10*i+n)))
			clients.Go(func() {
				for turn := 0; (!stopping.Load() || turn < 8) && !t.Failed(); turn++ {
					c.act(random, fmt.Sprintf("client-%d-turn-%d", n, turn))
					time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
				}
			})
		}
	}
	clients.Go(func() {
		random := rand.New(rand.NewPCG(*killSeed, 98))
		for turn := 0; !stopping.Load() && !t.Failed(); turn++ {
			crowds[0].pushOutside(forge, random, fmt.Sprint("outside-", turn))
			time.Sleep(time.Duration(random.IntN(1200)) * time.Millisecond)
		}
	})
	t.Cleanup(clients.Wait)

	random, kills, midWrite := rand.New(rand.NewPCG(*killSeed, 99)), 0, 0
	for ; kills < *killCount && !t.Failed(); kills++ {
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		if writing.Load() > 0 {
			midWrite++
		}
		s.Kill()
		s.Start()
	}
	stopping.Store(true)
	clients.Wait()

	for !t.Failed() && crowds[0].refresh().OutsideChange != "" {
		crowds[0].decideOutside(random)
	}
	require.NotEmpty(t, crowds[0].pushed)
	crowds[0].agreesWith(forge.Repo)
	for _, c := range crowds {
		c.check()
	}
	s.operate("verify")
	s.Stop() // it retires refs in the background, and fsck misses the objects of a push that lands meanwhile
	forge.Git("fsck", "--strict")
	t.Logf("seed %d: %d kills, %d of them during a write", *killSeed, kills, midWrite)
}

// insist repeats a call until the service gives a definite answer, and reports
// whether that was a success.
func (c *crowd) insist(call func(context.Context) error) bool {
	for c.t.Context().Err() == nil {
		switch err := call(c.t.Context()); client.CodeOf(err) {
		case "", projection.DeliveryUnknown:
			if err == nil {
				return true
			}
			time.Sleep(10 * time.Millisecond)
		case projection.ProposalClosed, projection.ProposalStale, projection.ProposalConflict,
			projection.ReviewStale, projection.ReviewIncomplete, projection.OutsideChange:
			return false // another client came first
		default:
			return assert.NoError(c.t, err)
		}
	}
	return false
}

func (c *crowd) write(call func(context.Context) error) bool {
	return c.insist(func(ctx context.Context) error {
		c.writing.Add(1)
		defer c.writing.Add(-1)
		return call(ctx)
	})
}

func (c *crowd) locked(fn func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fn()
}

func (c *crowd) act(random *rand.Rand, name string) {
	files := texts{}
	for range 1 + random.IntN(3) {
		files[fmt.Sprintf("docs/%d.md", random.IntN(48))] = name + "\n"
	}
	if random.IntN(3) == 0 && c.decideOutside(random) {
		return
	}
	var p api.Proposal
	c.locked(func() {
		if n := random.IntN(4); n < len(c.open) {
			p.ID = c.open[n]
		}
	})
	if p.ID == "" {
		in := change("docs", name, files)
		c.insist(func(ctx context.Context) error { now, err := c.Get(ctx); in.Base = now.Revision; return err })
		if c.write(func(ctx context.Context) (err error) { p, err = c.ProposeOnce(ctx, name, in); return err }) {
			c.locked(func() {
				c.open, c.proposed[name], c.heads[p.ID] = append(c.open, p.ID), p.ID, append(c.heads[p.ID], p.Head)
			})
		}
		return
	}
	id := p.ID
	c.insist(func(ctx context.Context) (err error) { p, err = c.Proposal(ctx, id); return err })
	switch choice := random.IntN(10); {
	case !p.State.Open():
		c.locked(func() { c.open = slices.DeleteFunc(c.open, func(open string) bool { return open == id }) })
	case p.State == api.Conflicted:
		c.write(func(ctx context.Context) error { _, err := c.Withdraw(ctx, id, p.Head); return err })
	case choice < 2:
		update := api.UpdateProposal{Head: p.Head, Base: p.Base, Files: servicetest.Edits(files)}
		if c.write(func(ctx context.Context) (err error) { p, err = c.Update(ctx, id, update); return err }) {
			c.locked(func() { c.heads[id] = append(c.heads[id], p.Head) })
		}
	case choice < 4:
		c.decide(p, api.Reject)
	case choice < 6 && len(p.Files) > 1:
		c.decide(p, api.Accept, p.Files[0].Path)
	default:
		c.decide(p, api.Accept)
	}
}

func (c *crowd) decide(p api.Proposal, action api.Decision, dropped ...string) {
	var v verdict
	var outcome api.Outcome
	if !c.insist(func(ctx context.Context) (err error) {
		// All clients are one person, so a decision counts once it is sent: another may conclude with it.
		if action == api.Accept {
			if err := c.noteAccepts(ctx, p, dropped); err != nil {
				return err
			}
		}
		v, err = c.tryReview(ctx, p, action, dropped...)
		return err
	}) {
		return
	}
	if c.write(func(ctx context.Context) (err error) { outcome, err = v.send(ctx); return err }) {
		c.locked(func() {
			assert.NotContains(c.t, c.outcomes, p.ID, "two final decisions both succeeded")
			c.outcomes[p.ID] = outcome
		})
	}
}

func (c *crowd) noteAccepts(ctx context.Context, p api.Proposal, dropped []string) error {
	review, err := c.OpenReview(ctx, p.ID, p.Head)
	c.locked(func() {
		for _, f := range review.Files {
			if !slices.Contains(dropped, f.Path) {
				c.reviewed[p.ID+f.Path+f.After] = true
			}
		}
	})
	return err
}

// check looks for what is missing, doubled or unreviewed.
func (c *crowd) check() {
	t, ctx := c.t, c.t.Context()
	stored, decided := map[string]string{}, map[string]string{}
	for _, p := range c.byBranch() {
		if p.Title == "Add first" {
			continue
		}
		if !p.Outside {
			require.NotContains(t, stored, p.Title, "a retry made a second proposal")
			stored[p.Title] = p.ID
		}
		if p.State == api.Accepted || p.State == api.Rejected {
			decided[p.ID] = fmt.Sprint(p.State, p.Head, p.Commit)
		}
	}
	require.Equal(t, c.proposed, stored)

	// Every client insisted on an answer, so each decision was acknowledged.
	acknowledged, commits := map[string]string{}, map[string]string{}
	for id, o := range c.outcomes {
		if acknowledged[id] = fmt.Sprint(o.State, o.Receipt.Head, ""); o.State == api.Accepted || o.Receipt.Outside {
			acknowledged[id], commits[o.Commit] = fmt.Sprint(o.State, o.Receipt.Head, o.Commit), id
		}
	}
	require.Equal(t, acknowledged, decided)

	published := map[string][]string{}
	for _, e := range c.journal() {
		if e.Kind == api.EventPublished {
			published[e.Proposal] = append(published[e.Proposal], e.Head)
		}
	}
	for id, heads := range c.heads {
		require.Subset(t, published[id], heads)
	}

	var history []api.Revision
	for r, err := range client.All(func(page api.Page) ([]api.Revision, string, error) {
		h, err := c.History(ctx, "", page)
		return h.History, h.Next, err
	}) {
		require.NoError(t, err)
		if history = append(history, r); r.Title == "Add first" {
			break
		}
	}
	after, revisions := c.blobsAt(history[0].Commit), map[string]bool{}
	for i, r := range history[:len(history)-1] {
		id, decided := commits[r.Commit]
		require.True(t, decided || slices.Contains(c.pushed, r.Commit), "nobody made %s", r.Commit)
		before := c.blobsAt(history[i+1].Commit)
		want := maps.Clone(before)
		for _, f := range c.outcomes[id].Receipt.Files {
			if f.Decision == api.Accept && c.outcomes[id].State == api.Accepted {
				want[f.Path] = f.After[len("100644 "):]
				require.True(t, c.reviewed[id+f.Path+want[f.Path]], "%s landed unreviewed in %s", f.Path, r.Commit)
			}
		}
		require.Equal(t, want, after)
		after, revisions[r.Commit] = before, true
	}
	for commit := range commits {
		require.Contains(t, revisions, commit)
	}
	for _, commit := range c.pushed {
		_, err := c.AllFiles(ctx, client.FileFilter{Revision: commit})
		require.Equal(t, revisions[commit], err == nil, "an outside commit is served only as a revision")
	}
	outside := 0
	for _, o := range c.outcomes {
		if o.Receipt.Outside {
			outside++
		}
	}
	t.Logf("%d proposals, %d decisions, %d of them on %d outside pushes", len(stored), len(decided), outside, len(c.pushed))
}

func (d *driver) blobsAt(revision string) map[string]string {
	list, err := d.AllFiles(d.t.Context(), client.FileFilter{Revision: revision})
	require.NoError(d.t, err)
	blobs := map[string]string{}
	for _, f := range list.Files {
		blobs[f.Path] = f.Blob
	}
	return blobs
}
