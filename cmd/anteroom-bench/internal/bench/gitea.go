package bench

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"anteroom/service/giteatest"
)

const giteaRepository = "/repos/ada/docs"

// gitea is the peer, with the workload's repository. Rows share one.
type gitea struct {
	*giteatest.Gitea
	*changePicker
	person, agent     string
	branches, retries atomic.Int64
}

func (r *row) startGitea() (_ *gitea, err error) {
	server, err := giteatest.Start(r.ctx, r.Gitea)
	if err != nil {
		return nil, err
	}
	g := &gitea{Gitea: server, changePicker: newChangePicker(r.documents())}
	if err := g.setUp(r); err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return g, nil
}

func (g *gitea) setUp(r *row) (err error) {
	if g.person, err = g.AddUser(r.ctx, "ada"); err != nil {
		return err
	}
	if g.agent, err = g.AddUser(r.ctx, "agent"); err != nil {
		return err
	}
	var about struct{ Version string }
	if err := errors.Join(
		g.Call(r.ctx, g.person, http.MethodGet, "/version", nil, &about),
		g.Call(r.ctx, g.person, http.MethodPost, "/user/repos", object{"name": "docs", "private": true, "default_branch": "main"}, nil),
		g.Call(r.ctx, g.person, http.MethodPut, giteaRepository+"/collaborators/agent", object{"permission": "write"}, nil),
		r.bareRepository("gitea", g.changePicker, 1),
	); err != nil {
		return err
	}
	r.report.note("Gitea is %s, with SQLite.", about.Version)
	if err := r.git(nil, "-C", "gitea.git", "push", strings.Replace(g.URL, "://", "://ada:"+g.person+"@", 1)+"/ada/docs.git", "main"); err != nil {
		return err
	}
	// It takes in a push in the background.
	for g.Call(r.ctx, g.agent, http.MethodGet, giteaRepository+"/raw/"+document{}.path(), nil, nil) != nil {
		if err := r.pause(100 * time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func (g *gitea) close() {
	if g != nil {
		_ = g.Close()
	}
}

type object = map[string]any

// cycle proposes, approves and merges. Gitea refuses a merge until it has
// checked it, or when another got in first; then the client waits and retries.
func (g *gitea) cycle(r *row, client int, wait time.Duration) error {
	branch := fmt.Sprint("change-", g.branches.Add(1))
	var files []object
	for _, d := range g.next(client) {
		before := plumbing.ComputeHash(plumbing.BlobObject, d.previous().content())
		files = append(files, object{"operation": "update", "path": d.path(), "sha": before.String(), "content": d.content()})
	}
	err := g.Call(r.ctx, g.agent, http.MethodPost, giteaRepository+"/contents",
		object{"branch": "main", "new_branch": branch, "message": "Change", "files": files}, nil)
	if err != nil {
		return err
	}
	var pull struct {
		Number int
		Head   struct{ SHA string }
	}
	err = g.Call(r.ctx, g.agent, http.MethodPost, giteaRepository+"/pulls", object{"base": "main", "head": branch, "title": "Change"}, &pull)
	if err != nil {
		return err
	}
	at := fmt.Sprint(giteaRepository, "/pulls/", pull.Number)
	err = g.Call(r.ctx, g.person, http.MethodPost, at+"/reviews", object{"event": "APPROVED", "commit_id": pull.Head.SHA}, nil)
	for err == nil {
		err = g.Call(r.ctx, g.person, http.MethodPost, at+"/merge", object{"Do": "squash", "head_commit_id": pull.Head.SHA}, nil)
		statusErr, ok := errors.AsType[*giteatest.StatusError](err)
		if !ok || statusErr.Status != http.StatusMethodNotAllowed && statusErr.Status != http.StatusConflict && statusErr.Status != http.StatusInternalServerError {
			break
		}
		g.retries.Add(1)
		err = r.pause(wait)
	}
	return err
}

func (g *gitea) read(d document) request {
	return newRequest(g.URL, "/api/v1"+giteaRepository+"/raw/"+d.path(), "token "+g.agent, d.content())
}
