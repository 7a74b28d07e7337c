package bench

import (
	"errors"
	"fmt"
	"os"
)

// remote makes a repository behind git http-backend, and a service for it that
// has not been started.
func (r *row) remote(e *changePicker, commits int) (p *repository, gitURL string, err error) {
	if gitURL, err = r.serveGit(); err != nil {
		return nil, "", err
	}
	if err := r.bareRepository("docs", e, commits); err != nil {
		return nil, "", err
	}
	s, err := r.configure(tenant{id: "acme", remote: gitURL + "/docs.git"})
	if err != nil {
		return nil, "", err
	}
	p, err = s.repository("acme", e)
	return p, gitURL, err
}

func remoteRow(r *row) error {
	p, gitURL, err := r.remote(newChangePicker(r.documents()), 1)
	if err != nil {
		return err
	}
	control := newChangePicker(r.documents())
	if err := errors.Join(r.bareRepository("twin", control, 1), r.git(nil, "clone", gitURL+"/twin.git", "clone"), p.s.start()); err != nil {
		return err
	}
	if err := p.await(); err != nil {
		return err
	}
	var accepts, pushes timings
	for range r.size(30) {
		took, err := p.land(p.next(0))
		accepts.add(took)
		err = errors.Join(err, r.commit("clone", control.next(0)), pushes.measure(func() error { return r.git(nil, "-C", "clone", "push") }))
		if err != nil {
			return err
		}
	}
	// Both remotes took the same changes, so they must hold the same files.
	if err := errors.Join(r.git(nil, "-C", "clone", "fetch", gitURL+"/docs.git", "main"), r.git(nil, "-C", "clone", "diff", "--quiet", "FETCH_HEAD")); err != nil {
		return fmt.Errorf("the remote does not hold what was accepted: %w", err)
	}
	r.add(figure("median accept on git http-backend", accepts.median(), "ms").beside("git push", pushes.median()).atMost(2))
	return nil
}

// refsRow compares what the remote sends after many decided proposals and after few.
func refsRow(r *row) error {
	p, _, err := r.remote(newChangePicker(r.documents()), 1)
	if err != nil {
		return err
	}
	if err := p.s.start(); err != nil {
		return err
	}
	if err := p.await(); err != nil {
		return err
	}
	kilobytesOf := func(work func() error) func() (float64, error) {
		return func() (float64, error) {
			before := r.fromRemote.Load()
			err := work()
			return float64(r.fromRemote.Load()-before) / 1e3, err
		}
	}
	poll := kilobytesOf(func() error { _, err := p.person.Refresh(r.ctx); return err })
	cycle := kilobytesOf(func() error { return p.cycle(0) })
	// The newest closed proposals keep their refs, and go in batches. So each figure is
	// a mean over several batches, with the traffic of moving them.
	decided := 0
	after := func(proposals int) (means [2]float64, err error) {
		for ; err == nil && decided < proposals; decided++ {
			if decided%2 == 0 {
				err = p.cycle(0)
			} else {
				err = p.withdrawOne(decided)
			}
		}
		rounds := r.size(48)
		for i := 0; err == nil && i < rounds; i, decided = i+1, decided+1 {
			polled, pollErr := poll()
			cycled, cycleErr := cycle()
			means, err = [2]float64{means[0] + polled/float64(rounds), means[1] + cycled/float64(rounds)}, errors.Join(pollErr, cycleErr)
		}
		return means, err
	}
	some, lots := r.size(50), r.size(500)
	few, err := after(some)
	if err != nil {
		return err
	}
	many, err := after(lots)
	if err := errors.Join(err, p.checkAll()); err != nil {
		return err
	}
	for i, what := range []string{"poll", "cycle"} {
		if few[i] == 0 || many[i] == 0 {
			return fmt.Errorf("a %s did not reach the remote, so nothing was measured", what)
		}
		r.add(figure(fmt.Sprintf("from the remote for a %s, %d proposals decided", what, lots), many[i], "KB").beside(fmt.Sprint("after ", some), few[i]).atMost(1.5))
	}
	return nil
}

func (p *repository) withdrawOne(version int) error {
	proposal, err := p.propose([]document{{number: len(p.documents), version: version}}, true)
	if err == nil {
		_, err = p.agent.Withdraw(p.s.r.ctx, proposal.ID, proposal.Head)
	}
	return err
}

func importRow(r *row) error {
	e, commits := newChangePicker(10*r.documents()), r.size(5000)
	gitURL, err := r.serveGit()
	if err := errors.Join(err, r.bareRepository("docs", e, commits)); err != nil {
		return err
	}
	clone := func() (float64, error) {
		defer os.RemoveAll(r.dir + "/clone")
		return milliseconds(func() error { return r.git(nil, "clone", gitURL+"/docs.git", "clone") })
	}
	var peak memory
	firstImport := func() (float64, error) {
		s, err := r.configure(tenant{id: "acme", remote: gitURL + "/docs.git"})
		if err != nil {
			return 0, err
		}
		defer os.RemoveAll(s.dir)
		defer s.stop()
		s.limitMemory()
		p := s.asPerson("acme", e)
		took, err := milliseconds(func() error {
			if err := s.start(); err != nil {
				return err
			}
			return peak.watch(s, p.await)
		})
		for i := 0; err == nil && i < len(e.documents); i += 7 {
			err = p.check(i)
		}
		return took, err
	}
	took, err := medians(r.size(5), firstImport, clone)
	if err != nil {
		return err
	}
	r.add(figure(fmt.Sprintf("start to first read, %d files, %d commits", len(e.documents), commits), took[0]/1000, "s").
		beside("git clone", took[1]/1000).atMost(1.5))
	r.addMemory("import", peak)
	return nil
}
