package proposal_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestADraftExpiresWhenItSaysUnlessItIsChanged(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	r := f.Registry.Find(st.Tenant, st.Repository)
	in := api.CreateProposal{Files: st.Edits(st.Files{"docs/a.md": "a\n"})}
	left, changed := st.Must(f.create(in))(t), st.Must(f.create(in))(t)
	published := st.Must(f.publish(st.Files{"docs/a.md": "a\n"}))(t)
	require.Equal(t, left.CreatedAt.Add(f.Config.DraftTTL), left.ExpiresAt)
	f.Clock.Advance(time.Minute)
	changed = st.Must(proposal.Update(t.Context(), f.agent, changed.ID, api.UpdateProposal{Head: changed.Head, Title: new("Still wanted")}))(t)

	for _, c := range []struct {
		at            time.Time
		left, changed api.State
		expired       int
	}{
		{left.ExpiresAt.Add(-time.Second), api.Draft, api.Draft, 0},
		{left.ExpiresAt, api.Withdrawn, api.Draft, 1},
		{changed.ExpiresAt.Add(-time.Second), api.Withdrawn, api.Draft, 1},
		{changed.ExpiresAt, api.Withdrawn, api.Withdrawn, 2},
	} {
		f.Clock.Advance(c.at.Sub(f.Clock.Now()))
		require.NoError(t, proposal.Tidy(t.Context(), r))
		assert.Equal(t, c.left, f.get(f.agent, left.ID).State)
		assert.Equal(t, c.changed, f.get(f.agent, changed.ID).State)
		assert.Len(t, st.Must(r.Files.Worktrees())(t), 2-c.expired)
		assert.Len(t, f.Audit("expired"), c.expired)
	}
	assert.Equal(t, api.Published, f.get(f.agent, published.ID).State)
}
