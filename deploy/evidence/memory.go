package evidence

import (
	"context"
	"errors"
	"time"

	"github.com/moby/moby/api/types/container"

	"anteroom/deploy/evidence/overload"
	"anteroom/deploy/evidence/receipt"
)

const (
	loadTenantsFile = "loads.json"
	loadsTimeout    = 10 * time.Minute
)

// cappedOptions leave ANTEROOM_MEMORY_LIMIT unset, so the service must learn its limit from the cgroup.
func cappedOptions() containerOptions {
	return containerOptions{
		env: map[string]string{"ANTEROOM_TENANTS_FILE": configDir + "/" + loadTenantsFile, "ANTEROOM_ADMIN_SUBJECTS": overload.Admin},
		// The second figure is memory and swap together.
		host: func(h *container.HostConfig) { h.Memory, h.MemorySwap = overload.MemoryLimit, overload.MemoryLimit },
	}
}

// survivesLoads sends the five loads together to a container with little memory.
func survivesLoads(ctx context.Context, rec recorder, s *fixture) {
	rec = rec.withSetting(capped)
	alive := rec.check(receipt.FailClosed, "Under five loads at once, of pages, uploads, conflicts and searches, the process is not killed.")
	answered := rec.check(receipt.FailClosed, "Each of their requests is answered rightly, if need be after Retry-After, and another tenant and health throughout.")
	in, err := s.start(ctx, cappedOptions())
	if err == nil {
		err = in.requireCap(ctx)
	}
	if err != nil {
		alive.recordError(errors.New(s.redact(err.Error())))
		return
	}
	result, err := in.sendLoads(ctx)
	if answered.recordError(ctx.Err()) {
		return
	}
	if err != nil {
		answered.expect(false, "%s", s.redact(err.Error()))
		// The engine learns of a death a moment after the clients do.
		time.Sleep(2 * time.Second)
	} else {
		answered.expect(true, "")
		answered.note("%d requests took %s, with %d refusals; the slowest answer to a bystander took %s",
			result.Requests, result.Took.Round(time.Second), result.Refusals, result.SlowestBystander.Round(time.Millisecond))
	}
	if state, err := in.container.State(ctx); !alive.recordError(err) {
		alive.expect(state.Running && !state.OOMKilled, "it ended with status %d; killed for its memory: %t", state.ExitCode, state.OOMKilled)
	}
}

// requireCap fails where the engine dropped the limits, as it does if the kernel lacks them.
func (in *instance) requireCap(ctx context.Context) error {
	inspected, err := in.container.Inspect(ctx)
	if err == nil && (inspected.HostConfig.Memory != overload.MemoryLimit || inspected.HostConfig.MemorySwap != overload.MemoryLimit) {
		err = errors.New("this engine cannot limit a container's memory and swap")
	}
	return err
}

func (in *instance) sendLoads(ctx context.Context) (overload.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, loadsTimeout)
	defer cancel()
	sender, err := overload.Prepare(ctx, overload.Service{
		URL: "https://" + publicHost, Transport: in.client.transport, HealthSecret: in.markers.health,
		Token: func(subject string) (string, error) {
			c, err := in.issueToken(ctx, subject, "--kind human --subject "+subject)
			return c.bearer, err
		},
	}, 1, overload.All()...)
	if err != nil {
		return overload.Result{}, err
	}
	return sender.Send(ctx, overload.All()...)
}
