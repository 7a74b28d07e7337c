package runner

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/runner/policy"
	"anteroom/service/runner/sandbox"
)

const releaseTimeout = time.Minute

// job is a run that has a sandbox.
type job struct {
	*api.Job
	plan    policy.Plan
	box     sandbox.Sandbox
	record  string
	started bool
	// executed is set once a one-shot run's command has been given.
	executed bool
}

// checkJob repeats the service's checks, against what this runner's operator allows.
func (s *slot) checkJob(j *api.Job) (sandbox.Spec, error) {
	spec := sandbox.Spec{Image: j.Image, Files: j.Files, Mounts: map[string]string{}}
	err := policy.CheckSandbox(j.Kind, j.Backend, j.Image)
	if err != nil {
		return spec, err
	}
	if spec.Plan, err = policy.Closed().With(j.Policy, policy.PhaseOf(j.Kind), s.grants()[j.Tenant]); err != nil {
		return spec, err
	}
	hello, _ := s.currentHello()
	if !slices.ContainsFunc(hello.Sandboxes, func(r api.SandboxReport) bool {
		return r.Backend == j.Backend && r.Image == j.Image && r.Obstacle() == ""
	}) {
		return spec, projection.Fail(projection.ExecutionUnavailable, "The runner has no working sandbox with that back end and image.")
	}
	for _, f := range j.Files {
		if !fs.ValidPath(f.Path) || f.Path == "." {
			return spec, projection.Fail(projection.UnsafePath, "A file would lie outside the worktree.").At(f.Path)
		}
	}
	for _, name := range spec.Plan.Filesystem.Mounts {
		spec.Mounts[name] = s.Mounts[j.Tenant][name]
	}
	return spec, nil
}

func (s *slot) provision(ctx context.Context, j *api.Job) error {
	spec, err := s.checkJob(j)
	if err != nil {
		return err
	}
	record, err := s.state.recordSandbox(j)
	if err != nil {
		return err
	}
	box, err := s.sandboxes.backend(j.Backend).Provision(ctx, spec)
	if err != nil {
		_ = os.Remove(record) // at worst, a clean-up is reported for nothing
		return err
	}
	s.job = &job{Job: j, plan: spec.Plan, box: box, record: record}
	s.Log.Info("sandbox made", "tenant", j.Tenant, "run", j.Run, "backend", j.Backend)
	return nil
}

func (j *job) start(ctx context.Context) error {
	err := j.box.Start(ctx)
	j.started = err == nil
	return err
}

func (j *job) stop(ctx context.Context) error {
	err := j.box.Stop(ctx)
	j.started = err != nil
	return err
}

func (j *job) collect(ctx context.Context, paths []string) ([]api.SandboxFile, error) {
	archive, err := j.box.Archive(ctx)
	if err != nil {
		return nil, err
	}
	return changes(j.Files, archive, paths)
}

// release destroys the slot's sandbox, even if ctx has ended. If that fails, its
// record stays for the next start.
func (s *slot) release(ctx context.Context) error {
	j := s.job
	if j == nil {
		return nil
	}
	s.job = nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := j.box.Close(ctx); err != nil {
		return sandbox.Unavailable(api.ReasonCleanupFailed, err)
	}
	s.Log.Info("sandbox removed", "tenant", j.Tenant, "run", j.Run)
	return os.Remove(j.record)
}
