// Package githttp serves each project's derived repository by Git's smart HTTP, read-only.
//
// It speaks version 0 of the protocol, which every client knows and which stock Git falls
// back to. With one branch to list, version 2 would only add a request.
package githttp

import (
	"strings"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/marketplace"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/transport/request"
)

// There is no filter and no deepen-not, so Git does without the one and refuses the other by name.
const capabilities = "multi_ack_detailed no-done thin-pack side-band-64k no-progress shallow deepen-since deepen-relative " +
	"allow-reachable-sha1-in-want symref=HEAD:" + marketplace.Branch + " object-format=sha1 agent=anteroom"

type transport struct {
	repositories registry.Opener
	projector    *projection.Projector
}

// Handlers answers the rows for Git.
func Handlers(repositories registry.Opener, projector *projection.Projector) request.Handlers {
	t := transport{repositories, projector}
	return request.Handlers{"git.refs": request.InRepository(repositories, advertise), "git.fetch": t.fetch}
}

func project(r *routeallow.Request) string { return strings.TrimSuffix(r.Param("project"), ".git") }

func advertise(r *routeallow.Request, h *registry.Handle) (projection.Response, error) {
	switch r.Query.Get("service") {
	case "git-upload-pack":
	case "git-receive-pack":
		return projection.Response{}, projection.Fail(projection.Forbidden,
			"This address is read-only: a change counts once a person has accepted it.\n"+
				"To propose one, run anteroom sync in your own checkout, edit the files there, and run\n"+
				"    anteroom propose -m TITLE\n"+
				"An agent can call the MCP tool propose_change.")
	default:
		return projection.Response{}, projection.Fail(projection.InvalidRequest,
			"Only Git's smart HTTP is served, with service=git-upload-pack. If GIT_SMART_HTTP is set, unset it.").In("service")
	}
	derived, err := marketplace.Open(r.Context(), h, project(r))
	if err != nil {
		return projection.Response{}, err
	}
	var out packets
	out.line("# service=git-upload-pack")
	out.flush()
	out.line("%s HEAD\x00%s", derived.Head, capabilities)
	out.line("%s %s", derived.Head, marketplace.Branch)
	out.flush()
	return projection.Git("application/x-git-upload-pack-advertisement", out), nil
}

// fetch answers one round of a fetch. Git drops the body of a failed POST, so a failure that it
// can meet after the advertisement is told in the protocol.
func (t transport) fetch(r *routeallow.Request, caller *identity.Caller) (projection.Response, error) {
	response, err := request.InRepository(t.repositories, t.round)(r, caller)
	switch projection.CodeOf(err) {
	case "", projection.Forbidden, projection.NotFound, projection.InvalidRequest, projection.TooLarge:
		return response, err
	}
	var out packets
	out.line("ERR %s", t.projector.Problem(r.ID, err).Text())
	return projection.Git(resultType, out), nil
}
