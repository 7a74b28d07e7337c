package routeallow

const (
	// No tenant answers for a stranger's body.
	strangersBody = 8 << 10
	// A consent names each project that is ticked.
	consentBody = 256 << 10
)

var authorizationQuery = []string{
	"response_type", "response_mode", "client_id", "redirect_uri", "code_challenge", "code_challenge_method", "resource", "scope", "state",
}

var oauthRoutes = []Route{
	forClients("GET /.well-known/oauth-protected-resource", "oauth.resource"),
	forClients("GET /.well-known/oauth-protected-resource/mcp", "oauth.mcp_resource"),
	forClients("GET /.well-known/oauth-authorization-server", "oauth.server"),
	forClients("POST /oauth/register", "oauth.register").body(strangersBody),
	forClients("POST /oauth/device_authorization", "oauth.device").body(strangersBody),
	forClients("POST /oauth/token", "oauth.token").body(strangersBody),
	forClients("POST /oauth/revoke", "oauth.revoke").body(strangersBody),

	hub("GET /oauth/authorize", Human, "page.consent").page(authorizationQuery...),
	hub("POST /oauth/authorize", Human, "form.consent").form(consentBody).query(authorizationQuery...),
	hub("GET /device", Human, "page.device").page(),
	hub("POST /device", Human, "form.device").form(consentBody),
}

func forClients(line string, operation Operation) Route {
	r := hub(line, Anyone, operation)
	r.OAuth = true
	return r
}
