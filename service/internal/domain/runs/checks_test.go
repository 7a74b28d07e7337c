package runs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/review"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestWhomARequiredCheckMakesAProposalWaitFor(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.reload(withChecks("lint", "one"))
	f.awaitChecks(1)
	f.Land(api.RulesProject, st.Files{layout.RulesFile: "rules: [{paths: [docs/], checks: [lint]}]"})
	admin := f.As(st.Admin)
	rv := f.Decide(admin, f.proposal, api.Accept)
	stands := func(state api.CheckState, needed ...string) {
		t.Helper()
		rv = st.Must(review.Get(admin, rv.ID))(t)
		require.Equal(t, []api.RequiredCheck{{Name: "lint", State: state}}, rv.Files[0].Checks)
		require.Equal(t, needed, rv.Proposal.Needed)
		_, err := f.Conclude(admin, rv.ID, api.Accept)
		require.Equal(t, projection.ReviewIncomplete, projection.CodeOf(err))
	}
	stands(api.CheckRunning)

	st.Must(f.runs.Kill(t.Context(), admin, rv.Runs[0].ID))(t)
	stands(api.CheckFailed, st.Contributor)
	told := f.Audit(api.EventNeeded)
	require.Len(t, told, 1)
	require.Equal(t, []string{st.Contributor}, told[0].Needed)

	f.Clock.Advance(time.Second)
	_, err := f.runs.Restart(t.Context(), f.As(st.Reader), rv.Runs[0].ID)
	require.Equal(t, projection.Forbidden, projection.CodeOf(err))
	again := st.Must(f.runs.Restart(t.Context(), f.As(st.Contributor), rv.Runs[0].ID))(t)
	require.NotEqual(t, st.Contributor, again.Owner.Subject, "or they could type into it")
	stands(api.CheckRunning)

	f.reload(withChecks())
	stands(api.CheckMissing, st.OtherAdmin, st.Admin)
}
