package grants_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/grants"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAnyEarlierRefreshTokenEndsTheWholeGrant(t *testing.T) {
	f := start(t)
	for reused := range 3 {
		history := []grants.Tokens{f.grant(handbook, rival)}
		for n := range 3 {
			history = append(history, f.refresh(history[n]))
		}
		f.restart()
		stream, stop := st.Must(f.open(f.caller(history[3]), rival))(t).Watch(t.Context())
		require.NoError(t, stream.Err())

		fails(f.Refresh(history[reused].Refresh, client, ""))(t, projection.Unauthenticated)
		<-stream.Done()
		fails(0, context.Cause(stream))(t, projection.Unauthenticated)
		stop()
		for range 2 {
			for _, given := range history {
				f.isDead(given)
			}
			f.restart()
		}
		for _, p := range []grants.Part{handbook, rival} {
			entries := f.audited(p, "token_revoked")
			require.Len(t, entries, reused+1)
			require.Contains(t, entries[reused].Detail, "a refresh token was used again")
			require.Equal(t, "Laptop", entries[reused].Title)
			require.Equal(t, api.TokenRevoked, f.listed(p)[0].State)
		}
		require.Empty(t, f.Authority.Grants())
	}
}

func TestAWrongRefreshTokenEndsNothing(t *testing.T) {
	f, r := start(t), rand.New(rand.NewPCG(1, 2))
	first := f.grant(handbook)
	given := f.refresh(first)
	wrong := []string{
		"", "anteroom_rt_", first.Access, strings.Replace(first.Access, "_at_", "_rt_", 1), first.Refresh + "\n", first.Refresh[:60],
		st.Must(f.Authority.Human(owner, 0))(t).Bearer,
	}
	for at := range len(first.Refresh) {
		changed := []byte(first.Refresh)
		changed[at] ^= byte(1 + r.IntN(63))
		wrong = append(wrong, string(changed))
	}
	for _, token := range wrong {
		fails(f.Refresh(token, client, ""))(t, projection.Unauthenticated, token)
	}
	fails(f.Refresh(given.Refresh, "another client", ""))(t, projection.Unauthenticated)
	fails(0, f.EndByToken(given.Refresh, "another client"))(t, projection.Unauthenticated)
	require.NoError(t, f.EndByToken(first.Refresh[:60], client))
	require.NotEmpty(t, f.reach(f.refresh(given)))

	index := st.Must(os.ReadFile(filepath.Join(f.Config.DataRoot, "index.db")))(t)
	require.True(t, bytes.Contains(index, []byte(given.Grant)))
	require.False(t, bytes.Contains(index, []byte(given.Refresh[len(given.Refresh)-40:])))
}

func TestOfConcurrentRefreshesOneSucceeds(t *testing.T) {
	f := start(t)
	given := f.grant(handbook)
	var succeeded atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			if _, err := f.Refresh(given.Refresh, client, ""); err == nil {
				succeeded.Add(1)
			}
		})
	}
	all.Wait()
	require.EqualValues(t, 1, succeeded.Load())
	require.Len(t, f.audited(handbook, "token_revoked"), 1)
}

func TestABusyTenantKeepsNoGrantFromItsOtherParts(t *testing.T) {
	f := start(t)
	given := f.grant(rival, handbook)
	f.Config.Tenant("rival").Limits.RequestsPerSecond = 0.001
	f.restart()
	f.in(rival, st.Stranger)
	fails(f.open(f.caller(given), rival))(t, projection.RateLimited)
	st.Must(f.open(f.caller(f.refresh(given)), handbook))(t)
}

func TestTheServiceKeepsNoPartsForAnAccessToken(t *testing.T) {
	f := start(t)
	part := weak.Make(f.caller(f.grant(handbook, wiki)).Parts()[0])
	runtime.GC()
	require.Nil(t, part.Value())
}

func TestLifetimes(t *testing.T) {
	f := start(t)
	end := f.Clock.Now().Add(identity.GrantTTL)
	kept, idle := f.grant(handbook), f.grant(wiki)
	f.Clock.Advance(identity.AccessTTL - time.Millisecond)
	caller := f.caller(kept)
	f.Clock.Advance(time.Millisecond)
	fails(0, f.Authority.Check(caller))(t, projection.Unauthenticated)
	require.Empty(t, f.reach(kept))
	require.Equal(t, api.TokenActive, f.listed(handbook)[0].State)

	kept = f.refresh(kept)
	f.Clock.Advance(identity.GrantIdleTTL - identity.AccessTTL)
	f.isDead(idle)
	f.restart()
	require.Len(t, f.Authority.Grants(), 1)
	require.Equal(t, api.TokenLapsed, f.listed(wiki)[0].State)

	for kept = f.refresh(kept); end.Sub(f.Clock.Now()) > time.Minute; kept = f.refresh(kept) {
		f.Clock.Advance(min(identity.GrantIdleTTL-time.Second, end.Sub(f.Clock.Now())-time.Minute))
	}
	require.Equal(t, time.Minute, kept.ExpiresIn)
	f.Clock.Advance(time.Minute)
	f.isDead(kept)
	require.Equal(t, api.TokenExpired, f.listed(handbook)[0].State)
}
