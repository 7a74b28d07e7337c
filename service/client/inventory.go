package client

import (
	"context"
	"strconv"

	"anteroom/service/api"
)

// Installs lists the checkouts that the service has seen. It is for reviewers.
func (r Repository) Installs(ctx context.Context, f api.InstallationFilter, page api.Page) (api.InstallationList, error) {
	query := paged(page, "recall", f.Recall, "path", f.Path)
	if f.Behind {
		query.Set("behind", "true")
	}
	return get[api.InstallationList](ctx, r.client, r.path("/installs"), query)
}

// Usage lists what agents read, or what none did. It is for reviewers.
func (r Repository) Usage(ctx context.Context, f api.UsageFilter, page api.Page) (api.UsageList, error) {
	query := paged(page, "path", f.Path, "order", f.Order)
	if f.Days != 0 {
		query.Set("days", strconv.Itoa(f.Days))
	}
	if f.Unread {
		query.Set("unread", "true")
	}
	return get[api.UsageList](ctx, r.client, r.path("/usage"), query)
}
