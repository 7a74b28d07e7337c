package evidence

import (
	"context"
	"net/http"

	"anteroom/deploy/evidence/receipt"
	"anteroom/projection"
	"anteroom/service/api"
)

const (
	rulesFile = ".anteroom/rules.yaml"
	someRules = "rules: [{paths: [docs/owned/], owners: [contributor@acme.test]}]\n"
)

// ruleScoping checks who reaches the rules, and that nobody lands a file against them.
func ruleScoping(ctx context.Context, rec recorder, hc *httpClient, c *credentialSet) {
	people := rec.check(receipt.Identity, "Only people preview, propose and read the rules, and only an admin accepts them.")
	preview := func(as credential) response {
		return hc.call(ctx, as, http.MethodPost, string(acme)+"/rules/preview", api.PreviewRules{Content: someRules})
	}
	people.expectProblem(preview(c.reader), projection.Forbidden)
	a := preview(c.contributor)
	people.expectResponse(a, a.ok())
	people.expectProblem(acme.postProposal(ctx, hc, c.agent, api.RulesProject, "Rules", text(rulesFile, someRules)), projection.Forbidden)
	people.expectProblem(acme.postProposal(ctx, hc, c.agent, "docs", "Rules", text(rulesFile, someRules)), projection.OutOfScope, projection.UnsafePath)
	rules, err := acme.propose(ctx, hc, c.contributor, api.RulesProject, "Rules", text(rulesFile, someRules))
	if people.recordError(err) {
		return
	}
	people.expect(acme.accept(ctx, hc, c.reviewer, rules) != nil, "a reviewer accepted the rules")
	if people.recordError(acme.accept(ctx, hc, c.admin, rules)) {
		return
	}
	a = hc.get(ctx, c.reader, string(acme)+"/files/"+rulesFile)
	people.expectResponse(a, a.ok())
	people.expectProblem(hc.get(ctx, c.agent, string(acme)+"/files/"+rulesFile), projection.NotFound)

	owners := rec.check(receipt.Identity, "An owned file lands by its owner's accept, and by no reviewer's or admin's.")
	p, err := acme.propose(ctx, hc, c.reviewer, "docs", "Owned", text("docs/owned/a.md", "Owned\n"))
	if owners.recordError(err) {
		return
	}
	for _, as := range []credential{c.reviewer, c.admin} {
		owners.expect(acme.accept(ctx, hc, as, p) != nil, "%s accepted it", as.name)
	}
	owners.expectProblem(hc.get(ctx, c.agent, string(acme)+"/files/docs/owned/a.md"), projection.NotFound)
	if !owners.recordError(acme.accept(ctx, hc, c.contributor, p)) {
		a = hc.get(ctx, c.agent, string(acme)+"/files/docs/owned/a.md")
		owners.expectResponse(a, a.ok())
	}
}
