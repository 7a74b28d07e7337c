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

// fairnessRow measures one tenant's reads while another misbehaves.
func fairnessRow(r *row) error {
	const limit = 200
	stuck, err := r.hangingRemote()
	if err != nil {
		return err
	}
	s, err := r.serve(tenant{id: "quiet"}, tenant{id: "limited", requestsPerSecond: limit}, tenant{id: "default"}, tenant{id: "stuck", remote: stuck.url})
	if err != nil {
		return err
	}
	quiet, quietErr := s.seeded("quiet", r.documents())
	limited, limitedErr := s.seeded("limited", r.documents())
	unlimited, unlimitedErr := s.seeded("default", r.documents())
	hung, hungErr := s.repository("stuck", stuck.changePicker)
	if err := errors.Join(quietErr, limitedErr, unlimitedErr, hungErr); err != nil {
		return err
	}
	if err := hung.await(); err != nil {
		return err
	}
	reader, err := r.dial(quiet.read())
	if err != nil {
		return err
	}
	defer reader.Close()
	turn := r.time(time.Second)
	flood := func(p *repository) func() error {
		return func() error {
			_, err := r.readRate(p.read(), turn, http.StatusTooManyRequests)
			return err
		}
	}
	scenarios := []struct {
		measure string
		cause   func() error
		took    timings
	}{
		{cause: func() error { return nil }},
		{measure: "read p99, another's remote hangs", cause: func() error { return stuck.hold(hung, turn) }},
		{measure: "read p99, another floods past its limit of 200/s", cause: flood(limited)},
		{measure: "read p99, another floods within the default limit", cause: flood(unlimited)},
	}
	for range 4 {
		for i := range scenarios {
			var group errgroup.Group
			group.Go(scenarios[i].cause)
			_, err := r.rate(1, turn, func(int) error {
				time.Sleep(time.Millisecond)
				return scenarios[i].took.measure(func() error { return reader.get() })
			})
			if err := errors.Join(err, group.Wait()); err != nil {
				return err
			}
		}
	}
	if r.Scale == 1 && stuck.held.Load() == 0 {
		return errors.New("no call reached the hanging remote, so nothing was measured")
	}
	for _, t := range scenarios[1:] {
		r.add(figure(t.measure, t.took.percentile(99), "ms").beside("usual", scenarios[0].took.percentile(99)).atMost(3))
	}
	return nil
}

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
