package oauth

import (
	"errors"
	"fmt"
	"strings"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/consent"
	"anteroom/service/internal/transport/request"
)

const mcpPath = "/mcp"

func constant(view projection.View) request.Handler {
	return func(*routeallow.Request, *identity.Caller) (projection.Response, error) {
		return request.OK(view, nil)
	}
}

func resourceMetadata(origin, path string) api.OAuthResource {
	return api.OAuthResource{
		Resource: origin + path, Name: "Anteroom", Servers: []string{origin}, Scopes: consent.Scopes(), BearerMethods: []string{"header"},
	}
}

func serverMetadata(origin string) api.OAuthServer {
	return api.OAuthServer{
		Issuer: origin, AuthorizationEndpoint: origin + "/oauth/authorize", TokenEndpoint: origin + "/oauth/token",
		RegistrationEndpoint: origin + "/oauth/register", RevocationEndpoint: origin + "/oauth/revoke", DeviceEndpoint: origin + "/oauth/device_authorization",
		Scopes: consent.Scopes(), ResponseTypes: []string{"code"}, ResponseModes: []string{"query"},
		GrantTypes: []string{api.GrantTypeCode, api.GrantTypeRefresh, api.GrantTypeDevice}, ChallengeMethods: []string{"S256"},
		TokenAuthMethods: []string{"none"}, RevocationAuthMethods: []string{"none"}, SendsIssuer: true,
	}
}

// Discoverable is authenticate, and also tells an MCP client that it refuses where to sign in.
func Discoverable(
	origin string, authenticate func(*routeallow.Request) (*identity.Caller, error),
) func(*routeallow.Request) (*identity.Caller, error) {
	challenge := fmt.Sprintf("resource_metadata=%q, scope=%q", origin+"/.well-known/oauth-protected-resource"+mcpPath, strings.Join(consent.Scopes(), " "))
	return func(r *routeallow.Request) (*identity.Caller, error) {
		caller, err := authenticate(r)
		refusal, ok := errors.AsType[*projection.Error](err)
		switch {
		case !ok || r.Route.Pattern != mcpPath:
			return caller, err
		case r.HTTP.Header.Get("Authorization") != "":
			return caller, refusal.Challenge(`error="invalid_token", ` + challenge)
		}
		return caller, refusal.Challenge(challenge)
	}
}
