package bench

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// hangingServer is a remote that can be made to stop answering.
type hangingServer struct {
	*changePicker
	url   string
	until atomic.Pointer[context.Context]
	held  atomic.Int64
}

func (r *row) hangingRemote() (*hangingServer, error) {
	h := &hangingServer{changePicker: newChangePicker(r.documents())}
	gitURL, err := r.serveGit()
	if err := errors.Join(err, r.bareRepository("stuck", h.changePicker, 1)); err != nil {
		return nil, err
	}
	behind, _ := url.Parse(gitURL)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		until := h.until.Load()
		if until == nil {
			proxy.ServeHTTP(w, q)
			return
		}
		_, _ = io.Copy(io.Discard, q.Body)
		h.held.Add(1)
		<-(*until).Done()
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	r.cleanup(server.Close)
	h.url = server.URL + "/stuck.git"
	return h, nil
}

// hold has a tenant's clients wait on its remote for d.
func (h *hangingServer) hold(p *repository, d time.Duration) error {
	ctx, cancel := context.WithTimeout(p.s.r.ctx, d)
	defer cancel()
	h.until.Store(&ctx)
	var group errgroup.Group
	for range connections {
		group.Go(func() error {
			_, _ = p.person.Refresh(ctx) // it cannot succeed
			return nil
		})
	}
	return group.Wait()
}
