package e2e_test

import (
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/glewlwydtest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestSignInAtARealProvider(t *testing.T) {
	s := st.Prepare(t, st.Options{Binary: true})
	provider := glewlwydtest.Start(t, s.URL+"/sign-in/callback")
	s.Options.Env = map[string]string{
		"ANTEROOM_OIDC_ISSUER": provider.Issuer, "ANTEROOM_OIDC_CLIENT_ID": glewlwydtest.ClientID, "ANTEROOM_OIDC_CLIENT_SECRET": glewlwydtest.ClientSecret,
	}
	s.Start()

	get := func(browser *http.Client, path string) st.Answer {
		response, err := browser.Get(s.URL + path)
		require.NoError(t, err)
		defer response.Body.Close()
		return st.Answer{Status: response.StatusCode, Header: response.Header, Body: string(st.Must(io.ReadAll(response.Body))(t))}
	}
	const ours, theirs = "/library/" + st.Tenant + "/" + st.Repository, "/library/rival/" + st.Repository
	entersAs := func(browser *http.Client, subject string) {
		t.Helper()
		page := get(browser, "/sign-in/provider?next="+ours)
		require.Equal(t, http.StatusOK, page.Status, page.Body)
		assert.Contains(t, page.Body, subject)
		assert.Equal(t, http.StatusNotFound, get(browser, theirs).Status)
	}
	isRefused := func(browser *http.Client, status int, cause string) {
		t.Helper()
		page := get(browser, "/sign-in/provider")
		require.Equal(t, status, page.Status)
		require.Regexp(t, cause, page.Body)
		assert.Equal(t, http.StatusUnauthorized, get(browser, ours).Status)
		line := regexp.MustCompile(`sign-in refused.*` + page.Header.Get("X-Request-Id") + `.*` + cause)
		st.Eventually(t, "the cause in the log", func() bool { return line.MatchString(s.Log()) })
	}

	unverified, silent := provider.Browser(st.Contributor, "false"), provider.Browser(st.Reader, "")
	entersAs(provider.Browser(st.Admin, "true"), st.Admin)
	entersAs(provider.Browser("Rita@EXAMPLE.test", "true"), st.Reviewer)
	isRefused(unverified, http.StatusUnauthorized, "email_verified is false.*example.test to ANTEROOM_OIDC_TRUSTED_DOMAINS")
	isRefused(silent, http.StatusUnauthorized, "email_verified is missing.*example.test to ANTEROOM_OIDC_TRUSTED_DOMAINS")
	isRefused(provider.Browser("eve@example.test", "true"), http.StatusForbidden, "eve@example.test is a member of no team")

	s.Options.Env["ANTEROOM_OIDC_TRUSTED_DOMAINS"] = "example.test"
	s.Restart()
	entersAs(unverified, st.Contributor)
	entersAs(silent, st.Reader)
	isRefused(provider.Browser("mal@example.test", "false"), http.StatusForbidden, "mal@example.test is a member of no team")
	isRefused(provider.Browser("ada@eu.example.test", "false"), http.StatusUnauthorized, "eu.example.test to ANTEROOM_OIDC_TRUSTED_DOMAINS")
}
