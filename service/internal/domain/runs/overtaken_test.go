package runs_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/runs"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func (f *fixture) update(files st.Files) {
	in := api.UpdateProposal{Head: f.proposal.Head, Base: f.proposal.Base, Files: st.Edits(files)}
	f.proposal = st.Must(proposal.Update(f.t.Context(), f.As(st.Contributor), f.proposal.ID, in))(f.t)
}

func (f *fixture) withdraw() {
	st.Must(proposal.Withdraw(f.t.Context(), f.As(st.Contributor), f.proposal.ID, api.Withdraw{}))(f.t)
}

func fetch(t *testing.T, d *domaintest.Domain) {
	require.NoError(t, delivery.Sync(t.Context(), d.Registry.Find(st.Tenant, st.Repository)))
}

func TestRunsEndWithTheirHeadAndFreeTheirSlots(t *testing.T) {
	conclude := func(decision api.Decision) func(*fixture, *gittest.Server) {
		return func(f *fixture, _ *gittest.Server) {
			admin := f.As(st.Admin)
			st.Must(f.Conclude(admin, f.Decide(admin, f.proposal, api.Accept).ID, decision))(f.t)
		}
	}
	update := func(f *fixture, _ *gittest.Server) { f.update(st.Files{"docs/more.md": "more\n"}) }
	for name, c := range map[string]struct {
		move   func(*fixture, *gittest.Server)
		reason string
	}{
		"an update":        {update, "moved on to head"},
		"a draft's update": {update, "moved on to head"},
		"withdrawing":      {func(f *fixture, _ *gittest.Server) { f.withdraw() }, "was withdrawn"},
		"accepting":        {conclude(api.Accept), "was accepted"},
		"Git: a push": {func(f *fixture, remote *gittest.Server) {
			remote.Commit("refs/heads/"+f.proposal.Branch, "More", st.Files{"docs/more.md": "more\n"})
			fetch(f.t, f.Domain)
		}, "moved on to head"},
		"Git: deleting the branch": {func(f *fixture, remote *gittest.Server) {
			remote.Git("update-ref", "-d", "refs/heads/"+f.proposal.Branch)
			fetch(f.t, f.Domain)
		}, "was withdrawn"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var o st.Options
			if name[:4] == "Git:" {
				o.Remote = gittest.NewServer(t)
			}
			f := newFixture(t, o, func(d *domaintest.Domain) { fetch(t, d) })
			h := f.As(st.Contributor)
			if name == "a draft's update" {
				f.proposal, _, _ = proposal.Create(t.Context(), h, api.CreateProposal{Project: "docs", Title: "Draft", Files: st.Edits(st.Files{"docs/a.md": "a\n"})}, "")
			}
			f.connect()
			f.connect()
			session := f.approved(h, api.Session)
			f.await(session, api.RunProvisioned)
			st.Must(f.runs.Step(t.Context(), h, session, api.VerbStart, api.SessionStep{}))(t)
			want := map[string]api.RunState{
				session: api.RunDeprovisioned, st.Must(f.runs.Exec(h, session, api.CreateExec{}, ""))(t).ID: api.RunKilled, f.approved(h, api.OneShot): api.RunKilled,
			}
			f.awaitOrders(api.VerbExec, 2)
			want[f.approved(h, api.OneShot)], want[st.Must(f.request(h, api.OneShot))(t).ID] = api.RunVoid, api.RunVoid

			c.move(f, o.Remote)
			st.Eventually(t, "all to end with nobody looking", func() bool { return len(f.Audit(api.EventRunEnded)) == len(want) })
			for id, state := range want {
				run := f.get(h, id)
				assert.Equal(t, state, run.State)
				assert.Contains(t, run.Reason, c.reason)
				assert.Empty(t, run.May)
			}
			f.proposal = f.Publish(h, "docs", st.Files{"docs/next.md": "next\n"})
			f.approved(h, api.OneShot)
			f.approved(h, api.OneShot)
			f.awaitOrders(api.VerbExec, 4)
		})
	}
}

func TestAHeadThatMovedWhileTheServiceWasDownEndsItsRuns(t *testing.T) {
	t.Parallel()
	remote := gittest.NewServer(t)
	f := &fixture{Domain: domaintest.New(t, st.WithExecution(st.Options{Remote: remote})), t: t}
	start := func(life context.Context) {
		f.runs = runs.New(life, runs.Options{Enabled: true, Registry: f.Registry, Authority: f.Authority, Log: f.Log})
		t.Cleanup(f.runs.Close)
		fetch(t, f.Domain)
	}
	life, stop := context.WithCancel(t.Context())
	start(life)
	f.proposal = f.Publish(f.Agent(st.Contributor), "docs", st.Files{"docs/check.sh": "true\n"})
	f.connect()
	session := f.writingSession(f.As(st.Contributor))
	queued := f.approved(f.As(st.Contributor), api.OneShot)
	stop()
	f.runs.Close()

	remote.Commit("refs/heads/"+f.proposal.Branch, "More", st.Files{"docs/more.md": "more\n"})
	f.Restart()
	start(t.Context())
	f.connect()
	require.Len(t, f.Audit(api.EventRunEnded), 2, "before the runner is given anything")
	assert.Contains(t, f.get(f.As(st.Reader), queued).Reason, "moved on to head")
	assert.Contains(t, f.get(f.As(st.Reader), session).Reason, "did not bring back are gone")
}

func TestACheckThatIsOvertakenHasNotFailedAndMakesWayForTheNext(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.reload(withChecks("lint", "one"))
	f.connect()
	f.awaitOrders(api.VerbExec, 1)
	f.update(st.Files{"docs/more.md": "more\n"})
	f.awaitOrders(api.VerbExec, 2)
	assert.Equal(t, api.RunVoid, f.get(f.As(st.Reader), f.ordered(api.VerbProvision)[0].Job.Run).State)
}
