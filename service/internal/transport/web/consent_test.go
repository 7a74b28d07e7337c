package web_test

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"anteroom/service/internal/domain/consent"
	"anteroom/service/internal/testkit/browsertest"
	"anteroom/service/internal/testkit/gittest"
	"anteroom/service/internal/testkit/oidctest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestConsentInABrowser(t *testing.T) {
	t.Parallel()
	// Some clients pass the browser on to yet another origin.
	var program *httptest.Server
	program = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/callback" {
			http.Redirect(w, r, strings.Replace(program.URL, "127.0.0.1", "localhost", 1)+"/done?"+r.URL.RawQuery, http.StatusFound)
			return
		}
		fmt.Fprint(w, "<html><h1>Back</h1>")
	}))
	defer program.Close()
	s := st.Start(t, st.Options{MoreRepositories: []st.Fields{{"id": "other", "layout": st.PlainLayout()}}})
	client, verifier := s.Register("<b>Tool</b>\u202e"), oauth2.GenerateVerifier()
	client.RedirectURL = program.URL + "/callback"
	address := client.AuthCodeURL("a..b", oauth2.S256ChallengeOption(verifier), oauth2.ApprovalForce)
	tab := browsertest.Open(t)
	answer := func(do string) url.Values {
		tab.Click("button[value=" + do + "]")
		tab.WaitText("h1", "Back")
		return st.Must(url.Parse(tab.URL()))(t).Query()
	}

	require.Equal(t, http.StatusUnauthorized, tab.Go(address))
	tab.Go(st.Must(s.Issuer.Link(st.Contributor, 0))(t).Bearer)
	tab.Click("button.primary")
	tab.WaitText("h1", "<b>Tool</b>")
	require.NotContains(t, tab.Text("h1"), "\u202e")
	require.Contains(t, tab.Text("#destination"), "A program on this computer")
	denied := answer("deny")
	require.Equal(t, []string{"access_denied", "a..b", s.URL, ""}, []string{denied.Get("error"), denied.Get("state"), denied.Get("iss"), denied.Get("code")})

	tab.DisableScripts()
	tab.Go(address)
	for _, value := range []string{"propose", "acme/other", "acme/handbook/skills"} {
		tab.Click(`input[value="` + value + `"]`)
	}
	token := st.Must(client.Exchange(s.OAuthContext(), answer("allow").Get("code"), oauth2.VerifierOption(verifier)))(t)
	me := st.Must(s.Client(token.AccessToken).Me(t.Context()))(t)
	require.Equal(t, []any{[]string{"docs"}, []string{"read"}}, []any{me.Projects, me.Operations})

	device := st.Must(client.DeviceAuth(s.OAuthContext()))(t)
	tab.Go(device.VerificationURI)
	require.Contains(t, tab.Text("main"), "If somebody sent you the code")
	tab.Fill("[name=user_code]", device.UserCode)
	tab.Click("button.primary")
	tab.Click("button[value=allow]")
	tab.WaitText("h1", "Access allowed")
}

func TestTheConsentPage(t *testing.T) {
	t.Parallel()
	provider := oidctest.Start(t, oidctest.Options{Claims: oidctest.Object{"email": st.Admin, "email_verified": true}})
	var more []st.Fields
	for i := range 5 {
		more = append(more, st.Fields{"id": fmt.Sprint("r", i), "layout": st.PlainLayout()})
	}
	s := st.Start(t, st.Options{MoreRepositories: more, Env: map[string]string{
		"ANTEROOM_OIDC_ISSUER": provider.URL, "ANTEROOM_OIDC_CLIENT_ID": oidctest.ClientID, "ANTEROOM_OIDC_CLIENT_SECRET": oidctest.ClientSecret,
	}})
	client, admin := s.Register("Tool"), s.Token(st.Admin)
	path := strings.TrimPrefix(client.AuthCodeURL("s", oauth2.S256ChallengeOption(oauth2.GenerateVerifier())), s.URL)

	t.Run("comes back after a provider's sign-in", func(t *testing.T) {
		browser := &http.Client{Jar: st.Must(cookiejar.New(nil))(t)}
		response, err := browser.Get(s.URL + "/sign-in/provider?next=" + url.QueryEscape(path))
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, []any{http.StatusOK, path}, []any{response.StatusCode, response.Request.URL.RequestURI()})
		require.Contains(t, response.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	})
	t.Run("says before a sign-in that a request is too long to come back to", func(t *testing.T) {
		page := s.Do("", http.MethodGet, path+strings.Repeat("s", consent.MaxRequestBytes), "")
		require.Contains(t, page.Body, "request is longer than")
		require.Empty(t, page.Header.Values("Set-Cookie"))
	})
	t.Run("redirects nobody by itself", func(t *testing.T) {
		faulty := strings.Replace(path, "S256", "plain", 1)
		for _, path := range []string{faulty, strings.Replace(path, "127.0.0.1", "localhost", 1), "/oauth/authorize"} {
			require.Equal(t, http.StatusUnauthorized, s.Do("", http.MethodGet, path, "").Status)
			require.Equal(t, http.StatusBadRequest, s.Do(admin, http.MethodGet, path, "").Status)
		}
		require.Contains(t, post(s, admin, faulty, "do", "deny").Header.Get("Location"), st.Callback+"?error=invalid_request&")
	})
	t.Run("takes only a person's own form", func(t *testing.T) {
		for _, path := range []string{path, "/device"} {
			require.Equal(t, http.StatusForbidden, s.Do("", http.MethodPost, path, "do=deny", "Cookie", "anteroom="+admin, "Origin", "https://a.example").Status)
			require.Equal(t, http.StatusForbidden, post(s, s.AgentToken(st.Admin), path, "do", "deny").Status)
		}
	})
	t.Run("keeps the ticks", func(t *testing.T) {
		form := url.Values{"operation": {"read"}, "project": {"acme/r1/docs"}}
		form.Set("do", "all")
		form = st.Ticked(s.PostForm(admin, path, form).Body)
		require.Len(t, form["repository"], 6)
		form.Set("do", "allow")
		refused := s.PostForm(admin, path, form)
		require.Contains(t, refused.Body, "projects of acme/handbook")
		form.Del("do")
		require.Equal(t, form, st.Ticked(refused.Body))
	})
}

func TestTheConsentPageNamesARepositoryThatCannotBeRead(t *testing.T) {
	t.Parallel()
	remote := gittest.NewServer(t)
	remote.Always(gittest.Down)
	s := st.Start(t, st.Options{Remote: remote})
	address := s.Register("Tool").AuthCodeURL("s", oauth2.S256ChallengeOption(oauth2.GenerateVerifier()))
	require.Contains(t, s.Do(s.Token(st.Admin), http.MethodGet, strings.TrimPrefix(address, s.URL), "").Body, "acme/handbook")
}
