package consent

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/grants"
)

// Token trades a code, a device code or a refresh token for tokens.
func (s *Service) Token(ctx context.Context, form url.Values) (tokens api.OAuthTokens, err error) {
	err = cmp.Or(
		once(form, "grant_type", "client_id", "code", "code_verifier", "redirect_uri", "device_code", "refresh_token"),
		required(form, "grant_type"),
	)
	if err != nil {
		return tokens, err
	}
	switch form.Get("grant_type") {
	case api.GrantTypeCode:
		tokens, err = s.exchangeCode(ctx, form)
	case api.GrantTypeDevice:
		tokens, err = s.pollDevice(ctx, form)
	case api.GrantTypeRefresh:
		tokens, err = s.refresh(form)
	default:
		return tokens, projection.FailOAuth(projection.UnsupportedGrantType, "The grant_type is %s, %s or %s.", api.GrantTypeCode, api.GrantTypeRefresh, api.GrantTypeDevice)
	}
	return tokens, s.blameClient(form, err)
}

// Revoke ends the grant of an access or a refresh token. As RFC 7009 says, an unknown token is no error.
func (s *Service) Revoke(form url.Values) (done api.OAuthRevoked, err error) {
	if err := cmp.Or(once(form, "token", "client_id"), required(form, "token")); err != nil {
		return done, err
	}
	// To say yes would have somebody believe that a leaked token has ended.
	if _, err := s.authority.Parse(form.Get("token")); err == nil {
		return done, projection.FailOAuth(projection.UnsupportedTokenType, "No client was given this token. Revoke it on the Access page, or with DELETE /api/v1/me/token.")
	}
	return done, s.blameClient(form, inOAuthWords(s.grants.EndByToken(form.Get("token"), form.Get("client_id"))))
}

// blameClient has a refused client register again if its id is no good either. Until then
// the id is only compared, so a grant does not depend on the secret that signed it.
func (s *Service) blameClient(form url.Values, refusal error) error {
	if projection.OAuthCodeOf(refusal) != projection.InvalidGrant {
		return refusal
	}
	_, unknown := s.client(form.Get("client_id"))
	return cmp.Or(unknown, refusal)
}

func (s *Service) refresh(form url.Values) (none api.OAuthTokens, err error) {
	resource, _, err := s.resource(form)
	if err := cmp.Or(required(form, "refresh_token"), err); err != nil {
		return none, err
	}
	// Each refresh is a write. A used token is not counted, or a thief could use the rate up to keep a reuse from being seen.
	if grant, ok := s.grants.Unused(form.Get("refresh_token")); ok {
		if err := s.refreshes.take(grant, s.now()); err != nil {
			return none, err
		}
	}
	tokens, err := s.grants.Refresh(form.Get("refresh_token"), form.Get("client_id"), resource)
	return view(tokens), inOAuthWords(err)
}

// checkBinding holds a token request to the client that the person saw, and to no more than that
// resource. It returns the resource to grant.
func (s *Service) checkBinding(ask Ask, form url.Values) (resource string, err error) {
	if form.Get("client_id") != ask.clientID {
		return "", invalidGrant("The code was issued to another client.")
	}
	resource, onlyMCP, err := s.resource(form)
	if resource != "" && ask.OnlyMCP && !onlyMCP {
		return "", projection.FailOAuth(projection.InvalidTarget, "The code was asked only for %s/mcp.", s.origin)
	}
	return cmp.Or(resource, ask.resource), err
}

// A ticket turns one approval into one grant.
type ticket struct {
	mu       sync.Mutex
	approval *approval
	grant    string
}

func (t *ticket) used() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.grant != ""
}

// redeem can be tried again after a failure. After a success it ends the grant, as two parties must hold the code.
func (s *Service) redeem(ctx context.Context, t *ticket, resource string) (none api.OAuthTokens, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.grant != "" {
		return none, cmp.Or(s.grants.End(t.grant, "its code was used again"), invalidGrant("The code was used before, so the grant that it gave has ended. Start again."))
	}
	consent := t.approval.consent
	consent.Resource = resource
	tokens, err := s.grants.Make(ctx, t.approval.person, consent)
	switch projection.CodeOf(err) {
	case projection.Unauthenticated, projection.Forbidden, projection.NotFound, projection.InvalidRequest:
		return none, projection.FailOAuth(projection.InvalidGrant, "The person has signed out, or can no longer give what they ticked. Start again.").Because(err)
	}
	t.grant = tokens.Grant
	return view(tokens), err
}

func view(t grants.Tokens) api.OAuthTokens {
	return api.OAuthTokens{
		AccessToken: t.Access, TokenType: "Bearer", ExpiresIn: int(t.ExpiresIn.Seconds()), RefreshToken: t.Refresh, Scope: strings.Join(t.Operations, " "),
	}
}

// inOAuthWords names the refusals of package grants.
func inOAuthWords(err error) error {
	switch e, ok := errors.AsType[*projection.Error](err); {
	case ok && e.Code == projection.Unauthenticated:
		return invalidGrant(e.Detail)
	case ok && e.Field == "resource":
		return projection.FailOAuth(projection.InvalidTarget, "%s", e.Detail)
	}
	return err
}

func invalidGrant(why string) error { return projection.FailOAuth(projection.InvalidGrant, "%s", why) }
