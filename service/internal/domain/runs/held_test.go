package runs_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/quota"
	st "anteroom/service/internal/testkit/servicetest"
)

// hold takes places among the tenant's held requests, and returns what frees one of them.
func (f *fixture) hold(places int) (release func()) {
	f.t.Helper()
	for range places {
		release = st.Must(f.Registry.Find(st.Tenant, st.Repository).Quota.Hold())(f.t)
	}
	return release
}

func (f *fixture) hasRoom() bool {
	release, err := f.Registry.Find(st.Tenant, st.Repository).Quota.Hold()
	if err == nil {
		release()
	}
	return err == nil
}

func TestWaitingIsAHeldRequest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.connect()
	h := f.As(st.Contributor)
	session, waiting := f.approved(h, api.Session), st.Must(f.request(h, api.OneShot))(t).ID
	f.await(session, api.RunProvisioned)
	f.hold(quota.MaxHeld - 1)

	for name, wait := range map[string]func(context.Context) error{
		"getting":  func(ctx context.Context) error { _, err := f.runs.Get(ctx, h, waiting, time.Millisecond); return err },
		"watching": func(ctx context.Context) error { _, err := f.runs.Watch(ctx, h, waiting); return err },
		"a step": func(ctx context.Context) error {
			_, err := f.runs.Step(ctx, h, session, api.VerbStart, api.SessionStep{})
			return err
		},
	} {
		ctx, leave := context.WithCancel(t.Context())
		release := f.hold(1)
		assert.Equal(t, projection.RateLimited, projection.CodeOf(wait(ctx)), name)
		release()
		require.NoError(t, wait(ctx), name)
		assert.Equal(t, name != "watching", f.hasRoom(), "%s: only a terminal keeps its place", name)
		leave()
		st.Eventually(t, name+" to free its place", f.hasRoom)
	}
}

func TestWhatNeedsNoWaitWorksAtTheLimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.connect()
	h := f.As(st.Contributor)
	id := f.approved(h, api.OneShot)
	st.Eventually(t, "the command to start", func() bool { return len(f.ordered(api.VerbExec)) == 1 })
	f.hold(quota.MaxHeld)

	assert.Equal(t, api.RunRunning, f.get(h, id).State)
	st.Must(f.runs.Kill(t.Context(), h, id))(t)
	f.await(id, api.RunKilled)
	assert.Equal(t, api.RunKilled, st.Must(f.runs.Get(t.Context(), h, id, time.Minute))(t).State)
}
