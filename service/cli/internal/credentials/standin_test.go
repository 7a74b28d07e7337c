package credentials

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/client"
)

// A standIn is an authorization server whose tokens are numbered, and which a test can bend.
type standIn struct {
	*httptest.Server
	service  *client.Client
	metadata api.OAuthServer
	// beforeToken may answer in place of the token endpoint.
	beforeToken func(http.ResponseWriter) bool

	mu         sync.Mutex
	generation int
	// sent has each refresh token or code that arrived, and revoked each token that was handed back.
	sent, revoked []string
}

func newStandIn(t *testing.T) *standIn {
	s, routes := &standIn{}, http.NewServeMux()
	answer := func(w http.ResponseWriter, status int, value any) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(value)
	}
	handle := func(pattern string, handler http.HandlerFunc) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			handler(w, r)
		})
	}
	handle("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) { answer(w, 200, s.metadata) })
	handle("/register", func(w http.ResponseWriter, _ *http.Request) { answer(w, 201, api.OAuthClient{ID: "client"}) })
	handle("/revoke", func(_ http.ResponseWriter, r *http.Request) { s.revoked = append(s.revoked, r.FormValue("token")) })
	handle("/device", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, 200, api.OAuthDevice{UserCode: "CODE", VerificationURI: "http://127.0.0.1:1/device", ExpiresIn: 600})
	})
	handle("/token", func(w http.ResponseWriter, r *http.Request) {
		s.sent = append(s.sent, r.FormValue("refresh_token")+r.FormValue("code"))
		switch {
		case s.beforeToken != nil && s.beforeToken(w):
		case r.FormValue("code") == "" && r.FormValue("refresh_token") != fmt.Sprint("refresh", s.generation):
			answer(w, 400, api.OAuthProblem{Code: "invalid_grant", Description: "No."})
		default:
			s.generation++
			answer(w, 200, api.OAuthTokens{AccessToken: fmt.Sprint("access", s.generation), RefreshToken: fmt.Sprint("refresh", s.generation), ExpiresIn: 1800})
		}
	})
	handle("/api/v1/me", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer access", s.generation) || s.generation == 0 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		answer(w, 200, api.Me{})
	})
	s.Server = httptest.NewServer(routes)
	t.Cleanup(s.Close)
	s.metadata = api.OAuthServer{
		Issuer: s.URL, RegistrationEndpoint: s.URL + "/register", AuthorizationEndpoint: s.URL + "/authorize",
		DeviceEndpoint: s.URL + "/device", TokenEndpoint: s.URL + "/token", RevocationEndpoint: s.URL + "/revoke",
	}
	var err error
	s.service, err = client.New(s.URL, "", client.Options{Patience: time.Minute})
	require.NoError(t, err)
	return s
}

// signIn stores tokens that the service would have to refresh, and whose time is left by the local clock.
func (s *standIn) signIn(t *testing.T, store *Store, left time.Duration, place Place) Kept {
	kept, err := store.Keep(t.Context(), s.service, Grant{"client", Tokens{"access0", "refresh0", time.Now().Add(left)}}, SignIn{}, nil, place)
	require.NoError(t, err)
	return kept
}

// A memory is a system's store that can be absent, locked or read-only.
type memory struct {
	secrets                  sync.Map
	absent, locked, readOnly error
}

func newStore(t *testing.T) (*Store, *memory) {
	system := &memory{}
	return &Store{dir: t.TempDir(), system: system}, system
}

func (m *memory) present() error { return m.absent }

func (m *memory) get(_ context.Context, account string) (string, error) {
	secret, ok := m.secrets.Load(account)
	if m.locked != nil {
		return "", m.locked
	} else if !ok {
		return "", errNoSecret
	}
	return secret.(string), nil
}

func (m *memory) set(ctx context.Context, account, secret string) error {
	if err := cmp.Or(m.locked, m.readOnly, ctx.Err()); err != nil {
		return err
	}
	m.secrets.Store(account, secret)
	return nil
}

func (m *memory) remove(_ context.Context, account string) error {
	if m.locked == nil {
		m.secrets.Delete(account)
	}
	return m.locked
}

func (m *memory) count() (n int) {
	for range m.secrets.Range {
		n++
	}
	return n
}
