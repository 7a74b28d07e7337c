package review_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/review"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAnyDecisionAfterAChallengeMakesItStale(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"an objection":           func(f *fixture) { f.decide(st.OtherAdmin, agreed, api.Reject) },
		"one more who agrees":    func(f *fixture) { f.decide(st.OtherAdmin, agreed, api.Accept) },
		"one of two taking back": func(f *fixture) { f.decide(st.Reviewer, disputed, api.Pending) },
		"a dismissal":            func(f *fixture) { require.NoError(f.t, f.dismiss(st.OtherAdmin, st.Reviewer, "Why.")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, st.Options{}, st.Contributor)
			f.decide(st.Admin, disputed, api.Reject)
			f.decide(st.Reviewer, disputed, api.Reject)
			challenge := f.challenge()
			change(f)
			requireCode(t, projection.ReviewStale, f.confirm(st.Admin, challenge.Challenge))
		})
	}
}

func TestAChallengeExpires(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{}, st.Contributor)
	f.decide(st.Admin, disputed, api.Accept)
	older := f.challenge()
	f.Clock.Advance(time.Second)
	newer := f.challenge()
	f.Clock.Advance(older.ExpiresAt.Sub(f.Clock.Now()))
	requireCode(t, projection.Forbidden, f.confirm(st.Admin, older.Challenge))
	require.NoError(t, f.confirm(st.Admin, newer.Challenge), "in its last second")

	f.Clock.Advance(time.Hour)
	require.NoError(t, f.confirm(st.Admin, newer.Challenge), "one that was used still gives its outcome")
	assert.Len(t, f.Audit(api.EventAccepted), 1)
}

func TestEachRefusedDecisionLeavesOneAuditEntry(t *testing.T) {
	t.Parallel()
	f := newFixture(t, secondPerson, st.OtherAdmin)
	f.decide(st.Reviewer, disputed, api.Accept)
	expired := f.challenge()
	f.Clock.Advance(time.Hour)
	require.Empty(t, f.Audit("refused"))

	type call = func(*registry.Handle) error
	open := func(h *registry.Handle) error {
		_, _, err := review.Open(t.Context(), h, f.Proposal.ID, api.OpenReview{Head: f.Head})
		return err
	}
	decide := func(h *registry.Handle) error {
		_, err := review.Decide(t.Context(), h, f.ID, one(disputed, api.Accept))
		return err
	}
	dismiss := func(h *registry.Handle) error {
		_, err := review.Dismiss(t.Context(), h, f.ID, api.Dismiss{Path: disputed, By: st.Reviewer, Reason: "Why."})
		return err
	}
	announce := func(action api.Decision) call {
		return func(h *registry.Handle) error {
			_, err := review.Challenge(h, f.ID, api.CreateChallenge{Action: action})
			return err
		}
	}
	confirm := func(action api.Decision, challenge string) call {
		return func(h *registry.Handle) error {
			_, err := review.Conclude(t.Context(), h, f.ID, action, api.Confirm{Challenge: challenge})
			return err
		}
	}
	good := f.challenge().Challenge
	cases := []struct {
		name string
		by   *registry.Handle
		call call
	}{
		{"a reader opens", f.As(st.Reader), open},
		{"a contributor decides", f.As(st.Contributor), decide},
		{"an admin's agent decides", f.Agent(st.Admin), decide},
		{"a reviewer dismisses", f.As(st.Reviewer), dismiss},
		{"a reviewer announces a rejection", f.As(st.Reviewer), announce(api.Reject)},
		{"the author announces an acceptance", f.As(st.OtherAdmin), announce(api.Accept)},
		{"the author accepts", f.As(st.OtherAdmin), confirm(api.Accept, good)},
		{"a forged challenge", f.As(st.Admin), confirm(api.Accept, "forged")},
		{"a challenge for the other action", f.As(st.Admin), confirm(api.Reject, good)},
		{"an expired challenge", f.As(st.Admin), confirm(api.Accept, expired.Challenge)},
	}
	for i, c := range cases {
		assert.Equal(t, projection.Forbidden, projection.CodeOf(c.call(c.by)), c.name)
		entries := f.Audit("refused")
		require.Len(t, entries, i+1, c.name)
		assert.Equal(t, c.by.Caller.Actor(), entries[i].Actor, c.name)
		assert.Equal(t, f.Proposal.ID, entries[i].Proposal, c.name)
	}

	st.Must(review.Get(f.As(st.OtherAdmin), f.ID))(t) // says that the author is blocked, and refuses nothing
	require.NoError(t, f.confirm(st.Admin, good))
	assert.Len(t, f.Audit("refused"), len(cases))
}
