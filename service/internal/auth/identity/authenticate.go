package identity

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"anteroom/projection"
	"anteroom/routeallow"
)

var (
	nobody = &Caller{Kind: routeallow.Anyone}
	prober = &Caller{Kind: routeallow.Health}
)

// Authenticate admits a credential of the route's audience, and nothing else.
// On a route for anyone, a person who is signed in is still recognised. A valid
// token of the wrong kind comes back beside the error, so that it can be recorded.
func (a *Authority) Authenticate(r *routeallow.Request) (*Caller, error) {
	audience := r.Route.Audience
	credential, fromCookie, err := a.credential(r.HTTP)
	if r.Route.Git {
		credential, err = gitCredential(r.HTTP)
		fromCookie = false
	}
	if err := a.checkOrigin(r.HTTP, fromCookie); err != nil {
		return nil, err
	}
	var caller *Caller
	switch {
	case err != nil:
	case audience.Has(routeallow.Health) && !fromCookie && a.isHealthSecret(credential):
		return prober, nil
	case audience == routeallow.Health:
		err = projection.Fail(projection.Unauthenticated, "This route takes the health secret.")
	default:
		caller, err = a.Verify(credential)
	}
	if err == nil && (caller.Kind == link || fromCookie && !caller.IsPerson()) {
		err = projection.Fail(projection.Unauthenticated, "This token cannot be used in this way.")
	}
	if err == nil && caller.OnlyMCP && !opensWithMCP[r.Route.Operation] {
		err = projection.Fail(projection.Unauthenticated, "This token was granted only for %s/mcp.", a.config.PublicURL())
	}
	switch {
	case err == nil && (audience.Has(caller.Kind) || audience.Has(routeallow.Anyone) && caller.IsPerson()):
		return caller, nil
	case audience.Has(routeallow.Anyone):
		return nobody, nil
	case err != nil:
		return nil, err
	case audience == routeallow.Human && caller.IsAgent():
		return caller, projection.Fail(projection.Forbidden, "Only a person may do this; an agent token cannot.")
	case audience == routeallow.Agent && caller.IsPerson():
		return caller, projection.Fail(projection.Forbidden, "This route takes an agent token, so that no person's token ends up in a tool's settings.")
	}
	return caller, projection.Fail(projection.Forbidden, "This kind of token does not open this route.")
}

func (a *Authority) credential(r *http.Request) (credential string, fromCookie bool, err error) {
	if header := r.Header["Authorization"]; len(header) > 0 {
		scheme, token, _ := strings.Cut(header[0], " ")
		if len(header) > 1 || !strings.EqualFold(scheme, "Bearer") {
			return "", false, projection.Fail(projection.Unauthenticated, "Send one header of the form Authorization: Bearer TOKEN.")
		}
		return strings.TrimSpace(token), false, nil
	}
	if cookie, err := r.Cookie(a.Cookie("anteroom", "", 0).Name); err == nil {
		return cookie.Value, true, nil
	}
	return "", false, projection.Fail(projection.Unauthenticated, "Send a token as Authorization: Bearer TOKEN, or sign in.")
}

// checkOrigin stops another site from acting with a person's cookie, or from
// signing them in as someone else. A WebSocket counts as a write.
func (a *Authority) checkOrigin(r *http.Request, fromCookie bool) error {
	reads := (r.Method == http.MethodGet || r.Method == http.MethodHead) && r.Header["Upgrade"] == nil
	origin := r.Header["Origin"]
	if reads || r.Header["Authorization"] != nil || origin == nil && !fromCookie ||
		len(origin) == 1 && strings.EqualFold(origin[0], a.config.PublicURL()) {
		return nil
	}
	return projection.Fail(projection.Forbidden, "A write from a browser must come from this service's own pages.")
}

func (a *Authority) isHealthSecret(given string) bool {
	previous := a.config.Previous.Health
	return same(given, a.config.HealthSecret.Reveal()) || previous.IsSet() && same(given, previous.Reveal())
}

// same compares digests, so that not even the secret's length shows in the time taken.
func same(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
