package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/runner/policy"
)

// A session holds a runner's slot, so it ends when it is idle, and when it is old.
const sessionIdle, sessionLife = 30 * time.Minute, 12 * time.Hour

func (r *record) life() *api.SessionLife {
	if r.Kind != api.Session {
		return nil
	}
	life := &api.SessionLife{IdleSeconds: int64(sessionIdle.Seconds()), MaxSeconds: int64(sessionLife.Seconds())}
	if r.hasSandbox() {
		life.EndsBy = r.StartedAt.Add(sessionLife).UTC()
	}
	return life
}

// hasSandbox reports whether a run is a session that takes steps.
func (r *record) hasSandbox() bool {
	return r.State == api.RunProvisioned || r.State == api.RunStarted || r.State == api.RunStopped
}

// session is how requests reach the slot that holds a sandbox.
type session struct {
	steps chan step
	gone  chan struct{}
}

type step struct {
	order  api.Order
	by     stored.Actor
	answer chan stepped
}

type stepped struct {
	files []api.SandboxFile
	err   error
}

func staleID() error {
	return projection.Fail(projection.StaleID, "This session has ended, and its sandbox is gone. Request a new one.")
}

// keepSession keeps a provisioned session, one step or exec at a time, until it ends.
func (l *slot) keepSession(ctx context.Context, run ref, r *record, c *console) outcome {
	held := &session{steps: make(chan step), gone: make(chan struct{})}
	l.mu.Lock()
	l.sessions[run] = held
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		delete(l.sessions, run)
		l.mu.Unlock()
		close(held.gone)
	}()
	if err := l.move(run, r, api.RunProvisioned, stored.Actor{}); err != nil {
		return failed(run.repo, err, api.RunLost)
	}

	old := time.AfterFunc(sessionLife, func() { c.kill(ending{reason: fmt.Sprintf("A session lasts at most %g hours.", sessionLife.Hours())}) })
	defer old.Stop()
	for idle := time.NewTimer(sessionIdle); ; {
		requeued := l.changed.next()
		if ctx.Err() == nil && !c.isKilled() && r.State == api.RunStarted {
			if t := l.take(func(t *queued) bool { return t.repo == run.repo && t.record.Session == run.id }); t != nil {
				l.executeInSession(ctx, t, c, held)
				idle.Reset(sessionIdle)
				continue
			}
		}
		select {
		case <-requeued:
		case <-l.reports: // left over from a command that has ended
		case st := <-held.steps:
			files, broken, err := l.step(ctx, run, r, st)
			if st.answer <- (stepped{files, err}); broken {
				return failed(run.repo, err, api.RunLost)
			}
			idle.Reset(sessionIdle)
		case <-c.killed:
			return outcome{state: api.RunDeprovisioned, by: c.ending.by, reason: c.ending.words("Ended"), overtaken: c.ending.overtaken}
		case <-idle.C:
			return outcome{state: api.RunDeprovisioned, reason: fmt.Sprintf("It was idle for %g minutes.", sessionIdle.Minutes())}
		case <-ctx.Done():
			return failed(run.repo, errLost, api.RunLost)
		}
	}
}

func (l *slot) executeInSession(ctx context.Context, t *queued, session *console, held *session) {
	c := l.attach(t.ref)
	defer l.detach(t.ref)
	r := l.claim(t)
	if r == nil {
		return
	}
	done := make(chan outcome)
	go func() { done <- l.exec(ctx, t.repo, r, c, session) }()
	for {
		select {
		case st := <-held.steps:
			st.answer <- stepped{err: conflict("The session is running %s. Wait for it, or kill it.", r.ID)}
		case result := <-done:
			l.finish(t.ref, result)
			return
		}
	}
}

// step carries out a start, a stop or a collect. A refusal leaves the session as it
// was; after any other failure it is broken.
func (l *slot) step(ctx context.Context, run ref, r *record, st step) (files []api.SandboxFile, broken bool, err error) {
	verb := st.order.Verb
	if started := r.State == api.RunStarted; verb == api.VerbStart && started || verb == api.VerbStop && !started {
		return nil, false, conflict("The session is %s, so it cannot %s.", r.State, verb)
	}
	report, err := l.ask(ctx, st.order)
	if next, moves := map[api.Verb]api.RunState{api.VerbStart: api.RunStarted, api.VerbStop: api.RunStopped}[verb]; moves && err == nil {
		err = l.move(run, r, next, st.by)
	}
	if errors.Is(err, errLost) {
		err = staleID()
	}
	return report.Files, err != nil && report.Fault == nil, err
}

func (l *slot) move(run ref, held *record, state api.RunState, by stored.Actor) error {
	held.State = state
	return change(run, func(tx *gitstore.Tx, r *record) error {
		r.State = state
		return l.save(tx, run.repo, r, api.EventRunStepped, by)
	})
}

func sessionStarted(tx *gitstore.Tx, id string) error {
	r, err := load(tx, id)
	switch {
	case err != nil || r.State == api.RunStarted:
		return err
	case r.State.Ended():
		return staleID()
	}
	return conflict("The session is %s. Start it first.", r.State)
}

// findSession returns a session that has not ended, to someone who may control it. The
// step's policy is judged first, so that its refusal needs no sandbox.
func (s *Service) findSession(h *repository.Handle, id string, written []byte, phase policy.Phase) (*record, error) {
	if _, err := policy.Closed().With(written, phase, api.Grants{}); err != nil {
		return nil, err
	}
	r, err := s.findFor(h, id, access.ControlRun)
	switch {
	case err != nil:
		return nil, err
	case r.Kind != api.Session:
		return nil, conflict("This run is not a session.")
	case r.State.Ended():
		return nil, staleID()
	}
	return r, nil
}

func (s *Service) order(ctx context.Context, h *repository.Handle, r *record, order api.Order) ([]api.SandboxFile, error) {
	if !r.begun() || r.State == api.RunRunning {
		return nil, conflict("The session is %s, and not provisioned yet.", r.State)
	}
	s.mu.Lock()
	held := s.sessions[ref{repository.Of(h), r.ID}]
	s.mu.Unlock()
	if held == nil {
		return nil, staleID()
	}
	ctx, release, err := h.Hold(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	st := step{order: order, by: h.Actor(), answer: make(chan stepped, 1)}
	select {
	case held.steps <- st:
		answer := <-st.answer
		return answer.files, answer.err
	case <-held.gone:
		return nil, staleID()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Step starts, stops or, with api.VerbRelease, deprovisions a session.
func (s *Service) Step(ctx context.Context, h *repository.Handle, id string, verb api.Verb, in api.SessionStep) (_ api.Run, err error) {
	defer h.RecordRefusal(&err)
	r, err := s.findSession(h, id, in.Policy, policy.Step)
	if err != nil {
		return api.Run{}, err
	}
	if verb == api.VerbRelease {
		return s.kill(ctx, h, id, r.Owner.Subject == h.Actor().Subject) // only its owner can give up its files
	}
	if _, err := s.order(ctx, h, r, api.Order{Verb: verb}); err != nil {
		return api.Run{}, err
	}
	h.Job.Committed()
	return s.Get(ctx, h, id, 0)
}

// Exec asks for a command in a session. The session's approval covers its own
// command under its own policy; anything else waits for another.
func (s *Service) Exec(h *repository.Handle, id string, in api.CreateExec, idempotencyKey string) (_ api.Run, err error) {
	defer h.RecordRefusal(&err)
	return s.requestExec(h, id, in, repeat{key: idempotencyKey})
}

func (s *Service) requestExec(h *repository.Handle, id string, in api.CreateExec, again repeat) (api.Run, error) {
	held, err := s.findSession(h, id, in.Policy, policy.Exec)
	if err != nil {
		return api.Run{}, err
	}
	r := &record{Written: in.Policy}
	r.Kind, r.Session, r.State, r.Command = api.Exec, id, api.RunRequested, in.Command
	r.Proposal, r.Head, r.Backend, r.Image = held.Proposal, held.Head, held.Backend, held.Image
	if in.Command == nil {
		r.Command = held.Command
	}
	if slices.Equal(r.Command, held.Command) && len(in.Policy) == 0 {
		r.State, r.ApprovedBy = api.RunApproved, held.ApprovedBy
	}
	plan, err := policy.Plan{Enforced: api.Enforced(held.Policy)}.With(in.Policy, policy.Exec, api.Grants{})
	if err == nil {
		err = policy.CheckCommand(r.Command)
	}
	if err != nil {
		return api.Run{}, err
	}
	r.Policy = enforced(plan.Enforced)
	if r.State == api.RunRequested && !namesFolder(held.Written) {
		if err := settleFolder(h, r); err != nil {
			return api.Run{}, err
		}
	}
	run, _, err := s.store(h, r, again)
	return run, err
}
