package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// A TokenSource gives a client tokens that expire.
type TokenSource interface {
	// Token returns a token. refused is empty, or one that the service has just turned down.
	Token(ctx context.Context, refused string) (string, error)
}

// WithTokenSource returns a client that asks source before each request, and has the same
// connections. It repeats a request once, with another token, if the first is refused.
func (c *Client) WithTokenSource(source TokenSource) *Client {
	other := *c
	other.source = source
	return &other
}

// authorized calls try with the client's token. A refusal of a token comes before any work, so any request can be repeated.
func (c *Client) authorized(ctx context.Context, try func(token string) (*http.Response, error)) (*http.Response, error) {
	if c.source == nil {
		return try(c.token)
	}
	token, err := c.source.Token(ctx, "")
	if err != nil {
		return nil, err
	}
	response, err := try(token)
	if response == nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	response.Body.Close()
	if token, err = c.source.Token(ctx, token); err != nil {
		return nil, err
	}
	return try(token)
}

// HTTP returns a plain client with the same connections, which sends no token and follows no redirect.
func (c *Client) HTTP(timeout time.Duration) *http.Client {
	plain := *c.http
	plain.Timeout = timeout
	return &plain
}

// AuthorizationServer is where a service's OAuth endpoints are.
type AuthorizationServer struct {
	Issuer    string `json:"issuer"`
	Register  string `json:"registration_endpoint"`
	Authorize string `json:"authorization_endpoint"`
	Device    string `json:"device_authorization_endpoint"`
	Token     string `json:"token_endpoint"`
}

// AuthorizationServer reads the service's metadata, and refuses any that leads to another origin.
func (c *Client) AuthorizationServer(ctx context.Context) (AuthorizationServer, error) {
	s, err := get[AuthorizationServer](ctx, c, "/.well-known/oauth-authorization-server", nil)
	if err != nil {
		return s, err
	}
	if issuer, _ := Origin(s.Issuer); issuer != c.origin {
		return AuthorizationServer{}, fmt.Errorf("what answers at %s calls itself %q", c.origin, s.Issuer)
	}
	for _, endpoint := range []string{s.Register, s.Authorize, s.Device, s.Token} {
		if !c.owns(endpoint) {
			return AuthorizationServer{}, fmt.Errorf("what answers at %s has a sign-in endpoint that is not at that address: %q", c.origin, endpoint)
		}
	}
	return s, nil
}

func (c *Client) owns(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.User != nil {
		return false
	}
	origin, _ := Origin(u.Scheme + "://" + u.Host)
	return origin == c.origin
}

// Registration describes a public OAuth client.
type Registration struct {
	Name          string   `json:"client_name"`
	RedirectURIs  []string `json:"redirect_uris,omitempty"`
	GrantTypes    []string `json:"grant_types"`
	Authenticates string   `json:"token_endpoint_auth_method"`
}

// Register returns a client id.
func (c *Client) Register(ctx context.Context, s AuthorizationServer, in Registration) (string, error) {
	endpoint, err := url.Parse(s.Register)
	if err != nil {
		return "", err
	}
	answer, err := post[struct {
		ID string `json:"client_id"`
	}](ctx, c, endpoint.EscapedPath(), in)
	if err == nil && answer.ID == "" {
		err = errors.New("the service gave no client id")
	}
	return answer.ID, err
}
