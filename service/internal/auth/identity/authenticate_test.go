package identity_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/auth/identity"
)

func authenticate(a *identity.Authority, audience routeallow.Audience, method string, header http.Header) (*identity.Caller, error) {
	return a.Authenticate(&routeallow.Request{HTTP: &http.Request{Method: method, Header: header}, Route: &routeallow.Route{Audience: audience}})
}

func TestEachKindOpensOnlyItsOwnRoutes(t *testing.T) {
	d := start(t)
	tokens := issue(t, d.Authority)
	tokens["health"] = d.Config.HealthSecret.Reveal()
	for audience, want := range map[routeallow.Audience]struct{ header, cookie map[string]bool }{
		routeallow.Human:                    {set("human", "cookie"), set("human", "cookie")},
		routeallow.Agent:                    {set("agent"), nil},
		routeallow.Human | routeallow.Agent: {set("human", "cookie", "agent"), set("human", "cookie")},
		routeallow.Runner:                   {set("runner"), nil},
		routeallow.Operator:                 {set("operator"), nil},
		routeallow.Health:                   {set("health"), nil},
	} {
		for kind, token := range tokens {
			_, err := authenticate(d.Authority, audience, http.MethodGet, http.Header{"Authorization": {"Bearer " + token}})
			require.Equal(t, want.header[kind], err == nil, "%s in the header, for audience %06b", kind, audience)
			_, err = authenticate(d.Authority, audience, http.MethodGet, http.Header{"Cookie": {"anteroom=" + token}})
			require.Equal(t, want.cookie[kind], err == nil, "%s in the cookie, for audience %06b", kind, audience)
		}
	}
	for kind, token := range tokens {
		caller, err := authenticate(d.Authority, routeallow.Anyone, http.MethodGet, http.Header{"Authorization": {"Bearer " + token}})
		require.NoError(t, err)
		require.Equal(t, kind == "human" || kind == "cookie", caller.Subject != "", "a route for anyone knows only people, and got %s", kind)
	}
}

func set(names ...string) map[string]bool {
	s := map[string]bool{}
	for _, name := range names {
		s[name] = true
	}
	return s
}

func TestAWriteWithACookieNeedsOurOrigin(t *testing.T) {
	d := start(t)
	tokens, ours, other := issue(t, d.Authority), d.Config.PublicURL(), "https://other.example.test"
	cookie, bearer := []string{"anteroom=" + tokens["cookie"]}, []string{"Bearer " + tokens["human"]}
	for name, c := range map[string]struct {
		method string
		header http.Header
		want   projection.Code
	}{
		"a read from elsewhere":      {"GET", http.Header{"Cookie": cookie, "Origin": {other}}, ""},
		"a write from here":          {"POST", http.Header{"Cookie": cookie, "Origin": {ours}}, ""},
		"a write from elsewhere":     {"POST", http.Header{"Cookie": cookie, "Origin": {other}}, projection.Forbidden},
		"no origin":                  {"DELETE", http.Header{"Cookie": cookie}, projection.Forbidden},
		"a hidden origin":            {"POST", http.Header{"Cookie": cookie, "Origin": {"null"}}, projection.Forbidden},
		"an origin that starts ours": {"POST", http.Header{"Cookie": cookie, "Origin": {ours + "0"}}, projection.Forbidden},
		"two origins":                {"POST", http.Header{"Cookie": cookie, "Origin": {ours, other}}, projection.Forbidden},
		"a WebSocket from here":      {"GET", http.Header{"Cookie": cookie, "Origin": {ours}, "Upgrade": {"websocket"}}, ""},
		"a WebSocket from elsewhere": {"GET", http.Header{"Cookie": cookie, "Origin": {other}, "Upgrade": {"websocket"}}, projection.Forbidden},
		"a token needs no origin":    {"POST", http.Header{"Authorization": bearer, "Origin": {other}}, ""},
		"a header hides the cookie":  {"POST", http.Header{"Authorization": {""}, "Cookie": cookie, "Origin": {other}}, projection.Unauthenticated},
	} {
		require.Equal(t, c.want, code(authenticate(d.Authority, routeallow.Human, c.method, c.header)), name)
	}
	// Nor can another site sign somebody in.
	require.Equal(t, projection.Forbidden, code(authenticate(d.Authority, routeallow.Anyone, "POST", http.Header{"Origin": {other}})))
	require.Empty(t, code(authenticate(d.Authority, routeallow.Anyone, "POST", http.Header{"Origin": {ours}})))
}
