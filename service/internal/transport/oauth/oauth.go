// Package oauth is the transport for OAuth clients: metadata, registration, tokens and
// revocation. The pages on which a person consents are in package web.
//
// As OAuth asks, and unlike the API, it ignores fields that it does not know.
package oauth

import (
	"context"
	"mime"
	"net/netip"
	"net/url"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/consent"
	"anteroom/service/internal/transport/request"
)

// Handlers answers the rows for OAuth clients. origin is the service's public address.
func Handlers(origin string, consents *consent.Service) request.Handlers {
	return request.Handlers{
		"oauth.resource":     constant(resourceMetadata(origin, "")),
		"oauth.mcp_resource": constant(resourceMetadata(origin, mcpPath)),
		"oauth.server":       constant(serverMetadata(origin)),
		"oauth.register": func(r *routeallow.Request, _ *identity.Caller) (projection.Response, error) {
			in, err := request.LenientJSON[api.RegisterClient](r)
			if err != nil {
				return projection.Response{}, err
			}
			return request.Created(consents.Register(r.Source(), in))
		},
		"oauth.device": withForm(consents.StartDevice),
		"oauth.token":  withForm(consents.Token),
		"oauth.revoke": withForm(consents.Revoke),
	}
}

func withForm[V projection.View](call func(context.Context, netip.Addr, url.Values) (V, error)) request.Handler {
	const formType = "application/x-www-form-urlencoded"
	return func(r *routeallow.Request, _ *identity.Caller) (projection.Response, error) {
		if kind, _, _ := mime.ParseMediaType(r.HTTP.Header.Get("Content-Type")); kind != formType {
			return projection.Response{}, projection.Fail(projection.InvalidRequest, "Send the parameters in the body, as %s.", formType)
		}
		body, err := request.Body(r)
		if err != nil {
			return projection.Response{}, err
		}
		form, err := url.ParseQuery(string(body))
		if err != nil {
			return projection.Response{}, projection.Fail(projection.InvalidRequest, "The form is not correctly encoded.")
		}
		return request.OK(call(r.Context(), r.Source(), form))
	}
}
