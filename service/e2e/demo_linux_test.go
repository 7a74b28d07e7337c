package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/sandboxtest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestTheDemosHintWorksOnceAndInASession(t *testing.T) {
	t.Parallel()
	sandboxtest.Bubblewrap(t)
	st.Program(t, "anteroom-runner") // the demo finds it beside itself
	cmd := exec.Command(st.Program(t, "anteroom"), "demo", "--json")
	cmd.Env = []string{"TMPDIR=" + sandboxtest.Folder(t), "PATH=" + os.Getenv("PATH")}
	line := json.NewDecoder(st.Must(cmd.StdoutPipe())(t))
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
		require.NoError(t, cmd.Wait())
	})
	var demo map[string]string
	require.NoError(t, line.Decode(&demo))
	ctx := t.Context()
	admin := st.Must(client.New(demo["url"], demo["human_token"], client.Options{}))(t).Repository(demo["tenant"], demo["repository"])

	const lead = "Try it with: "
	open := st.Must(admin.Proposals(ctx, client.ProposalFilter{State: api.Published}, api.Page{}))(t).Proposals
	p := open[slices.IndexFunc(open, func(p api.Proposal) bool { return strings.Contains(p.Description, lead) })]
	_, hint, _ := strings.Cut(p.Description, lead)
	settled := func(run api.Run) api.Run { return st.Must(admin.Run(run.ID).Wait(ctx, time.Minute))(t) }
	run := func(kind api.RunKind, command ...string) api.Run {
		requested := admin.Run(st.Must(admin.RequestRun(ctx, p.ID, api.CreateRun{Head: p.Head, Kind: kind, Command: command}))(t).ID)
		return settled(st.Must(requested.Approve(ctx, st.Must(requested.Challenge(ctx))(t).Challenge))(t))
	}
	succeeds := func(run api.Run) {
		require.Equal(t, api.RunSucceeded, run.State, run.Output)
		require.Regexp(t, `^## New\n- (?s:.*)## Removed\n- `, run.Output)
	}
	succeeds(run(api.OneShot, "sh", "-c", hint))        // as the drawer sends it
	succeeds(run(api.OneShot, strings.Fields(hint)...)) // as "anteroom run" does
	session := admin.Run(run(api.Session, "sh", "-c", hint).ID)
	st.Must(session.Start(ctx, api.SessionStep{}))(t)
	succeeds(settled(st.Must(session.Exec(ctx, api.CreateExec{}))(t)))

	mistyped := run(api.OneShot, "sh", "-c", "x"+hint)
	require.Contains(t, mistyped.Reason, "127 means that a program was not found. The command started in /work;")
	require.Contains(t, mistyped.Output, "There is no xscripts/group.sh.")
}
