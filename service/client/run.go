package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"anteroom/service/api"
)

// RequestRun asks for a run on a proposal. Nothing runs until an admin approves.
func (r Repository) RequestRun(ctx context.Context, proposal string, in api.CreateRun) (api.Run, error) {
	return post[api.Run](ctx, r.client, r.proposalPath(proposal, "/runs"), in)
}

// RequestRunOnce is RequestRun with an idempotency key: repeating the call returns the
// first run and makes no second.
func (r Repository) RequestRunOnce(ctx context.Context, key, proposal string, in api.CreateRun) (api.Run, error) {
	return call[api.Run](ctx, r.client, request{
		method: http.MethodPost, path: r.proposalPath(proposal, "/runs"), header: http.Header{"Idempotency-Key": {key}}, body: in,
	})
}

// Runs lists a proposal's runs, newest first: all, or those of one head.
func (r Repository) Runs(ctx context.Context, proposal, head string, page api.Page) (api.RunList, error) {
	return get[api.RunList](ctx, r.client, r.proposalPath(proposal, "/runs"), paged(page, "head", head))
}

// Runners lists the connected runners that serve the repository, with their probes.
func (r Repository) Runners(ctx context.Context) (api.RunnerList, error) {
	return get[api.RunnerList](ctx, r.client, r.path("/runners"), nil)
}

// Run calls the routes of one run or session.
type Run struct {
	ID string

	path   string
	client *Client
}

// Run names a run. It makes no request.
func (r Repository) Run(id string) Run {
	return Run{ID: id, path: r.path("/runs/" + url.PathEscape(id)), client: r.client}
}

// Get returns the run's preview, or its result.
func (r Run) Get(ctx context.Context) (api.Run, error) { return r.Wait(ctx, 0) }

// Wait is Get, after the service has waited up to limit, in whole seconds, for the
// run to end or the session to be provisioned.
func (r Run) Wait(ctx context.Context, limit time.Duration) (api.Run, error) {
	return get[api.Run](ctx, r.client, r.path, params("wait", strconv.Itoa(int(limit.Seconds()))))
}

// Challenge gets the one-use value that approves the run as Get shows it. It needs an
// admin's own token.
func (r Run) Challenge(ctx context.Context) (api.Challenge, error) {
	return post[api.Challenge](ctx, r.client, r.path+"/challenges", struct{}{})
}

// Approve uses up a challenge, and lets the run happen once.
func (r Run) Approve(ctx context.Context, challenge string) (api.Run, error) {
	return post[api.Run](ctx, r.client, r.path+"/approve", api.ApproveRun{Challenge: challenge})
}

// Decline refuses a run that waits for approval. It needs an admin's own token.
func (r Run) Decline(ctx context.Context, reason string) (api.Run, error) {
	return post[api.Run](ctx, r.client, r.path+"/decline", api.DeclineRun{Reason: reason})
}

// Kill ends the run, whether or not it has begun.
func (r Run) Kill(ctx context.Context) (api.Run, error) {
	return post[api.Run](ctx, r.client, r.path+"/kill", struct{}{})
}

// Restart kills the run and requests it again, under a new id.
func (r Run) Restart(ctx context.Context) (api.Run, error) {
	return post[api.Run](ctx, r.client, r.path+"/restart", struct{}{})
}

// Terminal follows the run. The last frame holds the run as it ended.
func (r Run) Terminal(ctx context.Context) (*Socket[api.Frame, api.TerminalInput], error) {
	return dial[api.Frame, api.TerminalInput](ctx, r.client, r.path+"/terminal")
}

// Start starts a session that is provisioned or stopped.
func (r Run) Start(ctx context.Context, in api.SessionStep) (api.Run, error) {
	return post[api.Run](ctx, r.client, r.path+"/start", in)
}

// Stop stops a session, and keeps its files.
func (r Run) Stop(ctx context.Context, in api.SessionStep) (api.Run, error) {
	return post[api.Run](ctx, r.client, r.path+"/stop", in)
}

// Deprovision destroys a session and its files.
func (r Run) Deprovision(ctx context.Context, in api.SessionStep) (api.Run, error) {
	return post[api.Run](ctx, r.client, r.path+"/deprovision", in)
}

// Exec asks for a command in a started session. The answer is a run of its own.
func (r Run) Exec(ctx context.Context, in api.CreateExec) (api.Run, error) {
	return post[api.Run](ctx, r.client, r.path+"/execs", in)
}

// Changes shows what Collect would do, and stores nothing.
func (r Run) Changes(ctx context.Context, in api.CollectFiles) (api.SessionChanges, error) {
	return post[api.SessionChanges](ctx, r.client, r.path+"/changes", in)
}

// Collect updates the proposal with what the session changed. The new head ends the session.
func (r Run) Collect(ctx context.Context, in api.CollectFiles) (api.Proposal, error) {
	return post[api.Proposal](ctx, r.client, r.path+"/collect", in)
}
