package client

import (
	"context"
	"net/http"
	"net/url"

	"anteroom/service/api"
)

// Review calls the routes of one review. All of them need a person's token.
type Review struct {
	ID string

	client *Client
}

// Review names a review that [Repository.OpenReview] started. It makes no request.
func (c *Client) Review(id string) Review { return Review{ID: id, client: c} }

func (r Review) path(rest string) string { return "/api/v1/reviews/" + url.PathEscape(r.ID) + rest }

// Get returns the review as it stands.
func (r Review) Get(ctx context.Context) (api.Review, error) {
	return get[api.Review](ctx, r.client, r.path(""), nil)
}

// File returns one side of a reviewed file: "before" or "after".
func (r Review) File(ctx context.Context, path, side string) ([]byte, error) {
	content, _, err := r.client.read(ctx, request{
		method: http.MethodGet, path: r.path("/files/" + escapePath(path)), query: params("side", side),
	})
	return content, err
}

// Decide records decisions on files, all or none.
func (r Review) Decide(ctx context.Context, decisions ...api.FileDecision) (api.Review, error) {
	return call[api.Review](ctx, r.client, request{
		method: http.MethodPut, path: r.path("/decisions"), body: api.Decide{Decisions: append([]api.FileDecision{}, decisions...)},
	})
}

// Folder says which files DecideFolder would decide, and which it would leave.
func (r Review) Folder(ctx context.Context, folder string) (api.FolderRest, error) {
	return get[api.FolderRest](ctx, r.client, r.path("/folder"), params("folder", folder))
}

// DecideFolder decides a folder's files that the caller has not, but for those that it names as left.
func (r Review) DecideFolder(ctx context.Context, in api.DecideFolder) (api.FolderDecided, error) {
	return post[api.FolderDecided](ctx, r.client, r.path("/folder"), in)
}

// Dismiss sets another person's objection to a file aside. It needs an admin's token.
func (r Review) Dismiss(ctx context.Context, in api.Dismiss) (api.Review, error) {
	return post[api.Review](ctx, r.client, r.path("/dismissals"), in)
}

// Challenge gets the one-use value that confirms api.Accept or api.Reject.
func (r Review) Challenge(ctx context.Context, action api.Decision) (api.Challenge, error) {
	return post[api.Challenge](ctx, r.client, r.path("/challenges"), api.CreateChallenge{Action: action})
}

// Accept uses up a challenge and commits the accepted files. Repeating the call
// returns the first outcome.
func (r Review) Accept(ctx context.Context, challenge string) (api.Outcome, error) {
	return post[api.Outcome](ctx, r.client, r.path("/accept"), api.Confirm{Challenge: challenge})
}

// Reject uses up a challenge and closes the proposal.
func (r Review) Reject(ctx context.Context, challenge string) (api.Outcome, error) {
	return post[api.Outcome](ctx, r.client, r.path("/reject"), api.Confirm{Challenge: challenge})
}
