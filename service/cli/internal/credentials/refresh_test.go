package credentials

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestManyAtOnceRefreshOnce(t *testing.T) {
	t.Parallel()
	for _, place := range []Place{InFile, InSystem} {
		s := newStandIn(t)
		store, _ := newStore(t)
		s.signIn(t, store, time.Minute, place)
		var all sync.WaitGroup
		for range 12 {
			all.Go(func() {
				token, err := (&Store{dir: store.dir, system: store.system}).Source(s.service).Token(t.Context(), "")
				assert.NoError(t, err)
				assert.Equal(t, "access1", token)
			})
		}
		all.Wait()
		require.Equal(t, []string{"refresh0"}, s.sent)
	}
}

func TestARefusedTokenIsRefreshedWhateverTheClockSays(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	store, _ := newStore(t)
	s.signIn(t, store, 1000*time.Hour, InFile)
	service := s.service.WithTokenSource(store.Source(s.service))
	for range 2 {
		_, err := service.Me(t.Context())
		require.NoError(t, err)
	}
	require.Equal(t, []string{"refresh0"}, s.sent)

	// A long command takes up what another process has stored meanwhile.
	_, err := store.Source(s.service).Token(t.Context(), "access1")
	require.NoError(t, err)
	_, err = service.Me(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"refresh0", "refresh1"}, s.sent)
}

func TestARefreshThatWasSentIsStoredThoughItsCallerGivesUp(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	store, _ := newStore(t)
	s.signIn(t, store, 0, InSystem)
	ctx, cancel := context.WithCancel(t.Context())
	s.beforeToken = func(http.ResponseWriter) bool { cancel(); return false }
	_, err := store.Source(s.service).Token(ctx, "")
	require.NoError(t, err)
	r, err := store.load(t.Context(), s.URL)
	require.NoError(t, err)
	require.Equal(t, "refresh1", r.Tokens.Refresh)
}

func TestAFailedRefreshIsNotSentAgain(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(http.ResponseWriter){
		"busy": func(w http.ResponseWriter) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		},
		"a proxy": func(w http.ResponseWriter) { http.Error(w, "<h1>A page</h1>", http.StatusBadGateway) },
		"redirect": func(w http.ResponseWriter) {
			w.Header().Set("Location", "/token")
			w.WriteHeader(http.StatusTemporaryRedirect)
		},
		"cut": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		s := newStandIn(t)
		store, _ := newStore(t)
		s.signIn(t, store, 0, InFile)
		s.beforeToken = func(w http.ResponseWriter) bool { fail(w); return true }
		_, err := s.service.WithTokenSource(store.Source(s.service)).Me(t.Context())
		require.ErrorContains(t, err, "could not be refreshed", name)
		require.NotContains(t, err.Error(), "A page")
		s.mu.Lock()
		require.Equal(t, []string{"refresh0"}, s.sent, name)
		s.beforeToken = nil
		s.mu.Unlock()

		token, err := store.Source(s.service).Token(t.Context(), "")
		require.NoError(t, err, name)
		require.Equal(t, "access1", token)
	}
}

func TestATokenIsNotSpentUnlessItsSuccessorCanBeStored(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	store, system := newStore(t)
	s.signIn(t, store, 0, InSystem)
	system.readOnly = errors.New("read-only")
	_, err := store.Source(s.service).Token(t.Context(), "")
	require.ErrorAs(t, err, new(*StoreError))
	require.Empty(t, s.sent)
}

func TestAnEndedGrantIsToldApart(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	store, _ := newStore(t)
	s.signIn(t, store, 0, InFile)
	s.generation = 7
	_, err := store.Source(s.service).Token(t.Context(), "")
	require.Equal(t, &EndedError{s.URL}, err)

	_, err = store.Source(newStandIn(t).service).Token(t.Context(), "")
	require.ErrorIs(t, err, ErrNotSignedIn, "another origin gets nothing")
}

func TestAStoreThatDoesNotAnswerIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		never := make(chan struct{})
		defer close(never)
		locked := func() (string, error) { <-never; return "", nil }
		_, err := ask(t.Context(), locked)
		require.ErrorIs(t, err, errSilent)
		for limit, want := range map[time.Duration]error{1400 * time.Millisecond: errSilent, time.Millisecond: context.DeadlineExceeded} {
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			_, err = ask(ctx, locked)
			cancel()
			require.ErrorIs(t, err, want)
		}
	})
}
