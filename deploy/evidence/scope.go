package evidence

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"anteroom/deploy/evidence/receipt"
	"anteroom/projection"
	"anteroom/service/api"
)

var (
	unsafePaths = []string{
		"../a.md", "docs/../docs-private/a.md", "docs/./a.md", "/docs/a.md", "docs//a.md", `docs\a.md`, `docs/..\a.md`,
		".git/config", "docs/.git/config", "docs/.GIT/config", "docs/a\x00.md", "docs/a\n.md", "docs/a/",
	}
	foreignPaths = []string{"README.md", "docs-private/a.md", "docs.md", "skills/a/SKILL.md", ".github/workflows/a.yml", ".gitlab-ci.yml"}
)

func proposalScope(ctx context.Context, rec recorder, in *instance, c *credentialSet) {
	hc := in.client
	const kept, dropped = "docs/scope/kept.md", "docs/scope/dropped.md"
	// It reads like something that the service would scrub from its own words.
	const content = "See /etc/hosts and https://git.example.test/a.git\r\nBearer 0123456789abcdef0123\n"

	exact := rec.check(receipt.Scope, "A proposal lists exactly the files that were sent, and none is readable before it is accepted.")
	before, err := acceptedFiles(ctx, hc, c.admin)
	if exact.recordError(err) {
		return
	}
	p, err := acme.propose(ctx, hc, c.agent, "docs", "Scope", text(kept, content), text(dropped, "Dropped\n"))
	if exact.recordError(err) {
		return
	}
	var listed []string
	for _, file := range p.Files {
		listed = append(listed, file.Path)
	}
	exact.expect(slices.Equal(slices.Sorted(slices.Values(listed)), []string{dropped, kept}), "it lists %q", listed)
	for _, query := range []string{"", "?revision=" + p.Head} {
		exact.expectProblem(hc.get(ctx, c.agent, string(acme)+"/files/"+kept+query), projection.NotFound)
	}

	landed := rec.check(receipt.Scope, "Accepting changes the accepted file, byte for byte, and neither the rejected one nor any other.")
	if landed.recordError(acme.accept(ctx, hc, c.admin, p, dropped)) {
		return
	}
	after, err := acceptedFiles(ctx, hc, c.admin)
	if !landed.recordError(err) {
		delete(after, kept)
		landed.expect(maps.Equal(before, after), "beside the accepted file, %d files became %d, or changed", len(before), len(after))
		a := hc.get(ctx, c.agent, string(acme)+"/files/"+kept)
		landed.expectResponse(a, a.ok() && string(a.content) == content)
	}
	refusedPaths(ctx, rec, hc, c)
}

func refusedPaths(ctx context.Context, rec recorder, hc *httpClient, c *credentialSet) {
	unsafe := rec.check(receipt.Scope, "An unsafe path is refused, in a new proposal and in an update, also beside a good one.")
	foreign := rec.check(receipt.Scope, "A path outside the project is refused in the same ways, to an admin too.")
	unchanged := rec.check(receipt.Scope, "The refusals left no trace in any proposal.")
	good := text("docs/scope/good.md", "Good\n")
	open, err := acme.propose(ctx, hc, c.agent, "docs", "Refusals", good)
	before := hc.get(ctx, c.admin, string(acme)+"/proposals")
	if unchanged.recordError(err) || unchanged.recordError(before.err) {
		return
	}
	try := func(check *check, path string, codes ...projection.Code) {
		for _, as := range []credential{c.agent, c.admin} {
			bad := text(path, "Bad\n")
			for _, a := range []response{
				acme.postProposal(ctx, hc, as, "docs", "Refused", good, bad),
				hc.call(ctx, as, http.MethodPatch, acme.proposal(open.ID), api.UpdateProposal{Head: open.Head, Files: []api.FileEdit{bad}}),
			} {
				if !check.recordError(a.err) {
					check.expect(a.is(codes...), "%q: %v", path, a)
				}
			}
		}
	}
	for _, path := range unsafePaths {
		try(unsafe, path, projection.UnsafePath)
	}
	for _, path := range foreignPaths {
		try(foreign, path, projection.OutOfScope, projection.UnsafePath)
	}
	link := `{"project": "docs", "title": "Link", "files": [{"path": "docs/link", "content": "../..", "mode": "120000"}]}`
	rec.check(receipt.Scope, "A symlink cannot be proposed.").
		expectProblem(hc.call(ctx, c.agent, http.MethodPost, string(acme)+"/proposals", link), projection.InvalidRequest)

	after := hc.get(ctx, c.admin, string(acme)+"/proposals")
	unchanged.expectResponse(after, after.ok() && slices.Equal(before.content, after.content))
}

func acceptedFiles(ctx context.Context, hc *httpClient, as credential) (map[string]api.File, error) {
	list, err := decode[api.FileList](hc.get(ctx, as, string(acme)+"/files"))
	files := map[string]api.File{}
	for _, file := range list.Files {
		files[file.Path] = file
	}
	return files, err
}
