// Package glewlwydtest runs Glewlwyd, a real OpenID provider, on loopback.
package glewlwydtest

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

// The one client that the provider knows.
const (
	ClientID     = "anteroom"
	ClientSecret = "the-client-secret-of-these-tests"
)

type object = map[string]any

// Provider is a running Glewlwyd with a database of its own.
type Provider struct {
	Issuer string

	t     testing.TB
	api   string
	admin *http.Client
}

// Start runs a provider until the test ends. It sends browsers back to callback.
func Start(t testing.TB, callback string) *Provider {
	p := &Provider{t: t, api: serve(t) + "/api"}
	p.Issuer = p.api + "/oidc"
	p.admin = p.logIn("admin", "password") // as every new database has it

	// Glewlwyd has no email_verified of its own, so it is mapped from a property of the user.
	users := p.call(p.admin, http.MethodGet, "/mod/user/database", nil)
	users["parameters"].(object)["data-format"].(object)["verified"] = object{"read": true, "write": true}
	p.call(p.admin, http.MethodPut, "/mod/user/database", users)
	p.call(p.admin, http.MethodPut, "/mod/user/database/reset", nil)
	p.call(p.admin, http.MethodPost, "/scope", object{"name": "email", "password_required": true})

	key := st.Must(rsa.GenerateKey(rand.Reader, 2048))(t)
	p.call(p.admin, http.MethodPost, "/mod/plugin", object{"module": "oidc", "name": "oidc", "parameters": object{
		"iss": p.Issuer, "jwt-type": "rsa", "jwt-key-size": "256",
		"key":  encode("PRIVATE KEY", st.Must(x509.MarshalPKCS8PrivateKey(key))(t)),
		"cert": encode("PUBLIC KEY", st.Must(x509.MarshalPKIXPublicKey(key.Public()))(t)),

		"access-token-duration": 600, "auth-type-code-enabled": true, "pkce-allowed": true, "pkce-required": true,
		"allowed-scope": []string{"openid", "email"}, "email-claim": "no", "email-claim-scope": []string{"email"},
		"claims": []object{{
			"name": "email_verified", "user-property": "verified", "scope": []string{"email"},
			"type": "boolean", "boolean-value-true": "true", "boolean-value-false": "false",
		}},
	}})
	p.call(p.admin, http.MethodPost, "/client", object{
		"client_id": ClientID, "client_secret": ClientSecret, "confidential": true, "redirect_uri": []string{callback},
		"authorization_type": []string{"code"}, "token_endpoint_auth_method": []string{"client_secret_basic"},
	})
	return p
}

// Browser makes an account, and returns a client that is logged in to it and has consented.
// verified is its email_verified: "true", "false", or "" to leave the claim out.
func (p *Provider) Browser(address, verified string) *http.Client {
	p.t.Helper()
	name, password := rand.Text(), rand.Text()
	user := object{"username": name, "password": password, "email": address, "scope": []string{"openid", "email"}}
	if verified != "" {
		user["verified"] = verified
	}
	p.call(p.admin, http.MethodPost, "/user", user)
	browser := p.logIn(name, password)
	p.call(browser, http.MethodPut, "/auth/grant/"+ClientID, object{"scope": "openid email"})
	browser.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if next.URL.Path == "/api/oidc/auth" {
			next.URL.RawQuery += "&g_continue" // what the button on its login page adds
		}
		return nil
	}
	return browser
}

func (p *Provider) logIn(name, password string) *http.Client {
	p.t.Helper()
	client := &http.Client{Jar: st.Must(cookiejar.New(nil))(p.t), Transport: &http.Transport{DisableKeepAlives: true}}
	p.call(client, http.MethodPost, "/auth", object{"username": name, "password": password})
	return client
}

func (p *Provider) call(client *http.Client, method, path string, body object) (answer object) {
	p.t.Helper()
	request := st.Must(http.NewRequest(method, p.api+path, bytes.NewReader(st.Must(json.Marshal(body))(p.t))))(p.t)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	require.NoError(p.t, err)
	defer response.Body.Close()
	text := st.Must(io.ReadAll(response.Body))(p.t)
	require.Equal(p.t, http.StatusOK, response.StatusCode, "%s %s: %s", method, path, text)
	if method == http.MethodGet {
		require.NoError(p.t, json.Unmarshal(text, &answer))
	}
	return answer
}

// serve starts the program, whose modules and schema lie as in Debian's package.
func serve(t testing.TB) (origin string) {
	program := st.Must(filepath.EvalSymlinks(needtest.Program(t, "glewlwyd")))(t)
	usr, database := filepath.Dir(filepath.Dir(program)), filepath.Join(t.TempDir(), "glewlwyd.db")
	create := exec.Command(needtest.Program(t, "sqlite3"), "-cmd", "PRAGMA synchronous = OFF", database)
	create.Stdin = bytes.NewReader(st.Must(os.ReadFile(usr + "/share/dbconfig-common/data/glewlwyd/install/sqlite3"))(t))
	out, err := create.CombinedOutput()
	require.NoError(t, err, "%s", out)

	address := st.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	origin, modules := "http://"+address, usr+"/lib/glewlwyd/"
	var log bytes.Buffer
	cmd := exec.Command(program, "--env-variables")
	cmd.Stdout, cmd.Stderr = &log, &log
	cmd.Env = []string{
		"GLWD_BIND_ADDRESS=" + host, "GLWD_PORT=" + port, "GLWD_EXTERNAL_URL=" + origin, "GLWD_API_PREFIX=api", "GLWD_LOGIN_URL=login.html",
		"GLWD_COOKIE_SECURE=0", "GLWD_LOG_MODE=console", "GLWD_LOG_LEVEL=WARNING",
		"GLWD_DATABASE_TYPE=sqlite3", "GLWD_DATABASE_SQLITE3_PATH=" + database,
		"GLWD_USER_MODULE_PATH=" + modules + "user", "GLWD_CLIENT_MODULE_PATH=" + modules + "client",
		"GLWD_AUTH_SCHEME_MODULE_PATH=" + modules + "scheme", "GLWD_PLUGIN_MODULE_PATH=" + modules + "plugin",
	}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // its end is not what is tested
		if t.Failed() {
			t.Logf("Glewlwyd's log:\n%s", &log)
		}
	})
	st.Eventually(t, "Glewlwyd to listen", func() bool {
		c, err := net.Dial("tcp", address)
		return err == nil && c.Close() == nil
	})
	return origin
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
