// Package oidctest is an OpenID provider on loopback that insists on what a
// careful real one does: the client's secret, PKCE, and codes that work once.
package oidctest

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
)

// The one client that the provider knows.
const (
	ClientID     = "anteroom"
	ClientSecret = "the-client-secret-of-these-tests"
)

// Object is a JSON object.
type Object = map[string]any

// Options say who signs in, and how the provider misbehaves.
type Options struct {
	// Claims and Discovery overlay the ID token and the discovery document.
	Claims, Discovery Object
	UserInfo          Object
	UserInfoDown      bool
	// WrongKey signs with a key that is not published.
	WrongKey bool
	TLS      bool
	// Path follows the host in the issuer's address, as Entra's tenant does.
	Path string
}

// Provider signs in whoever comes.
type Provider struct {
	*httptest.Server
	Issuer  string
	options Options
	key     ed25519.PrivateKey
	codes   sync.Map
}

// Start runs a provider until the test ends.
func Start(t testing.TB, o Options) *Provider {
	public, private, _ := ed25519.GenerateKey(nil)
	if o.WrongKey {
		_, private, _ = ed25519.GenerateKey(nil)
	}
	mux := http.NewServeMux()
	p := &Provider{Server: httptest.NewUnstartedServer(mux), options: o, key: private}
	mux.HandleFunc("GET "+o.Path+"/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, overlay(Object{
			"issuer": p.Issuer, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
			"jwks_uri": p.URL + "/keys", "userinfo_endpoint": p.URL + "/userinfo",
			"id_token_signing_alg_values_supported": []string{"EdDSA"},
		}, o.Discovery))
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, Object{"keys": []Object{{"kty": "OKP", "crv": "Ed25519", "x": base64.RawURLEncoding.EncodeToString(public)}}})
	})
	mux.HandleFunc("GET /userinfo", func(w http.ResponseWriter, _ *http.Request) {
		if o.UserInfoDown {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		answer(w, o.UserInfo)
	})
	mux.HandleFunc("GET /authorize", p.authorize)
	mux.HandleFunc("POST /token", p.token)
	if o.TLS {
		p.StartTLS()
	} else {
		p.Start()
	}
	p.Issuer = p.URL + o.Path
	t.Cleanup(p.Close)
	return p
}

// CA is the certificate of a provider with TLS, in PEM.
func (p *Provider) CA() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	asked := r.URL.Query()
	if asked.Get("client_id") != ClientID || asked.Get("response_type") != "code" || asked.Get("code_challenge_method") != "S256" {
		http.Error(w, "invalid_request", http.StatusBadRequest)
		return
	}
	code := rand.Text()
	p.codes.Store(code, asked)
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": asked["state"]}.Encode(), http.StatusFound)
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		http.Error(w, "invalid_client", http.StatusUnauthorized)
		return
	}
	stored, _ := p.codes.LoadAndDelete(r.FormValue("code"))
	asked, ok := stored.(url.Values)
	if !ok || asked.Get("redirect_uri") != r.FormValue("redirect_uri") ||
		asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		http.Error(w, "invalid_grant", http.StatusBadRequest)
		return
	}
	claims := overlay(Object{
		"iss": p.Issuer, "aud": ClientID, "sub": "user-1", "nonce": asked.Get("nonce"), "exp": time.Now().Add(time.Hour).Unix(),
	}, p.options.Claims)
	signed, _ := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims(claims)).SignedString(p.key) // the key is of the right kind
	answer(w, Object{"access_token": rand.Text(), "token_type": "Bearer", "id_token": signed})
}

func overlay(base, over Object) Object {
	maps.Copy(base, over)
	return base
}

func answer(w http.ResponseWriter, body Object) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // the client reports a broken answer
}
