package evidence

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"anteroom/service/api"
)

// repository is the address of a repository that holds planted documents.
type repository string

const (
	acme    repository = "/api/v1/tenants/acme/repositories/handbook"
	acmeTwo repository = "/api/v1/tenants/acme-2/repositories/handbook"
)

// routeParams gives each parameter of the route table a value that exists in one tenant.
type routeParams map[string]string

// fill puts the values into a pattern, and a made-up one for any that is missing.
func (h routeParams) fill(pattern string) string {
	segments := strings.Split(pattern, "/")
	for i, segment := range segments {
		if name, ok := parameter(segment); ok {
			if segments[i] = h[name]; segments[i] == "" {
				segments[i] = "0123456789abcdef"
			}
		}
	}
	return strings.Join(segments, "/")
}

func parameter(segment string) (string, bool) {
	return strings.Trim(segment, "{.}"), strings.HasPrefix(segment, "{")
}

// seed gives a tenant one of everything: accepted files, an open proposal with a
// comment and a review, an agent's token, a service account and, where execution is on, a run.
func seed(ctx context.Context, in *instance, r repository, admin credential) (routeParams, error) {
	hc, m := in.client, in.markers
	path := "docs/" + m.path + ".md"
	for project, file := range map[string]string{"docs": path, "private": privateFile} {
		p, err := r.propose(ctx, hc, admin, project, m.title, text(file, "# Accepted\n\n"+m.content+"\n"))
		if err == nil {
			err = r.accept(ctx, hc, admin, p)
		}
		if err != nil {
			return nil, err
		}
	}
	p, err := r.propose(ctx, hc, admin, "docs", m.title, text(path, "# Proposed\n\n"+m.content+"\n"))
	if err != nil {
		return nil, err
	}
	h := routeParams{"tenant": strings.Split(string(r), "/")[4], "repository": "handbook", "project": "docs", "path": path, "proposal": p.ID, "head": p.Head}
	creations := map[string]request{
		"review":  {target: r.proposal(p.ID) + "/reviews", body: api.OpenReview{Head: p.Head}},
		"comment": {target: r.proposal(p.ID) + "/comments", body: map[string]string{"body": m.content}},
		"token":   {target: string(r) + "/tokens", body: api.CreateToken{Name: m.title, Projects: []string{"docs"}}},
	}
	if in.execution {
		creations["run"] = request{target: r.proposal(p.ID) + "/runs", body: api.CreateRun{Head: p.Head, Command: []string{"echo", m.content}}}
	}
	for name, c := range creations {
		created, err := decode[struct{ ID any }](hc.call(ctx, admin, http.MethodPost, c.target, c.body))
		if err != nil {
			return nil, err
		}
		h[name] = fmt.Sprint(created.ID)
	}
	h["subject"] = "ci-of-" + h["tenant"]
	account := "/api/v1/tenants/" + h["tenant"] + "/members/" + h["subject"]
	_, err = decode[api.Member](hc.call(ctx, admin, http.MethodPut, account, api.PutMember{Role: "reader", Service: true}))
	return h, err
}

const privateFile = "docs-private/plans.md"

func text(path, content string) api.FileEdit { return api.FileEdit{Path: path, Content: &content} }

func (r repository) proposal(id string) string { return string(r) + "/proposals/" + id }

func (r repository) postProposal(ctx context.Context, hc *httpClient, as credential, project, title string, files ...api.FileEdit) response {
	// If this fails, so does the proposal, whose answer is the one that counts.
	now, _ := decode[api.Repository](hc.call(ctx, as, http.MethodGet, string(r), nil))
	return hc.call(ctx, as, http.MethodPost, string(r)+"/proposals", api.CreateProposal{Project: project, Title: title, Base: now.Revision, Files: files, Publish: true})
}

func (r repository) propose(ctx context.Context, hc *httpClient, as credential, project, title string, files ...api.FileEdit) (api.Proposal, error) {
	return decode[api.Proposal](r.postProposal(ctx, hc, as, project, title, files...))
}

// accept takes a proposal through review, and accepts all its files but one, if that is named.
func (r repository) accept(ctx context.Context, hc *httpClient, admin credential, p api.Proposal, reject ...string) error {
	review, err := decode[api.Review](hc.call(ctx, admin, http.MethodPost, r.proposal(p.ID)+"/reviews", api.OpenReview{Head: p.Head}))
	if err != nil {
		return err
	}
	var decide api.Decide
	for _, file := range review.Files {
		decision := api.FileDecision{Path: file.Path, Decision: api.Accept}
		if len(reject) > 0 && reject[0] == file.Path {
			decision.Decision = api.Reject
		}
		decide.Decisions = append(decide.Decisions, decision)
	}
	at := "/api/v1/reviews/" + review.ID
	if _, err := decode[api.Review](hc.call(ctx, admin, http.MethodPut, at+"/decisions", decide)); err != nil {
		return err
	}
	challenge, err := decode[api.Challenge](hc.call(ctx, admin, http.MethodPost, at+"/challenges", api.CreateChallenge{Action: api.Accept}))
	if err != nil {
		return err
	}
	_, err = decode[api.Outcome](hc.call(ctx, admin, http.MethodPost, at+"/accept", api.Confirm{Challenge: challenge.Challenge}))
	return err
}
