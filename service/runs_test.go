package service_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service"
	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

// None of these needs a sandbox, so none ever skips.

func TestWhileExecutionIsOffNoRunRouteChangesAnything(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, ctx := s.As(st.Admin), t.Context()
	p := ada.Publish("skills", "A script", st.Files{"skills/a/run.sh": "echo\n"})
	before, run := st.Must(ada.Audit(ctx, "", api.Page{}))(t), ada.Run("0123")
	for _, refused := range []func(testing.TB, api.Code) api.Problem{
		st.Refused(ada.RequestRun(ctx, p.ID, api.CreateRun{Head: p.Head, Command: []string{"true"}})), st.Refused(ada.Runs(ctx, p.ID, "", api.Page{})),
		st.Refused(ada.Runners(ctx)), st.Refused(run.Get(ctx)), st.Refused(run.Terminal(ctx)), st.Refused(run.Challenge(ctx)), st.Refused(run.Approve(ctx, "x")),
		st.Refused(run.Kill(ctx)), st.Refused(run.Restart(ctx)), st.Refused(run.Start(ctx, api.SessionStep{})), st.Refused(run.Exec(ctx, api.CreateExec{})),
		st.Refused(run.Decline(ctx, "No")), st.Refused(run.Changes(ctx, api.CollectFiles{})),
		st.Refused(run.Stop(ctx, api.SessionStep{})), st.Refused(run.Collect(ctx, api.CollectFiles{})), st.Refused(run.Deprovision(ctx, api.SessionStep{})),
	} {
		require.Equal(t, string(api.ReasonExecutionOff), refused(t, projection.ExecutionUnavailable).Reason)
	}
	require.Equal(t, before, st.Must(ada.Audit(ctx, "", api.Page{}))(t))
}

func TestAPolicyIsRefusedByFieldWithNoRunner(t *testing.T) {
	t.Parallel()
	for _, o := range []st.Options{{}, st.WithExecution(st.Options{})} {
		ada := st.Start(t, o).As(st.Admin)
		p := ada.Publish("skills", "A script", st.Files{"skills/a/run.sh": "echo\n"})
		for policy, field := range map[string]string{
			`{"ui": {}}`: "ui", `{"network": {"allowed_hosts": ["a.test"]}, "ui": {}}`: "ui", `{"network": {"egress": "open"}}`: "network.egress",
			`{"network": {"allowed_hosts": ["a.test"]}}`: "network.allowed_hosts", `{"filesystem": {"mounts": ["/etc"]}, "ui": {}}`: "filesystem.mounts",
		} {
			for _, kind := range []api.RunKind{api.OneShot, api.Session} {
				in := api.CreateRun{Head: p.Head, Command: []string{"true"}, Kind: kind, Policy: json.RawMessage(policy)}
				require.Equal(t, field, st.Refused(ada.RequestRun(t.Context(), p.ID, in))(t, projection.PolicyRefused).Field, policy)
			}
		}
	}
}

func TestOnlyAnAdminApprovesAndANewHeadVoidsIt(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.WithExecution(st.Options{}))
	ada, agent, ctx := s.As(st.Admin), s.Agent(st.Admin, "skills"), t.Context()
	p := agent.Publish("skills", "A script", st.Files{"skills/a/run.sh": "echo\n"})
	run := st.Must(agent.RequestRun(ctx, p.ID, api.CreateRun{Head: p.Head, Command: []string{"marked-command"}, Policy: []byte(`{"process": {"env": {"KEY": "marked-value"}}}`)}))(t)
	require.Equal(t, []any{api.RunRequested, []string{"KEY"}}, []any{run.State, run.Policy.Process.EnvNames})
	challenge := st.Must(ada.Run(run.ID).Challenge(ctx))(t).Challenge
	for _, other := range []st.Member{agent, s.As(st.Reviewer), s.As(st.OtherAdmin)} {
		st.Refused(other.Run(run.ID).Approve(ctx, challenge))(t, projection.Forbidden)
	}
	approved := ada.ApproveRun(run.ID)
	require.Equal(t, api.RunApproved, approved.State)
	require.Contains(t, approved.Reason, api.ReasonNoRunner.Explain())

	summaries := st.Must(json.Marshal([]any{st.Must(ada.Runs(ctx, p.ID, "", api.Page{}))(t), st.Must(ada.Audit(ctx, "", api.Page{}))(t), s.Log()}))(t)
	require.NotContains(t, string(summaries), "marked")
	require.NotContains(t, string(st.Must(json.Marshal(approved))(t)), "marked-value")

	st.Must(agent.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(st.Files{"skills/a/run.sh": "echo other\n"})}))(t)
	require.Equal(t, api.RunVoid, st.Must(ada.Run(run.ID).Get(ctx))(t).State)
}

func TestACheckThatCouldNeverRunStopsTheStart(t *testing.T) {
	t.Parallel()
	check := st.Fields{"name": "lint", "command": []string{"true"}, "backend": "bubblewrap", "policy": st.Fields{"ui": st.Fields{}}}
	s := st.Prepare(t, st.WithExecution(st.Options{Tenant: st.Fields{"runs": st.Fields{"checks": []st.Fields{check}}}}))
	require.ErrorContains(t, service.Run(t.Context(), st.Must(config.Load(s.Environ()))(t), service.Options{}), "could never run")
	require.NoDirExists(t, s.DataRoot)
}
