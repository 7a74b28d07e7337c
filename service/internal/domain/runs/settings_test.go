package runs_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/service/api"
	"anteroom/service/internal/domain/runs"
	st "anteroom/service/internal/testkit/servicetest"
)

// change returns the tenants with acme changed, and moves the clock so that runs sort.
func (f *fixture) change(change func(acme *config.Tenant)) []config.Tenant {
	f.Clock.Advance(time.Second)
	tenants := slices.Clone(f.Config.Tenants)
	change(&tenants[0])
	return tenants
}

func (f *fixture) reload(change func(acme *config.Tenant)) {
	f.t.Helper()
	require.NoError(f.t, f.Registry.Apply(f.change(change)))
}

// withChecks takes pairs of a name and a program.
func withChecks(pairs ...string) func(*config.Tenant) {
	return func(acme *config.Tenant) {
		acme.Runs.Checks = nil
		for pair := range slices.Chunk(pairs, 2) {
			acme.Runs.Checks = append(acme.Runs.Checks, config.Check{Name: pair[0], Command: pair[1:], Backend: "bubblewrap"})
		}
	}
}

// awaitChecks reads the audit log, since a request for runs would make the checks itself.
func (f *fixture) awaitChecks(made int) (states []string) {
	f.t.Helper()
	st.Eventually(f.t, "the checks to be made", func() bool { return len(f.Audit(api.EventRunApproved)) >= made })
	for _, r := range st.Must(f.runs.List(f.As(st.Reader), f.proposal.ID, "", api.Page{}))(f.t).Runs {
		states = append(states, r.Check+" "+string(r.State))
	}
	return states
}

func TestChecksFollowAReload(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.reload(withChecks("lint", "one"))
	require.Equal(t, []string{"lint approved"}, f.awaitChecks(1))
	f.reload(withChecks("lint", "one", "spell", "one"))
	require.Equal(t, []string{"spell approved", "lint approved"}, f.awaitChecks(2), "only the new one")
	f.reload(withChecks("lint", "two", "spell", "one"))
	require.Equal(t, []string{"lint approved", "spell approved", "lint void"}, f.awaitChecks(3))
	f.reload(withChecks())
	require.Equal(t, []string{"lint void", "spell void", "lint void"}, f.awaitChecks(3))
	f.reload(withChecks("lint", "two", "spell", "one"))
	require.ElementsMatch(t, []string{"lint approved", "spell approved", "lint void", "spell void", "lint void"}, f.awaitChecks(5))
}

func TestACheckAddedAcrossARestartRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.reload(withChecks("lint", "one"))
	f.awaitChecks(1)
	f.runs.Close()
	f.Config.Tenants = f.change(withChecks("lint", "one", "spell", "one"))
	f.Restart()
	f.runs = runs.New(t.Context(), runs.Options{Enabled: true, Registry: f.Registry, Authority: f.Authority, Log: f.Log})
	t.Cleanup(f.runs.Close)
	f.connect()
	require.Len(t, f.awaitChecks(2), 2)
}

func (f *fixture) awaitOrders(verb api.Verb, n int) {
	f.t.Helper()
	st.Eventually(f.t, "the order to "+string(verb), func() bool { return len(f.ordered(verb)) == n })
}

func TestARunOutlastsAChangeOfItsRepository(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.connect()
	id := f.approved(f.As(st.Contributor), api.OneShot)
	f.awaitOrders(api.VerbExec, 1)
	f.reload(func(acme *config.Tenant) {
		acme.Repositories = slices.Clone(acme.Repositories)
		acme.Repositories[0].Committer.Name = "Another"
	})
	run := st.Must(f.runs.Kill(t.Context(), f.As(st.Contributor), id))(t)
	require.Equal(t, "Killed by "+st.Contributor+".", run.Reason)
}

func TestARemovedRepositoryEndsItsRunAndKeepsItsQueue(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.connect()
	running := f.approved(f.As(st.Contributor), api.OneShot)
	f.awaitOrders(api.VerbExec, 1)
	waiting := f.approved(f.As(st.Contributor), api.OneShot)

	f.reload(func(acme *config.Tenant) { acme.Repositories = nil })
	f.awaitOrders(api.VerbRelease, 1)
	require.Len(t, f.ordered(api.VerbProvision), 1)
	f.reload(func(*config.Tenant) {})
	f.awaitOrders(api.VerbExec, 2)
	require.Equal(t, waiting, f.ordered(api.VerbProvision)[1].Job.Run)
	require.True(t, f.get(f.As(st.Reader), running).State.Ended())
}

func TestARunEndsWithItsTenantsNetwork(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{Tenant: st.Fields{"runs": st.Fields{"allow_egress": true}}})
	f.connect()
	run := st.Must(f.runs.Request(f.As(st.Contributor), f.proposal.ID, api.CreateRun{
		Head: f.proposal.Head, Command: []string{"sh"}, Policy: []byte(`{"network": {"egress": "open"}}`),
	}, ""))(t)
	require.NoError(t, f.approve(f.As(st.Admin), run.ID))
	f.awaitOrders(api.VerbExec, 1)
	f.reload(func(acme *config.Tenant) { acme.Runs.Egress = false })
	f.await(run.ID, api.RunKilled)
}
