package bench

import (
	"errors"
	"fmt"
	"time"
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

func importRow(r *row) error {
	files, commits := 10*r.documents(), r.size(5000)
	p, gitURL, err := r.remote(newChangePicker(files), commits)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := r.git(nil, "clone", gitURL+"/docs.git", "clone"); err != nil {
		return err
	}
	cloning := time.Since(began)
	began = time.Now()
	if err := p.s.start(); err != nil {
		return err
	}
	if err := p.await(); err != nil {
		return err
	}
	importing := time.Since(began)
	peak, peakErr := megabytes(p.s.process.Pid, "VmHWM")
	disk, diskErr := diskMegabytes(p.s.dir + "/data")
	cloneDisk, cloneErr := diskMegabytes(r.dir + "/clone")
	if err := errors.Join(peakErr, diskErr, cloneErr, p.checkAll()); err != nil {
		return err
	}
	r.add(figure(fmt.Sprintf("start to first read, %d files, %d commits", files, commits), importing.Seconds(), "s").
		beside("git clone", cloning.Seconds()).atMost(2))
	r.add(figure("disk", disk, "MB").beside("git clone", cloneDisk))
	r.add(figure("peak resident, mapped file included", peak, "MB"))
	return nil
}
