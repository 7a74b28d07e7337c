package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"anteroom/service/api"
	"anteroom/service/runner/sandbox"
	"anteroom/service/runner/sandbox/bubblewrap"
	"anteroom/service/runner/sandbox/docker"
)

// sandboxes are the back ends that the operator chose.
type sandboxes struct {
	Options
	backends []sandbox.Backend
	// swept holds the back ends that are rid of what an earlier process left. Only
	// probe touches it.
	swept map[api.Backend]bool
}

func newSandboxes(o Options, owner string) (*sandboxes, error) {
	s := &sandboxes{Options: o, swept: map[api.Backend]bool{}}
	for _, name := range o.Backends {
		backend := bubblewrap.New(owner)
		if name == api.Docker {
			var err error
			if backend, err = docker.New(owner); err != nil {
				return nil, fmt.Errorf("DOCKER_HOST: %w", err)
			}
		}
		s.backends = append(s.backends, backend)
	}
	return s, nil
}

// Probe tries every back end and image once. It needs no service and no state.
func Probe(ctx context.Context, o Options) (api.RunnerReport, error) {
	s, err := newSandboxes(o, rand.Text())
	if err != nil {
		return api.RunnerReport{}, err
	}
	return s.probe(ctx), nil
}

func (s *sandboxes) probe(ctx context.Context) api.RunnerReport {
	mounts := map[string]string{}
	for tenant, named := range s.Mounts {
		for name, path := range named {
			mounts[tenant+"."+name] = path
		}
	}
	report := api.RunnerReport{AppleContainer: sandbox.ProbeApple(ctx)}
	for _, backend := range s.backends {
		// Until a sweep has worked the back end gets no run, so a sweep never removes a live one.
		if !s.swept[backend.Name()] {
			err := backend.Sweep(ctx)
			if s.swept[backend.Name()] = err == nil; err != nil {
				s.Log.Warn("old sandboxes could not be removed", "backend", backend.Name(), "cause", err)
			}
		}
		for _, image := range s.images(backend.Name()) {
			found, err := sandbox.Probe(ctx, backend, image, mounts)
			if err != nil {
				s.Log.Warn("a probe failed", "backend", backend.Name(), "image", image, "cause", err)
			}
			if !s.swept[backend.Name()] {
				i := slices.IndexFunc(found.Capabilities, func(c api.Capability) bool { return c.Probe == api.ProbeCleanup })
				found.Capabilities[i] = sandbox.Capability(api.ProbeCleanup, api.ReasonCleanupFailed)
			}
			report.Sandboxes = append(report.Sandboxes, found)
		}
	}
	return report
}

func (s *sandboxes) images(backend api.Backend) []string {
	if backend == api.Docker {
		return s.Images
	}
	return []string{""}
}

func (s *sandboxes) backend(name api.Backend) sandbox.Backend {
	return s.backends[slices.Index(s.Backends, name)]
}
