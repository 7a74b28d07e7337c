package routeallow_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"anteroom/projection"
	"anteroom/routeallow"
)

const asBrowser = "Accept: text/html,application/xhtml+xml,*/*;q=0.8"

func withPages(touched *int) routeallow.Options[struct{}] {
	o := options(touched)
	o.ErrorPage = func(_ *routeallow.Request, p *projection.Problem) projection.Response {
		return projection.Page(p.Status, []byte("a page"), "")
	}
	return o
}

func TestOnlyABrowserOutsideTheAPIGetsAPageForAnUnknownAddress(t *testing.T) {
	touched := 0
	o := withPages(&touched)
	for _, target := range []string{"/librar", "/sign-out", "/reviews/a/b/c", "//library", "/library/../access", "/oauth/authorise"} {
		w, _ := send(t, o, "GET "+target, asBrowser)
		require.Equal(t, []any{http.StatusNotFound, "a page"}, []any{w.Code, w.Body.String()}, target)
		_, problem := send(t, o, "GET "+target, "Accept: */*")
		require.Equal(t, projection.RouteUnavailable, problem.Code, target)
	}
	for _, line := range []string{"GET /api/v1/x", "GET /api/health/", "GET //API/settings", "GET /api/v1/execution/git/x", "GET /mcp/", "GET /git/a", "POST /libary", "POST /sign-out/"} {
		_, want := send(t, o, line)
		_, got := send(t, o, line, asBrowser)
		require.NotEmpty(t, got.Code, line)
		require.Equal(t, []any{want.Code, want.Detail}, []any{got.Code, got.Detail}, line)
	}
	w, _ := send(t, o, "GET /library/", "Host: other.example.test", asBrowser)
	require.Equal(t, http.StatusMisdirectedRequest, w.Code)
	w, _ = send(t, o, "GET /library/a/b/files/c%20d//?view=source", asBrowser)
	require.Equal(t, "/library/a/b/files/c%20d?view=source", w.Header().Get("Location"))
	require.Zero(t, touched)
}

func TestAFinalSlashNeverLeadsToAnotherHost(t *testing.T) {
	o := withPages(new(int))
	piece := rapid.SampledFrom([]string{"/", "/", `\`, "%2f", "%5c", "%09", ".", "..", "@", ":", "elsewhere.test", "library"})
	rapid.Check(t, func(t *rapid.T) {
		w, _ := send(t, o, "GET /"+strings.Join(rapid.SliceOfN(piece, 0, 5).Draw(t, "pieces"), "")+"/", asBrowser)
		if location := w.Header().Get("Location"); location != "" {
			to, err := url.Parse(location)
			require.NoError(t, err)
			require.Empty(t, to.Host)
			require.Regexp(t, `^/[^/\\][^\\]*$`, location+"x")
		}
	})
}
