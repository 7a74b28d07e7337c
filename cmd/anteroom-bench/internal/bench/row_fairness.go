package bench

import (
	"errors"
	"sync/atomic"
	"time"

	"anteroom/deploy/evidence/overload"
)

// disturbance is something that another tenant does for a while.
type disturbance struct {
	name  string
	cause func() error
	// bound is how many times the usual a read's p99 may be.
	bound float64
}

// fairnessRow measures one tenant's reads while another misbehaves, beside those of a
// tenant that has a service to itself.
func fairnessRow(r *row) error {
	stuck, err := r.hangingRemote()
	if err != nil {
		return err
	}
	s, err := r.serve(append(overload.Tenants(),
		tenant{id: "quiet"}, tenant{id: "limited", requestsPerSecond: 50}, tenant{id: "default"}, tenant{id: "stuck", remote: stuck.url})...)
	if err != nil {
		return err
	}
	alone, aloneErr := r.workload()
	quiet, quietErr := s.seeded("quiet", r.documents())
	limited, limitedErr := s.seeded("limited", r.documents())
	unlimited, unlimitedErr := s.seeded("default", r.documents())
	hung, hungErr := s.repository("stuck", stuck.changePicker)
	sender, senderErr := overload.Prepare(r.ctx, s.forLoads(), r.Scale)
	if err := errors.Join(aloneErr, quietErr, limitedErr, unlimitedErr, hungErr, senderErr); err != nil {
		return err
	}
	view, err := sender.PrepareReview(r.ctx, 0)
	if err := errors.Join(err, hung.await(), alone.checkAll(), quiet.checkAll()); err != nil {
		return err
	}
	if err := r.rateBesideATrickle(alone, quiet, unlimited); err != nil {
		return err
	}

	turn := r.time(time.Second)
	var refused atomic.Bool
	var views timings
	flood := func(p *repository) func() error {
		requests := p.each(p.read)
		return func() error {
			_, err := r.flood(requests, turn, func(c *connection, q request) error {
				err := c.get(q)
				if errors.Is(err, errRateLimited) && p == limited {
					refused.Store(true)
					return nil
				}
				return err
			})
			return err
		}
	}
	err = r.compareReads(alone, quiet, turn, []disturbance{
		{"another's remote hangs", func() error { return stuck.hold(hung, turn) }, 3},
		{"another floods past its limit of 50/s", flood(limited), 3},
		{"another floods within the default limit", flood(unlimited), 3},
		{"another reloads a large review in 4 tabs", func() error {
			rate, err := r.rate(4, 3*turn, func(int) error { return view(r.ctx) })
			views = append(views, rate)
			return err
		}, 5},
	})
	switch {
	case err != nil:
		return err
	case r.Scale == 1 && stuck.held.Load() == 0:
		return errors.New("no call reached the hanging remote, so it disturbed nothing")
	case r.Scale == 1 && !refused.Load():
		return errors.New("the flood never passed its tenant's limit")
	}
	r.add(figure("views that the 4 tabs got", views.median(), "/s"))
	return nil
}

// rateBesideATrickle measures a busy tenant while another makes two requests a second.
func (r *row) rateBesideATrickle(alone, busy, other *repository) error {
	turn, usual, requests := r.time(time.Second), alone.each(alone.read), busy.each(busy.read)
	rates, err := medians(5, func() (float64, error) { return r.readRate(usual, turn) }, func() (float64, error) {
		trickled := make(chan error, 1)
		go func() {
			_, err := r.rate(1, turn, func(int) error { return errors.Join(other.check(0), r.pause(turn/2)) })
			trickled <- err
		}()
		rate, err := r.readRate(requests, turn)
		return rate, errors.Join(err, <-trickled)
	})
	if err == nil {
		r.add(figure("reads, another makes 2 requests a second", rates[1], "/s").beside("alone", rates[0]).atLeast(0.8))
	}
	return err
}

// compareReads times small reads under each disturbance, and alone, in turns.
func (r *row) compareReads(alone, quiet *repository, turn time.Duration, disturbances []disturbance) error {
	var usual sample
	disturbed := make([]sample, len(disturbances))
	for range 4 {
		if err := usual.take(alone, func() error { return r.pause(turn) }); err != nil {
			return err
		}
		for i, d := range disturbances {
			if err := disturbed[i].take(quiet, d.cause); err != nil {
				return err
			}
		}
	}
	for i, d := range disturbances {
		r.add(figure("read p99, "+d.name, disturbed[i].reads.percentile(99), "ms").beside("usual", usual.reads.percentile(99)).atMost(d.bound))
		// A stall is one slow read however long it lasts, so a p99 alone can miss it.
		r.add(figure("reads made, "+d.name, disturbed[i].rate(), "/s").beside("usual", usual.rate()).atLeast(0.5))
	}
	return nil
}

// sample is reads that were made a millisecond apart.
type sample struct {
	reads timings
	took  time.Duration
}

func (s *sample) rate() float64 { return float64(len(s.reads)) / s.took.Seconds() }

// take reads for as long as meanwhile runs.
func (s *sample) take(p *repository, meanwhile func() error) error {
	requests := p.each(p.read)
	c, err := dial(p.s.r.ctx, requests[0].address)
	if err != nil {
		return err
	}
	defer c.Close()
	began, done := time.Now(), make(chan error, 1)
	go func() { done <- meanwhile() }()
	for {
		time.Sleep(time.Millisecond)
		q := requests[len(s.reads)%len(requests)]
		if err := s.reads.measure(func() error { return c.get(q) }); err != nil || len(done) > 0 {
			s.took += time.Since(began)
			return errors.Join(err, <-done)
		}
	}
}
