package evidence

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"

	"anteroom/deploy/evidence/receipt"
	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
)

const (
	callback = "http://127.0.0.1/callback"
	// namedByClient is a path on the suite's remote that no configuration has.
	namedByClient = "/named-by-a-client"
)

// grantScoping checks that OAuth gives a client what a person ticked, as an agent, and no more.
func grantScoping(ctx context.Context, rec recorder, in *instance, c *credentialSet, ours routeParams) {
	hc := in.client
	ticked := rec.check(receipt.Identity, "An admin's grant opens the project that was ticked, and no other project, repository or tenant.")
	named := "https://" + in.remoteAddress + namedByClient
	registered, err := decode[api.OAuthClient](hc.call(ctx, anonymous, http.MethodPost, "/oauth/register", map[string]any{
		"client_name": in.markers.title, "redirect_uris": []string{callback}, "client_uri": named, "logo_uri": named, "jwks_uri": named,
	}))
	if ticked.recordError(err) {
		return
	}
	client := oauthClient{in, registered.ID, oauth2.GenerateVerifier()}
	tokens, err := client.signIn(ctx, c.admin, "")
	if ticked.recordError(err) {
		return
	}
	grant, document := credential{"a grant", tokens.AccessToken}, "/files/"+ours["path"]
	a := hc.get(ctx, grant, string(acme)+document)
	ticked.expectResponse(a, a.ok())
	_, err = clone(ctx, hc, grant, "docs")
	ticked.recordError(err)
	for _, target := range []string{string(acme) + "/files/" + privateFile, "/api/v1/tenants/acme/repositories/over-https", string(acmeTwo) + document} {
		ticked.expectProblem(hc.get(ctx, grant, target), projection.NotFound)
	}
	ticked.expectProblem(askGit(ctx, hc, grant, "private", "git-upload-pack"), projection.NotFound)
	ticked.expectProblem(acme.postProposal(ctx, hc, grant, "docs", "Grant", text("docs/grant.md", "Grant\n")), projection.Forbidden)
	closedToOutsiders(ctx, rec, hc, routeallow.Table(), ours,
		[]credential{{"a refresh token", tokens.RefreshToken}, {"a client's id", client.id}}, map[routeallow.Audience]credential{routeallow.Agent: grant})

	client.rotation(ctx, rec, tokens)
	client.bindings(ctx, rec, c.admin)

	fetched := rec.check(receipt.Identity, "The service fetches no address that a client names.")
	a = hc.get(ctx, c.admin, oauthClient{in, named, client.verifier}.authorization(callback, ""))
	fetched.expectResponse(a, a.status/100 == 4)
	fetched.expect(!in.remoteSawNamed.Load(), "the suite's server was asked for it")
}

type oauthClient struct {
	*instance
	id, verifier string
}

func (o oauthClient) rotation(ctx context.Context, rec recorder, first api.OAuthTokens) {
	c := rec.check(receipt.Identity, "A refresh token works once, and its reuse ends the whole grant.")
	refresh := func(tokens api.OAuthTokens) response {
		return o.post(ctx, anonymous, "/oauth/token", url.Values{"grant_type": {"refresh_token"}, "client_id": {o.id}, "refresh_token": {tokens.RefreshToken}})
	}
	second, err := o.tokensOf(refresh(first))
	if c.recordError(err) {
		return
	}
	newest := credential{"a refreshed grant", second.AccessToken}
	a := o.client.get(ctx, newest, string(acme))
	c.expectResponse(a, a.ok())
	for _, a := range []response{refresh(first), refresh(second)} {
		c.expectResponse(a, a.isInvalidGrant())
	}
	c.expectProblem(o.client.get(ctx, newest, string(acme)), projection.Unauthenticated)
}

func (o oauthClient) bindings(ctx context.Context, rec recorder, person credential) {
	c := rec.check(receipt.Identity, "A code goes only to a registered address and needs its verifier, and a token for MCP opens neither the API nor Git.")
	_, err := o.consent(ctx, person, "https://other.evidence.test/callback", "")
	c.expect(err != nil, "a code went to another address")
	code, err := o.consent(ctx, person, callback, "")
	if !c.recordError(err) {
		a := o.exchange(ctx, code, oauth2.GenerateVerifier())
		c.expectResponse(a, a.isInvalidGrant())
	}
	tokens, err := o.signIn(ctx, person, "https://"+publicHost+"/mcp")
	if c.recordError(err) {
		return
	}
	grant := credential{"a grant for MCP", tokens.AccessToken}
	a := o.client.send(ctx, request{
		as: grant, method: http.MethodPost, target: "/mcp", body: `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`,
		header: map[string]string{"Accept": "application/json, text/event-stream"},
	})
	c.expectResponse(a, a.ok() && a.has("read_document"))
	c.expectProblem(o.client.get(ctx, grant, string(acme)+"/files"), projection.Unauthenticated)
	c.expectProblem(askGit(ctx, o.client, grant, "docs", "git-upload-pack"), projection.Unauthenticated)
}

func (o oauthClient) signIn(ctx context.Context, person credential, resource string) (api.OAuthTokens, error) {
	code, err := o.consent(ctx, person, callback, resource)
	if err != nil {
		return api.OAuthTokens{}, err
	}
	return o.tokensOf(o.exchange(ctx, code, o.verifier))
}

func (o oauthClient) authorization(redirect, resource string) string {
	return "/oauth/authorize?" + url.Values{
		"response_type": {"code"}, "client_id": {o.id}, "redirect_uri": {redirect}, "resource": {resource},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(o.verifier)}, "code_challenge_method": {"S256"},
	}.Encode()
}

// consent ticks the reading of one project.
func (o oauthClient) consent(ctx context.Context, person credential, redirect, resource string) (code string, err error) {
	a := o.post(ctx, person, o.authorization(redirect, resource), url.Values{
		"do": {"allow"}, "operation": {api.OperationRead}, "repository": {"acme/handbook"}, "project": {"acme/handbook/docs"},
	})
	back, err := url.Parse(a.header.Get("Location"))
	if err != nil || !back.Query().Has("code") {
		return "", errors.Join(a.err, fmt.Errorf("%v, and no code", a))
	}
	code = back.Query().Get("code")
	o.handedOut(code)
	return code, nil
}

func (o oauthClient) exchange(ctx context.Context, code, verifier string) response {
	return o.post(ctx, anonymous, "/oauth/token", url.Values{
		"grant_type": {"authorization_code"}, "client_id": {o.id}, "redirect_uri": {callback}, "code": {code}, "code_verifier": {verifier},
	})
}

func (o oauthClient) tokensOf(a response) (api.OAuthTokens, error) {
	tokens, err := decode[api.OAuthTokens](a)
	if err == nil {
		o.handedOut(tokens.AccessToken, tokens.RefreshToken)
	}
	return tokens, err
}

func (o oauthClient) handedOut(secrets ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.granted = append(o.granted, secrets...)
}

func (o oauthClient) post(ctx context.Context, as credential, target string, form url.Values) response {
	return o.client.send(ctx, request{
		as: as, method: http.MethodPost, target: target, body: form.Encode(),
		header: map[string]string{"Content-Type": "application/x-www-form-urlencoded"},
	})
}

func (a response) isInvalidGrant() bool {
	return a.status == http.StatusBadRequest && a.has(`"invalid_grant"`)
}
