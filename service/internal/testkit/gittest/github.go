package gittest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
)

// apiPath is where GitHub Enterprise Server has its REST API.
const apiPath = "/api/v3"

// GitHubApp stands in for GitHub's "create an installation access token", as
// its documentation describes it. The App is installed on the Server's repository.
type GitHubApp struct {
	AppID, InstallationID int64
	APIURL                string
	PrivateKey            []byte
	PrivateKeyFile        string

	key        *rsa.PublicKey
	repository string

	mu       sync.Mutex
	lifetime time.Duration
	grants   []Grant
	revoked  int // the first grants, which are void
}

// Grant is a token that was issued, and what was asked for.
type Grant struct {
	Token        string            `json:"token"`
	ExpiresAt    time.Time         `json:"expires_at"`
	Permissions  map[string]string `json:"permissions"`
	Repositories []string          `json:"-"`
}

// InstallApp makes the server issue installation tokens, and admit them.
func (s *Server) InstallApp() *GitHubApp {
	s.t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(s.t, err)
	app := &GitHubApp{
		AppID: 1234, InstallationID: 5678, APIURL: s.origin + apiPath,
		PrivateKey: pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
		key:        &key.PublicKey, repository: strings.TrimSuffix(filepath.Base(s.Dir), ".git"), lifetime: time.Hour,
	}
	app.PrivateKeyFile = save(s.t, "app.pem", app.PrivateKey)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.app = app
	return app
}

// Grants returns every token issued so far.
func (a *GitHubApp) Grants() []Grant {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.grants)
}

// Revoke voids every token issued so far.
func (a *GitHubApp) Revoke() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.revoked = len(a.grants)
}

// SetLifetime changes how long new tokens last from GitHub's one hour.
func (a *GitHubApp) SetLifetime(d time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lifetime = d
}

func (a *GitHubApp) admits(user, token string) bool {
	if a == nil || user != "x-access-token" {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.grants[a.revoked:], func(g Grant) bool {
		return g.Token == token && time.Now().Before(g.ExpiresAt) && (g.Permissions == nil || g.Permissions["contents"] == "write")
	})
}

func (a *GitHubApp) serve(w http.ResponseWriter, r *http.Request) {
	reply := func(status int, body any) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
	var asked struct {
		Repositories []string          `json:"repositories"`
		Permissions  map[string]string `json:"permissions"`
	}
	switch err := json.NewDecoder(r.Body).Decode(&asked); {
	case !a.signed(r):
		reply(http.StatusUnauthorized, map[string]string{"message": "the JSON web token is not valid"})
	case r.Method != http.MethodPost || r.URL.Path != fmt.Sprintf("%s/app/installations/%d/access_tokens", apiPath, a.InstallationID):
		reply(http.StatusNotFound, map[string]string{"message": "no such installation"})
	case err != nil || slices.ContainsFunc(asked.Repositories, func(name string) bool { return name != a.repository }):
		reply(http.StatusUnprocessableEntity, map[string]string{"message": "a repository is not part of the installation"})
	default:
		a.mu.Lock()
		defer a.mu.Unlock()
		grant := Grant{"ghs_" + rand.Text(), time.Now().Add(a.lifetime).UTC().Truncate(time.Second), asked.Permissions, asked.Repositories}
		a.grants = append(a.grants, grant)
		reply(http.StatusCreated, grant)
	}
}

// signed checks the App's JWT: RS256, issued by the App, and good for ten
// minutes at most.
func (a *GitHubApp) signed(r *http.Request) bool {
	text, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(text, &claims, func(*jwt.Token) (any, error) { return a.key, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(fmt.Sprint(a.AppID)), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
	return bearer && err == nil && claims.IssuedAt != nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}
