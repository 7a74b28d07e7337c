package routeallow

import (
	"errors"
	"net/http"
	"strings"

	"anteroom/projection"
)

// gitDiscovery ends the path of Git's first request, whatever address it was given.
const gitDiscovery = "/info/refs"

func isGitDiscovery(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, gitDiscovery)
}

// serve has the projector write an answer. A failure for Git is plain text, unless the client asks for JSON.
func (rt *router[C]) serve(w http.ResponseWriter, r *http.Request, operation string, git bool, answer func(id string) (projection.Response, error)) {
	if !git || strings.Contains(r.Header.Get("Accept"), "json") {
		rt.Projector.Serve(w, r, operation, answer)
		return
	}
	rt.Projector.Serve(w, r, operation, func(id string) (projection.Response, error) {
		response, err := answer(id)
		if err != nil {
			return rt.Projector.ForGit(id, forPeople(err)), nil
		}
		return response, nil
	})
}

// forPeople adds the next step to the failures that have none, as nothing else stands between Git and its user.
func forPeople(err error) error {
	e, ok := errors.AsType[*projection.Error](err)
	switch {
	case ok && e.Code == projection.Unauthenticated:
		return projection.Fail(e.Code, "%s\nTo get one that renews itself, run anteroom login and then anteroom setup.", e.Detail)
	case ok && e.Code == projection.NotFound:
		return projection.Fail(e.Code, "There is no such project, or this token does not reach it. The address is /git/TENANT/REPOSITORY/PROJECT.git.")
	}
	return err
}
