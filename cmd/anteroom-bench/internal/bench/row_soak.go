package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"anteroom/service/api"
)

type gauges struct{ heap, goroutines, descriptors float64 }

func (s *service) gauges() (g gauges, err error) {
	text, err := s.health.Metrics(s.r.ctx)
	if err != nil {
		return g, err
	}
	for name, value := range map[string]*float64{"go_memstats_heap_alloc_bytes": &g.heap, "go_goroutines": &g.goroutines, "process_open_fds": &g.descriptors} {
		_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
		if _, err := fmt.Sscan(rest, value); err != nil {
			return g, fmt.Errorf("/metrics has no %s", name)
		}
	}
	g.heap /= 1e6
	return g, nil
}

// soakRow runs a steady mix, and compares the lowest readings of the last fifth with
// those of the middle one, by when the caches have filled. Garbage and requests in
// flight come and go; only a leak raises the minimum.
func soakRow(r *row) error {
	onRemote := newChangePicker(r.documents())
	gitURL, err := r.serveGit()
	if err := errors.Join(err, r.bareRepository("docs", onRemote, 1)); err != nil {
		return err
	}
	s, err := r.serve(tenant{id: "embedded"}, tenant{id: "remote", remote: gitURL + "/docs.git"})
	if err != nil {
		return err
	}
	embedded, embeddedErr := s.seeded("embedded", r.documents())
	remote, remoteErr := s.repository("remote", onRemote)
	if err := errors.Join(embeddedErr, remoteErr, remote.await()); err != nil {
		return err
	}
	var minima [5]gauges
	rounds := 0
	for i := range minima {
		minimum := gauges{math.Inf(1), math.Inf(1), math.Inf(1)}
		_, err := r.rate(1, r.time(r.Soak)/time.Duration(len(minima)), func(int) error {
			p := embedded
			if rounds++; rounds%20 == 0 {
				p = remote
			}
			err := errors.Join(p.mix(rounds), r.pause(20*time.Millisecond))
			now, gaugeErr := s.gauges()
			minimum = gauges{min(minimum.heap, now.heap), min(minimum.goroutines, now.goroutines), min(minimum.descriptors, now.descriptors)}
			return errors.Join(err, gaugeErr)
		})
		if err != nil {
			return err
		}
		minima[i] = minimum
	}
	middle, last := minima[2], minima[4]
	r.add(figure("heap at the end", last.heap, "MB").beside("middle", middle.heap).atMost(1.1))
	r.add(figure("goroutines at the end", last.goroutines, "live").beside("middle", middle.goroutines).atMost(1.1))
	r.add(figure("descriptors at the end", last.descriptors, "open").beside("middle", middle.descriptors).atMost(1.1))
	r.report.note("The soak ran %d rounds in %s: each a cycle, a withdrawn draft, 20 reads, a new connection and an abandoned wait.", rounds, r.time(r.Soak))
	return errors.Join(embedded.checkAll(), remote.checkAll())
}

func (p *repository) mix(round int) error {
	r := p.s.r
	draft, err := p.propose([]document{{number: len(p.documents), version: round}}, false)
	if err != nil {
		return err
	}
	_, err = p.agent.Withdraw(r.ctx, draft.ID, draft.Head)
	err = errors.Join(err, p.cycle(round%clients))
	for i := 0; err == nil && i < 20; i++ {
		err = p.check((20*round + i) % len(p.documents))
	}
	if err != nil {
		return err
	}
	events, err := p.agent.Events(r.ctx, api.Page{}, 0)
	if err != nil {
		return err
	}
	shortCtx, cancel := context.WithTimeout(r.ctx, 2*time.Millisecond)
	defer cancel()
	_, _ = p.agent.Events(shortCtx, api.Page{Cursor: events.Next}, 20*time.Second) // the client leaves first
	return getOnce(r.ctx, p.read(p.documents[0]))
}
