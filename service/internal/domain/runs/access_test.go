package runs_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/registry"
	st "anteroom/service/internal/testkit/servicetest"
)

// typeInto types into a run, and returns nil once the runner has the text.
func (f *fixture) typeInto(h *registry.Handle, id string) error {
	serve, err := f.runs.Watch(f.t.Context(), h, id)
	if err != nil {
		return err
	}
	refused := make(chan *api.Fault, 1)
	s := &socket[api.TerminalInput, api.Frame]{in: make(chan api.TerminalInput, 1), peer: func(frame api.Frame) {
		if frame.Refused != nil && len(refused) == 0 {
			refused <- frame.Refused
		}
	}}
	s.in <- api.TerminalInput{Text: "yes\n"}
	go serve(s)
	st.Eventually(f.t, "the text or its refusal", func() bool { return len(refused)+len(f.ordered(api.VerbInput)) > 0 })
	if len(refused) > 0 {
		return projection.Fail((<-refused).Code, "refused")
	}
	return nil
}

func TestWhoMayApproveTypeKillAndRestart(t *testing.T) {
	person, agent := (*fixture).As, func(f *fixture, subject string) *registry.Handle { return f.Agent(subject) }
	reading := func(f *fixture, subject string) *registry.Handle { return f.Agent(subject, api.OperationRead) }
	for name, c := range map[string]struct {
		// The contributor requests the run, as requester.
		requester, as func(*fixture, string) *registry.Handle
		subject, may  string
	}{
		"a reader":                         {person, person, st.Reader, ""},
		"a reviewer":                       {person, person, st.Reviewer, "kill"},
		"an admin":                         {person, person, st.Admin, "approve type kill restart"},
		"whoever requested it":             {person, person, st.Contributor, "type kill restart"},
		"the agent of who requested it":    {person, agent, st.Contributor, ""},
		"the agent that requested it":      {agent, agent, st.Contributor, "type kill restart"},
		"that agent's owner":               {agent, person, st.Contributor, "type kill restart"},
		"their agent that can only read":   {agent, reading, st.Contributor, ""},
		"an admin's agent, on another run": {agent, agent, st.Admin, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, st.Options{})
			f.connect()
			requester, h, may := c.requester(f, st.Contributor), c.as(f, c.subject), strings.Fields(c.may)
			refusals := 0
			try := func(action, id string, do func() error) {
				run, _ := f.runs.Get(t.Context(), h, id, 0) // whoever cannot read it is offered nothing
				assert.Equal(t, slices.Contains(may, action), slices.Contains(run.May, action), "%s is offered", action)
				if err := do(); slices.Contains(may, action) {
					assert.NoError(t, err, action)
				} else {
					assert.Equal(t, projection.Forbidden, projection.CodeOf(err), action)
					refusals++
				}
			}
			running := f.approved(requester, api.OneShot)
			st.Eventually(t, "the command to start", func() bool { return len(f.ordered(api.VerbExec)) == 1 })
			waiting := st.Must(f.request(requester, api.OneShot))(t).ID

			try("approve", waiting, func() error { return f.approve(h, waiting) })
			try("kill", waiting, func() error { _, err := f.runs.Kill(t.Context(), h, waiting); return err })
			try("type", running, func() error { return f.typeInto(h, running) })
			try("restart", running, func() error {
				again, err := f.runs.Restart(t.Context(), h, running)
				if err == nil {
					assert.Equal(t, api.RunRequested, again.State, "an approval covers one run")
				}
				return err
			})
			assert.Equal(t, slices.Contains(may, "kill"), f.get(requester, waiting).State == api.RunKilled)
			assert.Equal(t, slices.Contains(may, "restart"), f.get(requester, running).State == api.RunKilled)
			if c.subject == st.Admin && h.Caller.IsAgent() {
				refusals-- // it is refused the terminal, which is a read
			}
			assert.Len(t, f.Audit("refused"), refusals)
		})
	}
}

func TestATokenThatOnlyProposesHasNoRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	h, id := f.Agent(st.Contributor, api.OperationPropose), st.Must(f.request(f.Agent(st.Contributor), api.OneShot))(t).ID
	_, errRequest := f.request(h, api.OneShot)
	_, errGet := f.runs.Get(t.Context(), h, id, 0)
	_, errWatch := f.runs.Watch(t.Context(), h, id)
	_, errKill := f.runs.Kill(t.Context(), h, id) // its answer has the output
	for i, err := range []error{errRequest, errGet, errWatch, errKill} {
		assert.Equal(t, projection.Forbidden, projection.CodeOf(err), i)
	}
}

func TestAChallengeExpires(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	admin, id := f.As(st.Admin), st.Must(f.request(f.As(st.Contributor), api.OneShot))(t).ID
	older := st.Must(f.runs.Challenge(admin, id))(t)
	f.Clock.Advance(time.Second)
	newer := st.Must(f.runs.Challenge(admin, id))(t)
	f.Clock.Advance(older.ExpiresAt.Sub(f.Clock.Now()))

	_, err := f.runs.Approve(admin, id, api.ApproveRun{Challenge: older.Challenge})
	require.Equal(t, projection.RunConflict, projection.CodeOf(err))
	assert.Equal(t, api.RunRequested, f.get(admin, id).State)
	assert.Equal(t, api.RunApproved, st.Must(f.runs.Approve(admin, id, api.ApproveRun{Challenge: newer.Challenge}))(t).State, "in its last second")
}

func TestAnApprovalLapsesWithItsAdmin(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	lapsing, kept := f.approved(f.As(st.Contributor), api.OneShot), st.Must(f.request(f.As(st.Contributor), api.OneShot))(t).ID
	require.NoError(t, f.approve(f.As(st.OtherAdmin), kept))

	tenants := slices.Clone(f.Config.Tenants)
	tenants[0].Members = []config.Member{
		{Subject: st.Admin, Role: config.Reviewer}, {Subject: st.OtherAdmin, Role: config.Admin},
		{Subject: st.Contributor, Role: config.Contributor}, {Subject: st.Reader, Role: config.Reader},
	}
	require.NoError(t, f.Registry.Apply(tenants))
	f.connect()
	st.Eventually(t, "a command to start", func() bool { return len(f.ordered(api.VerbExec)) == 1 })
	assert.Equal(t, kept, f.ordered(api.VerbProvision)[0].Job.Run)
	assert.Equal(t, api.RunVoid, f.get(f.As(st.Reader), lapsing).State)
}
