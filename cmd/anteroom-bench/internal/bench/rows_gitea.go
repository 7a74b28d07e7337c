package bench

import (
	"errors"
	"time"
)

// workload starts a service with the same documents as Gitea has.
func (r *row) workload() (*repository, error) {
	s, err := r.serve(tenant{id: "acme"})
	if err != nil {
		return nil, err
	}
	return s.seeded("acme", r.documents())
}

// addBesideGitea adds a figure, with Gitea's if there is one.
func (r *row) addBesideGitea(f Figure, measure func(*gitea) (float64, error)) error {
	if r.gitea == nil {
		f.AtLeast, f.AtMost = nil, nil
		r.add(f)
		return nil
	}
	value, err := measure(r.gitea)
	if err == nil {
		r.add(f.beside("Gitea", value))
	}
	return err
}

func memoryRow(r *row) error {
	p, err := r.workload()
	if err != nil {
		return err
	}
	p.s.stop()
	if err := errors.Join(p.s.start(), p.await(), r.pause(r.time(2*time.Second))); err != nil {
		return err
	}
	resident, err := megabytes(p.s.process.Pid, "VmRSS")
	if err != nil {
		return err
	}
	return r.addBesideGitea(figure("resident after start and one read", resident, "MB").atMost(0.25),
		func(g *gitea) (float64, error) { return megabytes(g.Pid(), "VmRSS") })
}

func cycleRow(r *row) error {
	p, err := r.workload()
	if err != nil {
		return err
	}
	median := func(d time.Duration, cycle func() error) (float64, error) {
		if err := cycle(); err != nil { // warms up
			return 0, err
		}
		var took timings
		if _, err := r.rate(1, r.time(d), func(int) error { return took.measure(cycle) }); err != nil {
			return 0, err
		}
		return took.median(), nil
	}
	ours, err := median(4*time.Second, func() error { return p.cycle(0) })
	if err := errors.Join(err, p.checkAll()); err != nil {
		return err
	}
	r.add(figure("median cycle, 1 client", ours, "ms"))
	return r.addBesideGitea(figure("cycles, 1 client", 1000/ours, "/s").atLeast(100), func(g *gitea) (float64, error) {
		theirs, err := median(12*time.Second, func() error { return g.cycle(r, 0, 100*time.Millisecond) })
		return 1000 / theirs, err
	})
}

func concurrentRow(r *row) error {
	p, err := r.workload()
	if err != nil {
		return err
	}
	ours, err := r.rate(clients, r.time(5*time.Second), p.cycle)
	if err := errors.Join(err, p.checkAll()); err != nil {
		return err
	}
	return r.addBesideGitea(figure("cycles, 8 clients, none failed or retried", ours, "/s").atLeast(200), func(g *gitea) (float64, error) {
		g.retries.Store(0)
		// Retrying sooner than once a second lowers Gitea's throughput.
		theirs, err := r.rate(clients, r.time(20*time.Second), func(client int) error { return g.cycle(r, client, time.Second) })
		r.report.note("With 8 clients, Gitea's merges were retried %d times.", g.retries.Load())
		return theirs, err
	})
}

func readsRow(r *row) error {
	const measure = "reads, 16 connections"
	p, err := r.workload()
	if err != nil {
		return err
	}
	bare, err := r.serveBare(p.read())
	if err != nil {
		return err
	}
	// In turns, so that other load on the machine affects both alike.
	const turns = 5
	var rates [2]float64
	for range turns {
		for i, q := range []request{p.read(), bare} {
			rate, err := r.readRate(q, r.time(time.Second))
			if err != nil {
				return err
			}
			rates[i] += rate / turns
		}
	}
	r.add(figure(measure, rates[0], "/s").beside("bare handler", rates[1]).atLeast(0.4))
	if r.gitea == nil {
		return nil
	}
	return r.addBesideGitea(figure(measure, rates[0], "/s").atLeast(150),
		func(g *gitea) (float64, error) { return r.readRate(g.read(), r.time(5*time.Second)) })
}
