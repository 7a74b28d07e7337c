package routeallow

import (
	"net/http"
	"slices"
	"strings"
)

const (
	tenant     = "/api/v1/tenants/{tenant}"
	repository = tenant + "/repositories/{repository}"
	proposal   = repository + "/proposals/{proposal}"
	review     = "/api/v1/reviews/{review}"

	members = Human | Agent

	smallBody    = 64 << 10
	decisionBody = 4 << 20
	filesBody    = 32 << 20
)

// Table returns every route that the service has.
func Table() []Route {
	return slices.Concat(
		operatorRoutes,
		maintenanceRoutes,
		accessRoutes,
		memberRoutes,
		libraryRoutes,
		rulesRoutes,
		recallRoutes,
		proposalRoutes,
		reviewRoutes,
		agentRoutes,
		gitRoutes,
		oauthRoutes,
		runRoutes,
		pageRoutes,
	)
}

var operatorRoutes = []Route{
	hub("GET /api/health", Health, "health"),
	hub("GET /metrics", Health, "metrics"),
	hub("GET /api/v1/diagnostics/isolation", Health, "diagnostics"),
	hub("POST /api/v1/revocations", Operator, "tokens.revoke_any").body(smallBody),
	hub("GET /api/v1/tokens", Operator, "tokens.list_all").paged("tenant"),
	hub("POST /api/v1/token-checks", Operator, "tokens.check").body(smallBody),
}

var accessRoutes = []Route{
	hub("GET /api/v1/me", members, "me"),
	hub("DELETE /api/v1/me/token", members, "tokens.revoke_own"),
	hub("GET "+repository+"/tokens", Human, "tokens.list").paged("kind"),
	hub("POST "+repository+"/tokens", Human, "tokens.create").body(smallBody),
	hub("DELETE "+repository+"/tokens/{token}", Human, "tokens.revoke"),
}

var libraryRoutes = []Route{
	hub("GET "+repository, members, "repository.get"),
	hub("POST "+repository+"/refresh", members, "repository.refresh").body(smallBody),
	hub("POST "+repository+"/confirm-rewrite", Human, "repository.confirm_rewrite").body(smallBody),
	hub("GET "+repository+"/signing-key", members, "repository.signing_key"),
	hub("GET "+repository+"/projects", members, "projects.list").paged(),
	hub("GET "+repository+"/files", members, "files.list").paged("project", "revision"),
	hub("GET "+repository+"/files/{path...}", members, "files.get").query("revision"),
	hub("HEAD "+repository+"/files/{path...}", members, "files.head").query("revision"),
	hub("GET "+repository+"/search", members, "search").paged("q", "project"),
	hub("GET "+repository+"/history", members, "history.list").paged("path", "follow"),
	hub("GET "+repository+"/changes", members, "changes.list").paged("project", "revision"),
	hub("GET "+repository+"/events", members, "events.list").paged("wait").waits(),
	hub("GET "+repository+"/installs", Human, "installs.list").paged("behind", "recall", "path"),
	hub("GET "+repository+"/usage", Human, "usage.list").paged("days", "path", "unread", "order"),
	hub("GET "+repository+"/audit", Human, "audit.list").paged("order", "actor", "kind", "path", "proposal", "token", "since", "until"),
	hub("GET "+repository+"/audit/export", Human, "audit.export"),
}

var proposalRoutes = []Route{
	hub("POST "+repository+"/proposals", members, "proposals.create").body(filesBody),
	hub("POST "+repository+"/dry-runs", members, "proposals.check_create").body(filesBody),
	hub("GET "+repository+"/proposals", members, "proposals.list").paged("state", "project"),
	hub("POST "+repository+"/reverts", members, "proposals.revert").body(smallBody),
	hub("POST "+repository+"/reverts/dry-runs", members, "proposals.check_revert").body(smallBody),
	hub("GET "+proposal, members, "proposals.get"),
	hub("PATCH "+proposal, members, "proposals.update").body(filesBody),
	hub("POST "+proposal+"/dry-runs", members, "proposals.check_update").body(filesBody),
	hub("POST "+proposal+"/withdraw", members, "proposals.withdraw").body(smallBody),
	hub("POST "+proposal+"/purge", Human, "proposals.purge").body(smallBody),
	hub("GET "+proposal+"/files/{path...}", members, "proposals.file"),
	hub("GET "+proposal+"/comments", members, "comments.list").paged("review"),
	hub("POST "+proposal+"/comments", members, "comments.create").body(smallBody),
	hub("PATCH "+proposal+"/comments/{comment}", members, "comments.update").body(smallBody),
	hub("POST "+proposal+"/comments/{comment}/apply", members, "comments.apply").body(smallBody),
	hub("GET "+proposal+"/feedback", members, "proposals.feedback"),
	hub("GET "+proposal+"/receipt", members, "proposals.receipt"),
	hub("POST "+proposal+"/reviews", Human, "reviews.open").body(smallBody),
}

// People decide: no row here may ever admit an agent.
var reviewRoutes = []Route{
	inReview("GET "+review, "reviews.get"),
	inReview("GET "+review+"/files/{path...}", "reviews.file").query("side"),
	inReview("PUT "+review+"/decisions", "reviews.decide").body(decisionBody),
	inReview("GET "+review+"/folder", "reviews.folder").query("folder"),
	inReview("POST "+review+"/folder", "reviews.decide_folder").body(smallBody),
	inReview("POST "+review+"/dismissals", "reviews.dismiss").body(smallBody),
	inReview("POST "+review+"/challenges", "reviews.challenge").body(smallBody).reads(),
	inReview("POST "+review+"/accept", "reviews.accept").body(smallBody),
	inReview("POST "+review+"/reject", "reviews.reject").body(smallBody),
}

var agentRoutes = []Route{
	hub("POST /mcp", Agent, "mcp").body(filesBody),
	hub("GET /mcp", Agent, "mcp.listen"),
	hub("GET "+repository+"/install", members, "files.install").query("projects", "revision", "only"),
	hub("GET "+repository+"/install/outline", members, "files.outline").query("projects", "revision", "only", "checkout", "holds", "pinned"),
	hub("POST "+repository+"/install/parts", members, "files.parts").query("projects", "revision", "only").body(smallBody),
	hub("POST "+repository+"/download", members, "files.download").query("revision").body(smallBody),
	hub("GET /api/v1/openapi.json", members, "openapi"),
}

func hub(line string, audience Audience, operation Operation) Route {
	method, pattern, _ := strings.Cut(line, " ")
	return Route{Method: method, Pattern: pattern, Profile: Hub, Audience: audience, Operation: operation, Reads: method == http.MethodGet}
}

func inReview(line string, operation Operation) Route {
	r := hub(line, Human, operation)
	r.Profile = Review
	return r
}

func (r Route) query(names ...string) Route { r.Query = names; return r }
func (r Route) paged(names ...string) Route { return r.query(append(names, "limit", "cursor")...) }
func (r Route) waits() Route                { r.Reads = false; return r }
func (r Route) reads() Route                { r.Reads = true; return r }
func (r Route) body(limit int64) Route      { r.MaxBody = limit; return r }
