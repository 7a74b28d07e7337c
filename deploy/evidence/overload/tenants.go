package overload

import (
	"context"
	"fmt"

	"anteroom/service/api"
	"anteroom/service/client"
)

// Admin is the admin of all the [Tenants], and so one of the service's admin subjects.
const Admin = "ada@example.test"

const (
	busyTenants     = 6
	bystanderTenant = "bystander"
	project         = "docs"
)

type object = map[string]any

func busyTenant(i int) string { return fmt.Sprint("busy-", i) }

// Tenants returns entries for a tenants file in JSON. The busy tenants have a
// repository for each load.
func Tenants() []any {
	tenant := func(id string, contributors []string, repositories ...string) object {
		members := []object{{"subject": Admin, "role": "admin"}}
		for _, subject := range contributors {
			members = append(members, object{"subject": subject, "role": "contributor"})
		}
		var list []object
		for _, id := range repositories {
			list = append(list, object{"id": id, "layout": object{"projects": object{project: []string{"docs/"}}}})
		}
		return object{"id": id, "members": members, "repositories": list}
	}
	var people []string
	for i := range uploaders {
		people = append(people, uploader(i))
	}
	tenants := []any{tenant(bystanderTenant, nil, "notes")}
	for i := range busyTenants {
		tenants = append(tenants, tenant(busyTenant(i), people, "review", "library", "uploads", "conflicts", "search"))
	}
	return tenants
}

func propose(ctx context.Context, r client.Repository, files ...api.FileEdit) (api.Proposal, error) {
	now, err := r.Get(ctx)
	if err != nil {
		return api.Proposal{}, err
	}
	return r.Propose(ctx, api.CreateProposal{Project: project, Title: "Change", Base: now.Revision, Files: files, Publish: true})
}

func openReview(ctx context.Context, r client.Repository, files ...api.FileEdit) (api.Review, error) {
	proposal, err := propose(ctx, r, files...)
	if err != nil {
		return api.Review{}, err
	}
	return r.OpenReview(ctx, proposal.ID, proposal.Head)
}

// land has files proposed and accepted.
func (s *Sender) land(ctx context.Context, r client.Repository, files ...api.FileEdit) error {
	opened, err := openReview(ctx, r, files...)
	if err != nil {
		return err
	}
	var decisions []api.FileDecision
	for _, file := range opened.Files {
		decisions = append(decisions, api.FileDecision{Path: file.Path, Decision: api.Accept})
	}
	review := s.admin.Review(opened.ID)
	if _, err := review.Decide(ctx, decisions...); err != nil {
		return err
	}
	challenge, err := review.Challenge(ctx, api.Accept)
	if err != nil {
		return err
	}
	_, err = review.Accept(ctx, challenge.Challenge)
	return err
}
