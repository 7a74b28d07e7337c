package runner

import (
	"context"
	"errors"
	"time"

	"anteroom/service/api"
	"anteroom/service/runner/policy"
	"anteroom/service/runner/sandbox"
)

const outputChunk = 32 << 10

func (j *job) command(order api.Order) (c sandbox.Command, err error) {
	if j.executed || !order.Size.Valid() || j.Kind == api.OneShot && order.Policy != nil {
		return c, errors.New("the exec does not fit its job")
	}
	j.executed = j.Kind == api.OneShot
	c = sandbox.Command{Args: order.Command, Size: order.Size}
	if c.Plan, err = j.plan.With(order.Policy, policy.Exec, api.Grants{}); err != nil {
		return c, err
	}
	return c, policy.CheckCommand(c.Args)
}

// exec runs one command to its end, within its limits on time and output.
func (s *slot) exec(ctx context.Context, order api.Order) (api.Report, error) {
	command, err := s.job.command(order)
	if err != nil {
		return api.Report{}, err
	}
	process, err := s.job.box.Exec(ctx, command)
	if err != nil {
		return api.Report{}, err
	}
	report, limits := api.Report{Began: true}, command.Plan.Process
	kill := func(limit api.Limit) {
		if !report.Killed {
			report.Killed, report.Limit = true, limit
		}
		process.Kill()
	}

	// A command that does not read, or a service that does not, must not hold up a kill.
	inputs := make(chan []byte, 2*api.InputWindow)
	defer close(inputs)
	go s.writeInput(ctx, process, inputs)
	overLimit, drained := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(drained)
		s.sendOutput(ctx, process, limits.OutputBytes, overLimit)
	}()

	timeout, cancelled := time.After(time.Duration(limits.TimeoutSeconds)*time.Second), ctx.Done()
	for {
		select {
		case <-timeout:
			kill(api.TimeLimit)
		case <-overLimit:
			kill(api.OutputLimit)
		case <-cancelled:
			cancelled = nil
			kill("")
		case order := <-s.orders:
			switch {
			case order.Verb == api.VerbInput && trySend(inputs, order.Input):
			case order.Verb == api.VerbResize && order.Size.Valid():
				_ = process.Resize(order.Size) // it may have just ended
			default: // a kill, or something that is not the protocol
				kill("")
			}
		case <-drained:
			exit, err := process.Wait()
			if report.ExitCode = exit.Code; exit.OutOfMemory && !report.Killed {
				report.Killed, report.Limit = true, api.MemoryLimit
			}
			return report, err
		}
	}
}

func (s *slot) writeInput(ctx context.Context, process sandbox.Process, inputs <-chan []byte) {
	for input := range inputs {
		if _, err := process.Write(input); err == nil {
			s.send(ctx, api.Report{Verb: api.VerbInput})
		}
	}
}

// sendOutput sends at most remaining bytes of the output, signals overLimit if there
// are more, and reads on to the end.
func (s *slot) sendOutput(ctx context.Context, process sandbox.Process, remaining int64, overLimit chan<- struct{}) {
	buffer := make([]byte, outputChunk)
	for {
		n, err := process.Read(buffer)
		if remaining >= 0 && n > 0 {
			s.send(ctx, api.Report{Verb: api.VerbOutput, Output: buffer[:min(int64(n), remaining)]})
			if remaining -= int64(n); remaining < 0 {
				overLimit <- struct{}{}
			}
		}
		if err != nil {
			return
		}
	}
}
