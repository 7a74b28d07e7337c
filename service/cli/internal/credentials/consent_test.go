package credentials

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"anteroom.example.test":                          "https://anteroom.example.test",
		"\t HTTPS://Anteroom.Example.test:443/mcp/ \r\n": "https://anteroom.example.test",
		"anteroom:8443/reviews/7?file=a#line":            "https://anteroom:8443",
		"a.test/sign-in?next=https://b.test/":            "https://a.test",
		"http://[::1]:8080/git/acme/handbook/docs.git":   "http://[::1]:8080",
		"http://localhost:80":                            "http://localhost",
	} {
		origin, err := Origin(typed)
		require.NoError(t, err, typed)
		require.Equal(t, want, origin)
	}
	for typed, want := range map[string]string{
		"":                           "must look like",
		"ssh://a.test":               "must look like",
		"https:/a.test":              "must look like",
		"https//a.test":              "must look like",
		"a.test:port":                "must look like",
		strings.Repeat("secret", 11): "must look like",
		"https://u:secret@a.tst":     "no name or password",
		"http://a.test":              "plain HTTP",
	} {
		_, err := Origin(typed)
		require.ErrorContains(t, err, want, typed)
		require.NotContains(t, err.Error(), "secret")
	}
	rapid.Check(t, func(t *rapid.T) {
		host := rapid.StringMatching(`[a-zA-Z]{1,4}\.test(:[1-3][0-9]{1,3})?`).Draw(t, "host")
		typed := rapid.SampledFrom([]string{"", "https://"}).Draw(t, "scheme") + host + rapid.StringMatching(`([/?#][a-z/?#@:.=]{0,12})?`).Draw(t, "rest")
		origin, err := Origin(typed)
		require.NoError(t, err)
		require.Equal(t, "https://"+strings.ToLower(host), origin)
	})
}

// answerWith plays a browser that comes back with each query in turn. STATE stands for the right one.
func answerWith(t *testing.T, s *standIn, queries ...string) (g Grant, statuses []int, err error) {
	var browser sync.WaitGroup
	g, err = AskByBrowser(t.Context(), s.service, func(address string) {
		asked, _ := url.Parse(address)
		assert.Equal(t, "S256", asked.Query().Get("code_challenge_method"))
		browser.Go(func() {
			for _, query := range queries {
				response, err := http.Get(asked.Query().Get("redirect_uri") + "?" + strings.ReplaceAll(query, "STATE", asked.Query().Get("state")))
				if assert.NoError(t, err) {
					statuses = append(statuses, response.StatusCode)
					response.Body.Close()
				}
			}
		})
	})
	browser.Wait()
	return g, statuses, err
}

func TestOnlyTheAnswerToThisSignInCounts(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	iss := "&iss=" + url.QueryEscape(s.URL)
	for query, want := range map[string]string{
		"state=STATE&code=no":                                         "another service",
		"state=STATE&code=no&iss=https://other.test":                  "another service",
		"state=STATE&error=access_denied" + iss:                       "declined",
		"state=STATE&error=invalid_scope&error_description=Why" + iss: "refused the sign-in: Why",
	} {
		_, _, err := answerWith(t, s, query)
		require.ErrorContains(t, err, want)
	}
	g, statuses, err := answerWith(t, s, "code=no"+iss, "state=old&error=access_denied"+iss, "state=STATE&code=yes"+iss)
	require.NoError(t, err)
	require.Equal(t, []int{400, 400, 200}, statuses)
	require.Equal(t, "refresh1", g.Tokens.Refresh)
	require.Equal(t, []string{"yes"}, s.sent)
}

func TestNothingGoesToAnotherOriginThanTheOneTyped(t *testing.T) {
	t.Parallel()
	s, other := newStandIn(t), newStandIn(t)
	store, _ := newStore(t)
	s.signIn(t, store, 0, InFile)
	m := &s.metadata
	for _, field := range []*string{&m.Issuer, &m.RegistrationEndpoint, &m.AuthorizationEndpoint, &m.DeviceEndpoint, &m.TokenEndpoint, &m.RevocationEndpoint} {
		right := *field
		for _, wrong := range []string{other.URL, s.URL + "@" + other.Listener.Addr().String(), ""} {
			*field = strings.Replace(right, s.URL, wrong, 1)
			_, err := AskByBrowser(t.Context(), s.service, func(string) { t.Fatal("a browser was opened") })
			require.ErrorContains(t, err, "what answers")
			_, err = store.Source(s.service).Token(t.Context(), "")
			require.ErrorContains(t, err, "what answers")
		}
		*field = right
	}
	require.Empty(t, append(s.sent, other.sent...))

	_, err := AskByDevice(t.Context(), s.service, func(string, string) { t.Fatal("a code was shown") })
	require.ErrorContains(t, err, "sends people to another address")
}
