package bench

import (
	"errors"
	"time"
)

// workload starts a service with the same documents as Gitea has.
func (r *row) workload() (*repository, error) { return r.alone(newChangePicker(r.documents())) }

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
	return r.addBesideGitea(figure("cycles, 1 client", 1000/ours, "/s").atLeast(265), func(g *gitea) (float64, error) {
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
	const measure = "reads, 4 tenants, 16 connections"
	single, err := r.workload()
	if err != nil {
		return err
	}
	bare, bareErr := r.serveBare(single)
	names := []string{"one", "two", "three", "four"}
	s, err := r.serve(tenant{id: names[0]}, tenant{id: names[1]}, tenant{id: names[2]}, tenant{id: names[3]})
	if err := errors.Join(bareErr, err); err != nil {
		return err
	}
	var shared []request
	for _, name := range names {
		p, err := s.seeded(name, r.documents())
		if err != nil {
			return err
		}
		shared = append(shared, p.each(p.read)...)
	}
	rateOf := func(requests []request) func() (float64, error) {
		return func() (float64, error) { return r.readRate(requests, r.time(time.Second)) }
	}
	rates, err := medians(7, rateOf(bare), rateOf(single.each(single.read)), rateOf(shared))
	if err != nil {
		return err
	}
	r.add(figure("reads, 1 tenant, 16 connections", rates[1], "/s").beside("bare handler", rates[0]).atLeast(0.55))
	r.add(figure(measure, rates[2], "/s").beside("bare handler", rates[0]).atLeast(0.55))
	r.report.note("Each read is of any of a tenant's %d documents.", r.documents())
	if r.gitea == nil {
		return nil
	}
	return r.addBesideGitea(figure(measure, rates[2], "/s").atLeast(150),
		func(g *gitea) (float64, error) { return r.readRate(g.each(g.read), r.time(5*time.Second)) })
}
