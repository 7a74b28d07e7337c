package client

import (
	"context"
	"net/http"

	"anteroom/service/api"
)

// Reload has the service read its tenants file again, and put it in force whole or not at
// all. It needs an operator token.
func (c *Client) Reload(ctx context.Context) (api.Reload, error) {
	return call[api.Reload](ctx, c, request{method: http.MethodPost, path: "/api/v1/reload"})
}

// PreviewReload says what Reload would do, and changes nothing. It needs an operator token.
func (c *Client) PreviewReload(ctx context.Context) (api.ReloadPreview, error) {
	return call[api.ReloadPreview](ctx, c, request{method: http.MethodGet, path: "/api/v1/reload"})
}
