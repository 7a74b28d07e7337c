package oauth_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"anteroom/projection"
	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func listTools(s *st.Service, token string) st.Answer {
	return s.Do(token, http.MethodPost, "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`,
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
}

// The clients here are libraries that we did not write, and start from the MCP address alone.
func TestEachKindOfClientSignsIn(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{TLS: true})
	challenges := st.Must(oauthex.ParseWWWAuthenticate(listTools(s, "").Header.Values("WWW-Authenticate")))(t)
	resource := st.Must(oauthex.GetProtectedResourceMetadata(t.Context(), challenges[0].Params["resource_metadata"], s.URL+"/mcp", s.HTTP))(t)
	st.Must(oauthex.GetProtectedResourceMetadata(t.Context(), s.URL+"/.well-known/oauth-protected-resource", s.URL, s.HTTP))(t)
	issuer := resource.AuthorizationServers[0]
	server := st.Must(oauthex.GetAuthServerMeta(t.Context(), issuer+"/.well-known/oauth-authorization-server", issuer, s.HTTP))(t)
	require.False(t, server.ClientIDMetadataDocumentSupported)

	for redirect, registered := range map[string][]string{
		"http://localhost:51234/callback":                       {"http://localhost:4000/callback"},
		"https://claude.ai/api/mcp/auth_callback":               {"https://claude.ai/api/mcp/auth_callback"},
		"https://chatgpt.com/connector_platform_oauth_redirect": {"https://chatgpt.com/connector_platform_oauth_redirect"},
		"cursor://anysphere.cursor-mcp/oauth/callback":          {"http://localhost:8787/callback", "cursor://anysphere.cursor-mcp/oauth/callback"},
		"http://127.0.0.1:59656/":                               {"https://vscode.dev/redirect", "http://127.0.0.1:33418/"},
	} {
		client := st.Must(oauthex.RegisterClient(t.Context(), server.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
			ClientName: "Tool", RedirectURIs: registered, TokenEndpointAuthMethod: "client_secret_post", ClientURI: "https://a.example", ApplicationType: "native", Scope: "own",
		}, s.HTTP))(t)
		require.Equal(t, []string{"none", "", "", ""}, []string{client.TokenEndpointAuthMethod, client.ClientSecret, client.ClientURI, client.Scope})
		flow := oauth2.Config{
			ClientID: client.ClientID, RedirectURL: redirect, Scopes: append(resource.ScopesSupported, "offline_access"),
			Endpoint: oauth2.Endpoint{AuthURL: server.AuthorizationEndpoint, TokenURL: server.TokenEndpoint},
		}
		verifier, forMCP := oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", resource.Resource)
		back, query, _ := strings.Cut(s.Consent(st.Contributor, flow.AuthCodeURL("s", oauth2.S256ChallengeOption(verifier), forMCP, oauth2.ApprovalForce)), "?")
		require.Equal(t, redirect, back)
		first := st.Must(flow.Exchange(s.OAuthContext(), st.Must(url.ParseQuery(query))(t).Get("code"), oauth2.VerifierOption(verifier), forMCP))(t)
		require.Equal(t, "read propose", first.Extra("scope"))

		next := st.Must(flow.TokenSource(s.OAuthContext(), &oauth2.Token{RefreshToken: first.RefreshToken}).Token())(t)
		require.Contains(t, listTools(s, next.AccessToken).Body, "read_document")
		require.Equal(t, http.StatusUnauthorized, s.Do(next.AccessToken, http.MethodGet, st.Base+"/files", "").Status)
		revoke := url.Values{"token": {next.RefreshToken}, "client_id": {client.ClientID}, "token_type_hint": {"access_token"}}
		require.Equal(t, http.StatusOK, s.PostForm("", "/oauth/revoke", revoke).Status)
		require.Contains(t, listTools(s, next.AccessToken).Header.Get("WWW-Authenticate"), `error="invalid_token", resource_metadata=`)
	}
}

// RFC 7591 makes Basic the default, and a client may not read that it was registered with none.
func TestAClientMayNameItselfInTheHeader(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	client := s.Register("Tool")
	client.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	revoke := url.Values{"token": {s.Authorize(client, st.Reader, "").RefreshToken}}
	as := func(user string) int {
		return s.Do("", http.MethodPost, "/oauth/revoke", revoke.Encode(),
			"Content-Type", "application/x-www-form-urlencoded", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user))).Status
	}
	require.Equal(t, http.StatusUnauthorized, as(client.ClientID+"x:"))
	revoke.Set("client_id", client.ClientID)
	require.Equal(t, http.StatusBadRequest, as("another:"))
	require.Equal(t, http.StatusOK, as(client.ClientID+":"))
}

func TestFailuresHaveOAuthsShape(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	client, other := s.Register("Tool"), s.Register("Other")
	granted := s.Authorize(client, st.Reader, "")
	s.Restart()
	const form = "application/x-www-form-urlencoded"
	for _, c := range []struct {
		path, kind, body string
		status           int
		code             projection.OAuthCode
	}{
		{"register", "application/json", `{"redirect_uris": "x"}`, 400, projection.OAuthInvalidRequest},
		{"register", "application/json", `{"redirect_uris": ["é\"\\"]}`, 400, projection.InvalidRedirectURI},
		{"register", "application/json", strings.Repeat(" ", 8<<10+1), 413, projection.OAuthInvalidRequest},
		{"token", "application/json", `{}`, 400, projection.OAuthInvalidRequest},
		{"token", form, "a=%", 400, projection.OAuthInvalidRequest},
		{"token?x=1", form, "grant_type=refresh_token&refresh_token=x&client_id=" + client.ClientID, 400, projection.InvalidGrant},
		{"token", form, "grant_type=refresh_token&refresh_token=x&client_id=x", 401, projection.InvalidClient},
		{"token", form, "grant_type=refresh_token&refresh_token=" + granted.RefreshToken + "&client_id=" + other.ClientID, 400, projection.InvalidGrant},
		{"revoke", form, "token=" + granted.AccessToken + "&client_id=" + other.ClientID, 400, projection.InvalidGrant},
		{"revoke", form, "token=" + s.AgentToken(st.Reader), 400, projection.UnsupportedTokenType},
		{"device_authorization", form, "resource=x&client_id=" + client.ClientID, 400, projection.InvalidTarget},
	} {
		answer := s.Do("", http.MethodPost, "/oauth/"+c.path, c.body, "Content-Type", c.kind)
		var problem api.OAuthProblem
		require.NoError(t, json.Unmarshal([]byte(answer.Body), &problem))
		require.Equal(t, []any{c.status, c.code, "no-store"}, []any{answer.Status, problem.Code, answer.Header.Get("Cache-Control")}, answer.Body)
		require.Regexp(t, `^[ !#-\[\]-~]+$`, problem.Description)
	}
	require.Equal(t, http.StatusOK, s.PostForm("", "/oauth/revoke", url.Values{"token": {"unknown"}, "client_id": {client.ClientID}}).Status)
	require.Equal(t, http.StatusOK, s.Do(granted.AccessToken, http.MethodGet, st.Base+"/files", "").Status)
	require.NotContains(t, s.Log(), granted.RefreshToken)

	device := st.Must(client.DeviceAuth(s.OAuthContext()))(t)
	s.ConsentDevice(st.Admin, device.UserCode, "operation=read")
	poll := url.Values{"grant_type": {api.GrantTypeDevice}, "client_id": {client.ClientID}, "device_code": {device.DeviceCode}}
	require.Contains(t, s.PostForm("", "/oauth/token", poll).Body, `"scope":"read"`)

	var refused st.Answer
	for i := 0; i < 200 && refused.Status != http.StatusTooManyRequests; i++ {
		refused = s.PostForm("", "/oauth/device_authorization", poll)
	}
	require.Equal(t, "10", refused.Header.Get("Retry-After"))
	require.Contains(t, refused.Body, projection.TemporarilyUnavailable)
}
