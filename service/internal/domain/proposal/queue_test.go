package proposal_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/maintenance"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

func titled(t *testing.T, h *registry.Handle, title, path string, publish bool) api.Proposal {
	p, _, err := proposal.Create(t.Context(), h, api.CreateProposal{Project: "docs", Title: title, Files: st.Edits(st.Files{path: "text\n"}), Publish: publish}, "")
	require.NoError(t, err)
	return p
}

func titleOf(_ *registry.Handle, p api.Proposal) string { return p.Title }

func TestAFilterFindsWordsInAnyOrderAndLeavesOutDrafts(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	titled(t, d.Agent(st.Contributor), "Run the Canary daily", "docs/a.md", true)
	d.Clock.Advance(time.Minute)
	titled(t, d.As(st.Reviewer), "A daily note", "docs/canary/b.md", true)
	d.Clock.Advance(time.Minute)
	titled(t, d.As(st.Reviewer), "Daily, and nothing else", "docs/c.md", true)
	titled(t, d.As(st.Reviewer), "A daily canary, unfinished", "docs/d.md", false)
	both := []string{"daily", "CANARY"}
	for want, f := range map[string]proposal.Filter{
		"A daily note; Run the Canary daily":    {Words: both},
		"Run the Canary daily":                  {Words: both, ByAgent: new(true)},
		"A daily note":                          {Words: []string{"rita", "canary"}},
		"Daily, and nothing else; A daily note": {Author: st.Reviewer},
	} {
		f.Reviewable = true
		q := proposal.Queue[string]{Page: api.Page{Limit: 10}, Row: titleOf}
		require.NoError(t, q.Add(d.As(st.Admin), f))
		titles, next := q.Rows()
		assert.Equal(t, want, strings.Join(titles, "; "))
		assert.Empty(t, next)
	}
}

func TestTheQueuesPagesHoldEachProposalOnceAndInOrder(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	domains := []*domaintest.Domain{domaintest.New(t, st.Options{}), domaintest.New(t, st.Options{})}
	var want []string
	for i := range 24 {
		for _, d := range domains {
			d.Clock.Advance(time.Minute)
		}
		h, published := domains[random.IntN(2)].As(st.Contributor), random.IntN(4) > 0
		p := titled(t, h, fmt.Sprint(i), fmt.Sprintf("docs/%d.md", i), published)
		if random.IntN(2) == 0 {
			st.Must(proposal.Withdraw(t.Context(), h, p.ID, api.Withdraw{}))(t)
		}
		if published {
			want = slices.Insert(want, 0, p.Title)
		}
	}
	for limit := 1; limit <= len(want)+1; limit++ {
		var got []string
		for page := (api.Page{Limit: limit}); ; {
			q := proposal.Queue[string]{Page: page, Row: titleOf}
			for _, at := range random.Perm(4) {
				require.NoError(t, q.Add(domains[at/2].As(st.Admin), proposal.Filter{State: []string{"open", "withdrawn"}[at%2], Reviewable: true}))
			}
			titles, next := q.Rows()
			require.Len(t, titles, min(limit, len(want)-len(got)), "limit %d", limit)
			if got, page.Cursor = append(got, titles...), next; next == "" {
				break
			}
		}
		require.Equal(t, want, got, "limit %d", limit)
	}
}

func TestAnAuthorLearnsWhyAProposalWasTurnedDown(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	author, admin := d.As(st.Contributor), d.As(st.Admin)
	conclude := func(p api.Proposal, action api.Decision, reason string) error {
		id := d.Decide(admin, p, action).ID
		challenge := st.Must(review.Challenge(admin, id, api.CreateChallenge{Action: action}))(t).Challenge
		_, err := review.Conclude(t.Context(), admin, id, action, api.Confirm{Challenge: challenge, Reason: reason})
		return err
	}
	reasons := func(h *registry.Handle) (reasons []string) {
		for _, p := range st.Must(proposal.TurnedDown(h))(t) {
			reasons = append(reasons, p.ClosedReason)
		}
		return reasons
	}
	rejected, withdrawn := titled(t, d.Agent(st.Contributor), "One", "docs/a.md", true), titled(t, author, "Two", "docs/b.md", true)
	own, accepted := titled(t, author, "Three", "docs/c.md", true), titled(t, author, "Four", "docs/d.md", true)

	assert.Equal(t, projection.InvalidRequest, projection.CodeOf(conclude(accepted, api.Accept, "Nice.")))
	assert.Equal(t, projection.TooLarge, projection.CodeOf(conclude(rejected, api.Reject, strings.Repeat("x", proposal.MaxCommentBytes+1))))
	assert.Equal(t, projection.CredentialFound, projection.CodeOf(conclude(rejected, api.Reject, "It has ghp_"+strings.Repeat("aB3dE5fG7hJ9", 3))))
	require.NoError(t, conclude(accepted, api.Accept, ""))
	st.Must(proposal.Withdraw(t.Context(), author, own.ID, api.Withdraw{Reason: "My mistake."}))(t)
	for range 2 {
		st.Must(proposal.Withdraw(t.Context(), d.As(st.Reviewer), withdrawn.ID, api.Withdraw{Reason: "A duplicate."}))(t)
	}
	_, err := proposal.Withdraw(t.Context(), author, withdrawn.ID, api.Withdraw{Reason: "Another reason."})
	assert.Equal(t, projection.ProposalClosed, projection.CodeOf(err))
	d.Clock.Advance(time.Minute)
	require.NoError(t, conclude(rejected, api.Reject, " Not on Fridays.\n"))

	assert.Equal(t, []string{"Not on Fridays.", "A duplicate."}, reasons(author))
	assert.Empty(t, reasons(admin))
	assert.Equal(t, "Not on Fridays.", st.Must(review.Feedback(d.Agent(st.Contributor), rejected.ID))(t).ClosedReason)

	st.Must(maintenance.Purge(t.Context(), admin, rejected.ID))(t)
	assert.Equal(t, []string{"", "A duplicate."}, reasons(author))
	d.Clock.Advance(8 * 24 * time.Hour)
	assert.Empty(t, reasons(d.As(st.Contributor)))
}
