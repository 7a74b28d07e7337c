package servicetest

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"anteroom/service/api"
)

// WithExecution is o with a runner secret.
func WithExecution(o Options) Options {
	o.Env = map[string]string{"ANTEROOM_RUNNER_SECRET": rand.Text() + rand.Text()}
	return o
}

// Runner starts the real anteroom-runner for the usual tenant, and returns once it
// has reported its probes. A second one of the same name has the first's state.
func (s *Service) Runner(name string, environ []string, args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := exec.Command(Program(s.t, "anteroom-runner"), append(args, "--state-dir", filepath.Join(s.Dir, "runner-"+name))...)
	token := Must(s.Issuer.Runner(name, []string{Tenant}, 0))(s.t).Bearer
	cmd.Env, cmd.Stderr = slices.Concat(os.Environ(), environ, []string{"ANTEROOM_URL=" + s.URL, "ANTEROOM_TOKEN=" + token}), &s.log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
			_ = cmd.Wait()
		}
	})
	admin := s.As(Admin)
	Eventually(s.t, "the runner "+name, func() bool {
		return slices.ContainsFunc(Must(admin.Runners(s.t.Context()))(s.t).Runners, func(r api.Runner) bool { return r.Name == name })
	})
	return cmd
}

// ApproveRun confirms a run with its challenge.
func (m Member) ApproveRun(id string) api.Run {
	m.t.Helper()
	ctx := m.t.Context()
	return Must(m.Run(id).Approve(ctx, Must(m.Run(id).Challenge(ctx))(m.t).Challenge))(m.t)
}
