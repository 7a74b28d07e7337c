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

// take has the place of one of the contributor's held requests, or nil.
func (f *fixture) take() (release func()) {
	release, _ = f.Registry.Find(st.Tenant, st.Repository).Quota.Hold(quota.Member{Subject: st.Contributor})
	return release
}

// fill takes all those places, and returns what frees one of them.
func (f *fixture) fill() (release func()) {
	for next := f.take(); next != nil; next = f.take() {
		release = next
	}
	return release
}

func (f *fixture) hasRoom() bool {
	release := f.take()
	if release != nil {
		release()
	}
	return release != nil
}

func TestWaitingIsAHeldRequest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.connect()
	h := f.As(st.Contributor)
	session, waiting := f.approved(h, api.Session), st.Must(f.request(h, api.OneShot))(t).ID
	f.await(session, api.RunProvisioned)
	f.fill()()

	for name, wait := range map[string]func(context.Context) error{
		"getting":  func(ctx context.Context) error { _, err := f.runs.Get(ctx, h, waiting, time.Millisecond); return err },
		"watching": func(ctx context.Context) error { _, err := f.runs.Watch(ctx, h, waiting); return err },
		"a step": func(ctx context.Context) error {
			_, err := f.runs.Step(ctx, h, session, api.VerbStart, api.SessionStep{})
			return err
		},
	} {
		ctx, leave := context.WithCancel(t.Context())
		release := f.fill()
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
	f.fill()

	assert.Equal(t, api.RunRunning, f.get(h, id).State)
	st.Must(f.runs.Kill(t.Context(), h, id))(t)
	f.await(id, api.RunKilled)
	assert.Equal(t, api.RunKilled, st.Must(f.runs.Get(t.Context(), h, id, time.Minute))(t).State)
}
