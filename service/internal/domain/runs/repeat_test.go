package runs_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

// twice sends a request two times at once, and returns the one run that both get.
func twice(t *testing.T, send func() (api.Run, error)) string {
	t.Helper()
	var ids [2]string
	var both sync.WaitGroup
	for i := range ids {
		both.Go(func() {
			run, err := send()
			assert.NoError(t, err)
			ids[i] = run.ID
		})
	}
	both.Wait()
	require.Equal(t, ids[0], ids[1])
	return ids[0]
}

func TestWhatIsSentTwiceHappensOnce(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, st.Options{}), t.Context()
	f.connect()
	h, admin := f.As(st.Contributor), f.As(st.Admin)
	in := api.CreateRun{Head: f.proposal.Head, Kind: api.Session, Command: []string{"true"}, Policy: []byte(`{ "process": {"env": {"A": "<a>"}} }`)}
	id := twice(t, func() (api.Run, error) { return f.runs.Request(h, f.proposal.ID, in, "key") })
	assert.NotEqual(t, id, st.Must(f.runs.Request(admin, f.proposal.ID, in, "key"))(t).ID, "a key is its caller's")
	in.Command = []string{"false"}
	_, err := f.runs.Request(h, f.proposal.ID, in, "key")
	assert.Equal(t, projection.KeyReused, projection.CodeOf(err))

	challenge := st.Must(f.runs.Challenge(admin, id))(t).Challenge
	twice(t, func() (api.Run, error) { return f.runs.Approve(admin, id, api.ApproveRun{Challenge: challenge}) })
	f.await(id, api.RunProvisioned)
	st.Must(f.runs.Step(ctx, h, id, api.VerbStart, api.SessionStep{}))(t)
	exec := twice(t, func() (api.Run, error) { return f.runs.Exec(h, id, api.CreateExec{}, "other key") })
	f.awaitOrders(api.VerbExec, 1)
	assert.Len(t, f.Audit(api.EventRunRequested), 2, "a command that needs no approval calls no admin")

	again := twice(t, func() (api.Run, error) { return f.runs.Restart(ctx, h, exec) })
	twice(t, func() (api.Run, error) { return f.runs.Kill(ctx, h, again) })
	assert.NotEqual(t, again, st.Must(f.runs.Restart(ctx, h, exec))(t).ID, "once that has ended, a restart is new")
}
