package evidence

import (
	"context"
	"net/http"

	"anteroom/deploy/evidence/receipt"
	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
)

const (
	acmeMembers    = "/api/v1/tenants/acme/members"
	acmeTwoMembers = "/api/v1/tenants/acme-2/members"
)

// An issuer runs "anteroom token" with some flags.
type issuer func(ctx context.Context, name, flags string, env ...string) (credential, error)

// memberScoping checks who may change a tenant's members, and what a removal ends.
func memberScoping(ctx context.Context, rec recorder, hc *httpClient, c *credentialSet, issue issuer) {
	const joiner = acmeMembers + "/joiner@acme.test"
	admins := rec.check(receipt.Identity, "Only a tenant's own admins, in person, list, add and remove its members.")
	for _, r := range []request{
		{method: http.MethodGet, target: acmeMembers},
		{method: http.MethodPut, target: joiner, body: api.PutMember{Role: "reviewer"}},
		{method: http.MethodDelete, target: joiner},
	} {
		for as, code := range map[credential]projection.Code{c.reviewer: projection.Forbidden, c.agent: projection.Forbidden, c.otherAdmin: projection.NotFound} {
			r.as = as
			admins.expectProblem(hc.send(ctx, r), code)
		}
		r.as = c.admin
		a := hc.send(ctx, r)
		admins.expectResponse(a, a.ok())
	}

	file := rec.check(receipt.Identity, "No admin makes another, or changes somebody whom the tenants file lists.")
	file.expectProblem(hc.call(ctx, c.admin, http.MethodPut, joiner, api.PutMember{Role: "admin"}), projection.Forbidden)
	file.expectProblem(hc.call(ctx, c.admin, http.MethodPut, acmeMembers+"/reader@acme.test", api.PutMember{Role: "reviewer"}), projection.Forbidden)
	file.expectProblem(hc.call(ctx, c.admin, http.MethodDelete, acmeMembers+"/reader@acme.test", nil), projection.Forbidden)

	removal(ctx, rec, hc, c, issue)
}

func removal(ctx context.Context, rec recorder, hc *httpClient, c *credentialSet, issue issuer) {
	const leaver = "leaver@acme.test"
	ended := rec.check(receipt.Identity, "A removed member's tokens open nothing in that tenant, even once they are added again.")
	twin := rec.check(receipt.Identity, "Those tokens worked before, the person's still opens their other tenant, and a new one works.")
	passes := func(a response) { twin.expectResponse(a, a.ok()) }
	add := func(as credential, members string) {
		passes(hc.call(ctx, as, http.MethodPut, members+"/"+leaver, api.PutMember{Role: "reviewer"}))
	}
	add(c.admin, acmeMembers)
	add(c.otherAdmin, acmeTwoMembers)
	person, err := issue(ctx, "a removed member", "--kind human --subject "+leaver)
	if ended.recordError(err) {
		return
	}
	issued, err := decode[api.IssuedToken](hc.call(ctx, person, http.MethodPost, string(acme)+"/tokens", api.CreateToken{Name: "Leaver", Projects: []string{"docs"}}))
	if ended.recordError(err) {
		return
	}
	agent := credential{"a removed member's agent", issued.Bearer}
	passes(hc.get(ctx, agent, string(acme)+"/files"))

	refused := func() {
		ours := routeParams{"tenant": "acme", "repository": "handbook"}
		for _, row := range routeallow.Table() {
			if len(tenantParams(row, routeParams{"tenant": "acme"}, nil)) == 0 {
				continue
			}
			if row.Audience.Has(routeallow.Human) {
				ended.expectProblem(hc.send(ctx, minimalRequest(row, person, ours)), projection.NotFound)
			}
			if row.Audience.Has(routeallow.Agent) {
				ended.expectProblem(hc.send(ctx, minimalRequest(row, agent, ours)), projection.Unauthenticated)
			}
		}
		passes(hc.get(ctx, person, string(acmeTwo)+"/files"))
	}
	passes(hc.call(ctx, c.admin, http.MethodDelete, acmeMembers+"/"+leaver, nil))
	refused()
	add(c.admin, acmeMembers)
	refused()
	if again, err := issue(ctx, "a member who is back", "--kind human --subject "+leaver); !twin.recordError(err) {
		passes(hc.get(ctx, again, string(acme)+"/files"))
	}
}
