package evidence

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"

	"anteroom/deploy/evidence/receipt"
	"anteroom/projection"
	"anteroom/service/api"
)

// gitAddress is a project's, in the first tenant's handbook.
func gitAddress(project string) string { return "/git/acme/handbook/" + project + ".git" }

// gitScoping checks that a project's Git address gives that project's accepted files, and nothing else.
func gitScoping(ctx context.Context, rec recorder, hc *httpClient, c *credentialSet, issue issuer) {
	alone := rec.check(receipt.Identity, "A clone holds its project's accepted files, and no object of another project or a proposal, whatever else the token opens.")
	both, err := issue(ctx, "an agent of two projects", agentFlags+" --project private")
	if alone.recordError(err) {
		return
	}
	accepted, foreign, proposed := newMarker(), newMarker(), newMarker()
	const acceptedFile = "docs/git/accepted.md"
	for project, file := range map[string]api.FileEdit{"docs": text(acceptedFile, accepted), "private": text("docs-private/git.md", foreign)} {
		p, err := acme.propose(ctx, hc, c.admin, project, "Git", file)
		if alone.recordError(err) || alone.recordError(acme.accept(ctx, hc, c.admin, p)) {
			return
		}
	}
	open, err := acme.propose(ctx, hc, c.admin, "docs", "Git", text("docs/git/proposed.md", proposed))
	docs, docsErr := clone(ctx, hc, both, "docs")
	private, privateErr := clone(ctx, hc, both, "private")
	if alone.recordError(err) || alone.recordError(docsErr) || alone.recordError(privateErr) {
		return
	}
	alone.expect(docs.holds(accepted) && private.holds(foreign), "it lacks an accepted file")
	alone.expect(!docs.holds(foreign) && !docs.holds("docs-private") && !private.holds(accepted), "it holds another project's file")
	alone.expect(!docs.holds(proposed), "it holds a proposal's file")
	alone.expectProblem(askGit(ctx, hc, c.agent, "private", "git-upload-pack"), projection.NotFound)

	byHash := rec.check(receipt.Identity, "A Git address refuses an object that it did not advertise, just as it refuses an invented one.")
	refused := func(ids ...string) {
		control := want(ctx, hc, both, "docs", strings.Repeat("1", 40))
		for _, id := range ids {
			a := want(ctx, hc, both, "docs", id)
			byHash.expectResponse(a, !a.has("PACK") && a.status == control.status && a.withoutID() == control.withoutID())
		}
	}
	refused(private.head, open.Head, open.Base, blobID(foreign), blobID(proposed), blobID(accepted))

	push := rec.check(receipt.Scope, "A push is refused.")
	push.expectProblem(askGit(ctx, hc, both, "docs", "git-receive-pack"), projection.Forbidden)
	a := hc.call(ctx, both, http.MethodPost, gitAddress("docs")+"/git-receive-pack", "0000")
	push.expectResponse(a, a.status/100 == 4)

	recalled := rec.check(receipt.Identity, "A recalled file leaves the Git history too.")
	a = hc.call(ctx, c.admin, http.MethodPost, string(acme)+"/recalls", api.CreateRecall{Path: acceptedFile, Reason: "Git"})
	after, err := clone(ctx, hc, both, "docs")
	if recalled.expectResponse(a, a.ok()) && !recalled.recordError(err) {
		recalled.expect(!after.holds(accepted), "a new clone holds it")
		refused(docs.head)
	}
}

// cloned has the content of every object in a pack, whether or not the head leads to it.
type cloned struct {
	head    string
	objects []byte
}

func (c cloned) holds(text string) bool { return bytes.Contains(c.objects, []byte(text)) }

var advertisedHead = regexp.MustCompile(`([0-9a-f]{40}) HEAD\x00`)

// clone reads the pack with go-git, which shares no code with what wrote it.
func clone(ctx context.Context, hc *httpClient, as credential, project string) (c cloned, err error) {
	a := askGit(ctx, hc, as, project, "git-upload-pack")
	head := advertisedHead.FindSubmatch(a.content)
	if head == nil {
		return c, fmt.Errorf("%v, and no HEAD", a)
	}
	c.head = string(head[1])
	a = want(ctx, hc, as, project, c.head)
	pack, store := bytes.TrimPrefix(a.content, []byte("0008NAK\n")), memory.NewStorage()
	if packfile.UpdateObjectStorage(store, bytes.NewReader(pack)) != nil {
		return c, fmt.Errorf("%v, and no sound pack", a)
	}
	for _, object := range store.Objects {
		reader, _ := object.Reader() // it is in memory
		content, _ := io.ReadAll(reader)
		c.objects = append(c.objects, content...)
	}
	return c, nil
}

func askGit(ctx context.Context, hc *httpClient, as credential, project, service string) response {
	return hc.send(ctx, asGit(request{as: as, method: http.MethodGet, target: gitAddress(project) + "/info/refs?service=" + service}))
}

func want(ctx context.Context, hc *httpClient, as credential, project, id string) response {
	return hc.send(ctx, asGit(request{as: as, method: http.MethodPost, target: gitAddress(project) + "/git-upload-pack", body: "0032want " + id + "\n00000009done\n"}))
}

// asGit sends the token as a password, and asks for a refusal with its code.
func asGit(r request) request {
	r.header = map[string]string{
		"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte("git:"+r.as.bearer)),
		"Content-Type":  "application/x-git-upload-pack-request",
		"Accept":        "application/problem+json",
	}
	return r
}

func blobID(content string) string {
	return plumbing.ComputeHash(plumbing.BlobObject, []byte(content)).String()
}

// withoutID is a response's content, but for the id that each request gets.
func (a response) withoutID() string {
	return strings.ReplaceAll(string(a.content), a.header.Get("X-Request-Id"), "")
}
