package client

import (
	"context"
	"net/url"

	"anteroom/service/api"
)

// Recall takes a version of a file or folder away from agents, for good. It takes a person's token.
func (r Repository) Recall(ctx context.Context, in api.CreateRecall) (api.Recall, error) {
	return post[api.Recall](ctx, r.client, r.path("/recalls"), in)
}

// Recalls lists a page of recalls, the newest first.
func (r Repository) Recalls(ctx context.Context, page api.Page) (api.RecallList, error) {
	return get[api.RecallList](ctx, r.client, r.path("/recalls"), paged(page))
}

// GetRecall returns one recall.
func (r Repository) GetRecall(ctx context.Context, id string) (api.Recall, error) {
	return get[api.Recall](ctx, r.client, r.path("/recalls/"+url.PathEscape(id)), nil)
}
