package bench

import (
	"errors"
	"fmt"

	"anteroom/deploy/evidence/overload"
)

// overloadRow sends each heavy load alone, and then all together, under a memory limit.
func overloadRow(r *row) error {
	s, err := r.configure(overload.Tenants()...)
	if err != nil {
		return err
	}
	s.limitMemory()
	if err := s.start(); err != nil {
		return err
	}
	all := overload.All()
	var sender *overload.Sender
	var preparing memory
	if err := preparing.watch(s, func() (err error) {
		sender, err = overload.Prepare(r.ctx, s.forLoads(), r.Scale, all...)
		return err
	}); err != nil {
		return err
	}
	r.addMemory("storing what the loads need", preparing)
	var failures error
	for _, load := range all {
		failures = errors.Join(failures, s.measureLoads(sender, load.Name, load))
	}
	return errors.Join(failures, s.measureLoads(sender, "all five together", all...))
}

// measureLoads starts the service anew, so that no cache and no peak is left from before.
func (s *service) measureLoads(sender *overload.Sender, name string, loads ...overload.Load) error {
	r := s.r
	s.stop()
	if err := s.start(); err != nil {
		return err
	}
	var peak memory
	var result overload.Result
	err := peak.watch(s, func() (err error) {
		result, err = sender.Send(r.ctx, loads...)
		return err
	})
	if err != nil {
		// A load that was not served meets no target, however little it took.
		return fmt.Errorf("%s, at a peak of %.0f MB: %w", name, peak.anonymous, err)
	}
	r.addMemory(name, peak)
	r.add(figure(name+": all answered in", result.Took.Seconds(), "s"))
	r.add(count(name+": refused first", result.Refusals))
	r.add(figure(name+": a bystander's slowest", result.SlowestBystander.Seconds()*1000, "ms"))
	return nil
}
