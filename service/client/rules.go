package client

import (
	"context"

	"anteroom/service/api"
)

// PreviewRules says who would own what under a rules file. A file with faults is no error:
// the answer lists them. It takes a person's token.
func (r Repository) PreviewRules(ctx context.Context, content string) (api.RulesPreview, error) {
	return post[api.RulesPreview](ctx, r.client, r.path("/rules/preview"), api.PreviewRules{Content: content})
}
