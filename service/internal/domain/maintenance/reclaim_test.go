//go:build linux || darwin

package maintenance_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

var objectID = regexp.MustCompile(`\b[0-9a-f]{40}\b`)

// reclaimKeeps finds object ids by their spelling, as reclaim does not, so that it
// notices a field which an Objects function leaves out. Each bucket must name some.
func reclaimKeeps(t *testing.T, d *domaintest.Domain, buckets ...gitstore.Bucket) (removed int) {
	t.Helper()
	store, named := d.Registry.Find(st.Tenant, st.Repository).Store, map[gitstore.ID]gitstore.Bucket{}
	require.NoError(t, store.View(func(tx *gitstore.Tx) error {
		for _, bucket := range buckets {
			found := false
			for _, value := range tx.Scan(bucket, "", "") {
				if data, err := gitstore.Table[any](bucket).Bytes(value); err == nil {
					value = data
				}
				for _, text := range objectID.FindAll(value, -1) {
					if id := gitstore.Stored(string(text)); tx.Has(id) {
						named[id], found = bucket, true
					}
				}
			}
			require.True(t, found, bucket)
		}
		return nil
	}))
	service, caller := maintain(t, d)
	freed := st.Must(service.Reclaim(t.Context(), caller, st.Tenant, st.Repository))(t).Repositories[0]
	require.Nil(t, freed.Problem)
	require.NoError(t, store.View(func(tx *gitstore.Tx) error {
		for id, bucket := range named {
			require.True(t, tx.Has(id), "%s names %s", bucket, id)
		}
		return nil
	}))
	require.True(t, st.Must(service.Verify(t.Context(), caller, st.Tenant, st.Repository))(t).OK)
	return freed.ObjectsRemoved
}

func startWithRemote(t *testing.T) (*domaintest.Domain, *gittest.Server) {
	remote := gittest.NewServer(t)
	d := domaintest.New(t, st.Options{Remote: remote})
	require.NoError(t, delivery.Sync(t.Context(), d.Registry.Find(st.Tenant, st.Repository)))
	return d, remote
}

// deleteProposalRefs leaves the remote with only its accepted branch.
func deleteProposalRefs(t *testing.T, d *domaintest.Domain, remote *gittest.Server) {
	for ref := range remote.Refs() {
		if ref != gittest.Main {
			remote.Git("update-ref", "-d", ref)
		}
	}
	require.NoError(t, delivery.Refresh(t.Context(), d.As(st.Admin)))
}

func TestReclaimKeepsEveryObjectThatARecordSpells(t *testing.T) {
	d, remote := startWithRemote(t)
	ada, cory := d.As(st.Admin), d.As(st.Contributor)
	text := func(first, last string) string { return first + "\n2\n3\n4\n" + last + "\n" }
	publish := func(files st.Files) api.Proposal { return d.Publish(cory, "docs", files) }
	update := func(p api.Proposal, base string, files st.Files) api.Proposal {
		return st.Must(proposal.Update(t.Context(), cory, p.ID, api.UpdateProposal{Head: p.Head, Base: base, Files: st.Edits(files)}))(t)
	}
	long := strings.Repeat("a line that stays\n", 10)
	d.Land("docs", st.Files{"docs/a.md": text("1", "5"), "docs/b.md": text("1", "5"), "docs/c.md": text("1", "5"), "docs/old.md": long})

	merged, rejected := publish(st.Files{"docs/a.md": text("merged", "5")}), publish(st.Files{"docs/a.md": text("rejected", "5")})
	rebased := publish(st.Files{"docs/a.md": text("rebased", "5")})
	conflicted := publish(st.Files{"docs/b.md": text("1", "mine"), "docs/c.md": text("1", "mine")})
	renamed := publish(st.Files{"docs/old.md": st.Deleted, "docs/new.md": long + "and one more\n"})
	d.Land("docs", st.Files{"docs/a.md": text("1", "five"), "docs/b.md": text("1", "theirs"), "docs/c.md": text("1", "theirs")})

	d.Decide(ada, merged, api.NeedsChanges)
	d.Decide(ada, update(merged, "", st.Files{"docs/a.md": text("merged again", "5")}), api.Accept)
	st.Must(d.Conclude(ada, d.Decide(ada, rejected, api.Reject).ID, api.Reject))(t)
	update(rebased, remote.Refs()[gittest.Main], st.Files{"docs/more.md": "more\n"})
	update(conflicted, "", st.Files{"docs/b.md": text("1", "both")}) // settles one conflict of two
	d.Decide(ada, renamed, api.Accept)
	st.Must(proposal.Withdraw(t.Context(), cory, renamed.ID, api.Withdraw{}))(t)
	records := []gitstore.Bucket{"proposal.records", "review.records", "audit.receipts"}
	reclaimKeeps(t, d, records...)

	deleteProposalRefs(t, d, remote)
	require.Positive(t, reclaimKeeps(t, d, records...), "the closing markers are garbage now")

	// A push that gets no answer leaves objects that only its intent names.
	remote.Intercept(func(c *gittest.Call) gittest.Fault {
		if c.Step == gittest.Push {
			return gittest.Drop
		}
		return gittest.None
	})
	_, _, err := proposal.Create(t.Context(), cory, api.CreateProposal{Project: "docs", Title: "Late", Publish: true, Files: st.Edits(st.Files{"docs/late.md": "late\n"})}, "")
	require.Equal(t, projection.DeliveryUnknown, projection.CodeOf(err))
	reclaimKeeps(t, d, append(records, "delivery.intent")...)
	remote.Heal()
	require.NoError(t, delivery.Refresh(t.Context(), ada))
	published := d.Audit(api.EventPublished)
	require.Equal(t, "late\n", string(st.Must(proposal.File(ada, published[len(published)-1].Proposal, "docs/late.md"))(t).Content))
}
