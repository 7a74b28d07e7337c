// Package oauth is the transport for OAuth clients: metadata, registration, tokens and
// revocation. The pages on which a person consents are in package web.
//
// As OAuth asks, and unlike the API, it ignores fields that it does not know.
package oauth

import (
	"mime"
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
		"oauth.device": withForm(func(r *routeallow.Request, form url.Values) (api.OAuthDevice, error) {
			return consents.StartDevice(r.Source(), form)
		}),
		"oauth.token": withForm(func(r *routeallow.Request, form url.Values) (api.OAuthTokens, error) {
			return consents.Token(r.Context(), form)
		}),
		"oauth.revoke": withForm(func(_ *routeallow.Request, form url.Values) (api.OAuthRevoked, error) { return consents.Revoke(form) }),
	}
}

func withForm[V projection.View](call func(*routeallow.Request, url.Values) (V, error)) request.Handler {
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
		// Basic is OAuth's default, and some clients keep to it though they have no secret. Two different ids are refused as a repeat.
		if id, _, _ := r.HTTP.BasicAuth(); id != "" && id != form.Get("client_id") {
			form.Add("client_id", id)
		}
		return request.OK(call(r, form))
	}
}
