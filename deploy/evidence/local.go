package evidence

import (
	"context"
	"net/http"
	"strings"

	"anteroom/deploy/evidence/receipt"
	"anteroom/projection"
	"anteroom/service/api"
)

// The families are spelt out here, not taken from routeallow, so that one which
// is dropped there is still asked for.
var (
	localFamilies = strings.Fields(`settings file files folder codex codex-prompts startup-context
		startup-skills startup-hooks context-hub session-state watch-rule`)
	executionFamilies = strings.Fields("file git terminal container remote hosted")

	readingMethods = []string{http.MethodGet, http.MethodHead}
	everyMethod    = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions}
)

func localRoutes(ctx context.Context, rec recorder, hc *httpClient, methods []string, callers ...credential) {
	local := rec.check(receipt.LocalRoutes, "Each local-only family gets 403 local_only, by any method, sub-path and caller.")
	direct := rec.check(receipt.LocalRoutes, "Direct execution gets 501 execution_unavailable, with its family and a known reason.")
	other := rec.check(receipt.LocalRoutes, "Anything else outside the route table gets 404 route_unavailable.")
	quiet := rec.check(receipt.LocalRoutes, "A refusal echoes nothing of the request.")
	marker := newMarker()

	for _, as := range callers {
		for _, method := range methods {
			ask := func(target string) response {
				r := request{as: as, method: method, target: target, header: map[string]string{"User-Agent": marker}}
				if method != http.MethodGet && method != http.MethodHead {
					r.body = map[string]string{"path": marker}
				}
				a := hc.send(ctx, r)
				quiet.expectResponse(a, !a.has(marker))
				return a
			}
			for _, family := range localFamilies {
				for _, rest := range []string{"", "/", "/" + marker + "?path=" + marker} {
					local.expectProblem(ask("/api/"+family+rest), projection.LocalOnly)
				}
			}
			for _, target := range []string{"/api/Settings", "/api//settings", "/api/v1/../settings", "/api/%73ettings"} {
				local.expectProblem(ask(target), projection.LocalOnly)
			}
			for _, family := range executionFamilies {
				for _, rest := range []string{"", "/" + marker} {
					a := ask("/api/v1/execution/" + family + rest)
					explained := a.problem.Family == family && api.Reason(a.problem.Reason).Explain() != ""
					direct.expectResponse(a, a.is(projection.ExecutionUnavailable) && (explained || method == http.MethodHead))
					if explained {
						direct.note("%s: %s", family, a.problem.Reason)
					}
				}
			}
			for _, target := range []string{"/api", "/api/" + marker, "/api/settings-" + marker, "/api/v2/me", "/api/v1/execution/" + marker, "/api/health/"} {
				other.expectProblem(ask(target), projection.RouteUnavailable)
			}
		}
	}
}
