package client

import (
	"context"

	"anteroom/service/api"
)

// TokensOfKind is Tokens for any [api.TokenKind], or for [api.AllTokens].
func (r Repository) TokensOfKind(ctx context.Context, kind api.TokenKind, page api.Page) (api.TokenList, error) {
	return get[api.TokenList](ctx, r.client, r.path("/tokens"), paged(page, "kind", string(kind)))
}

// AllTokens lists the tokens of one tenant or, with none, of all. It needs an operator token.
func (c *Client) AllTokens(ctx context.Context, tenant string, page api.Page) (api.TokenList, error) {
	return get[api.TokenList](ctx, c, "/api/v1/tokens", paged(page, "tenant", tenant))
}

// CheckToken asks whether the names in a token exist. It needs an operator token.
func (c *Client) CheckToken(ctx context.Context, in api.CheckToken) (api.TokenCheck, error) {
	return post[api.TokenCheck](ctx, c, "/api/v1/token-checks", in)
}
