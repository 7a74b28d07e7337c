package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/browsertest"
	"anteroom/service/internal/testkit/oidctest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestALinkSignsInOnceAndSignOutEndsItOnTheServer(t *testing.T) {
	s := st.Start(t, st.Options{TLS: true})
	link := st.Must(s.Issuer.Link(st.Admin, 0))(t).Bearer
	for range 2 {
		preview := s.Do("", http.MethodGet, strings.TrimPrefix(link, s.URL), "")
		require.Equal(t, http.StatusOK, preview.Status)
		require.Empty(t, preview.Header.Get("Set-Cookie"))
	}
	foreign := s.Do("", http.MethodPost, "/sign-in", "token="+url.QueryEscape(link), "Content-Type", "application/x-www-form-urlencoded", "Origin", "https://other.example.test")
	require.Equal(t, http.StatusForbidden, foreign.Status)

	signedIn := post(s, "", "/sign-in", "token", link, "next", "//other.example.test/")
	require.Equal(t, "/", signedIn.Header.Get("Location"))
	cookie := st.Must(http.ParseSetCookie(signedIn.Header.Get("Set-Cookie")))(t)
	require.Equal(t, []any{"__Host-anteroom", true, true, http.SameSiteLaxMode}, []any{cookie.Name, cookie.HttpOnly, cookie.Secure, cookie.SameSite})
	require.Equal(t, http.StatusUnauthorized, post(s, "", "/sign-in", "token", link).Status)

	jar := cookie.Name + "=" + cookie.Value
	require.Equal(t, http.StatusOK, s.Do("", http.MethodGet, "/", "", "Cookie", jar).Status)
	for _, origin := range []string{"null", "https://other.example.test", s.URL + ".example.test"} {
		require.Equal(t, http.StatusForbidden, s.Do("", http.MethodPost, "/sign-out", "", "Cookie", jar, "Origin", origin).Status)
	}
	require.Equal(t, http.StatusForbidden, s.Do("", http.MethodPost, "/sign-out", "", "Cookie", jar).Status)
	require.Equal(t, http.StatusSeeOther, s.Do("", http.MethodPost, "/sign-out", "", "Cookie", jar, "Origin", s.URL).Status)
	s.Restart()
	require.Equal(t, http.StatusUnauthorized, s.Do("", http.MethodGet, "/", "", "Cookie", jar).Status)
}

func TestSignInThroughAProviderReturnsToTheReview(t *testing.T) {
	for name, c := range map[string]struct {
		claims oidctest.Object
		shows  string
	}{
		"a member":    {oidctest.Object{"email": st.Admin, "email_verified": true}, "A change"},
		"unverified":  {oidctest.Object{"email": st.Admin, "email_verified": false}, "verified"},
		"an outsider": {oidctest.Object{"email": "eve@example.test", "email_verified": true}, "member of no team"},
	} {
		t.Run(name, func(t *testing.T) {
			provider := oidctest.Start(t, oidctest.Options{Claims: c.claims})
			s := st.Start(t, st.Options{Binary: true, Env: map[string]string{
				"ANTEROOM_OIDC_ISSUER": provider.URL, "ANTEROOM_OIDC_CLIENT_ID": oidctest.ClientID, "ANTEROOM_OIDC_CLIENT_SECRET": oidctest.ClientSecret,
			}})
			p := s.Agent(st.Contributor).Publish("docs", "A change", st.Files{"docs/a.md": "a\n"})
			tab := browsertest.Open(t)
			require.Equal(t, http.StatusUnauthorized, tab.Go(p.ReviewURL))
			if name == "a member" {
				tab.Inspect("sign-in")
			}
			tab.Click("a.primary")
			tab.WaitText("main", c.shows)
			require.Equal(t, name == "a member", tab.Go(p.ReviewURL) == http.StatusOK)
		})
	}
}

func TestForgedNavigationGoesToTheHub(t *testing.T) {
	s := handbook(t, st.Options{})
	token, review := s.Token(st.Admin), pathOf(s, s.Agent(st.Contributor).Publish("docs", "A change", st.Files{"docs/a.md": "a\n"}))
	for address, want := range map[string]string{
		"/?view=settings": "/", "/?q=x&file=/etc/hosts": "/", "/?repository=rival/handbook": "/", "/?show=prompts": "/",
		review + "?file=docs/other.md": "/", review + "?view=settings": "/", review + "/confirmation?action=merge": "/",
		"/rejections?review=0": "/", "/access?repository=rival/handbook": "/", review + "?utm_source=chat": review,
	} {
		require.Equal(t, want, s.Do(token, http.MethodGet, address, "").Header.Get("Location"), address)
	}
	for _, address := range []string{"/settings", "/prompts", "/files", "/assets/settings.js", "/assets/keys.js", "/templates/frame.html"} {
		require.Equal(t, http.StatusNotFound, s.Do(token, http.MethodGet, address, "").Status, address)
	}
}
