package client

import (
	"context"
	"io"
	"net/http"

	"anteroom/service/api"
)

// Backup writes a backup of every tenant to w. It needs an operator token. After an
// error, what was written to w is not a usable backup.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	return c.stream(ctx, request{method: http.MethodGet, path: "/api/v1/backup"}, w)
}

// Verify checks the stored data of one repository, of one tenant or, with
// neither, of all. It needs an operator token.
func (c *Client) Verify(ctx context.Context, tenant, repository string) (api.Verification, error) {
	query := params("tenant", tenant, "repository", repository)
	return call[api.Verification](ctx, c, request{method: http.MethodPost, path: "/api/v1/verify", query: query})
}

// Reclaim frees unused space in the same choice of repositories as Verify takes.
// It needs an operator token.
func (c *Client) Reclaim(ctx context.Context, tenant, repository string) (api.Reclamation, error) {
	query := params("tenant", tenant, "repository", repository)
	return call[api.Reclamation](ctx, c, request{method: http.MethodPost, path: "/api/v1/reclaim", query: query})
}

// Export writes the repository to w as a Git bundle. It needs an operator token.
func (r Repository) Export(ctx context.Context, w io.Writer) error {
	return r.client.stream(ctx, request{method: http.MethodGet, path: r.path("/export")}, w)
}
