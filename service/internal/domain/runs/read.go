package runs

import (
	"context"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
)

// MaxWait bounds how long Get waits.
const MaxWait = time.Minute

// ready comes first in every call.
func (s *Service) ready(h *repository.Handle) error {
	if !s.Enabled() {
		return unavailable(api.ReasonExecutionOff)
	}
	return s.recover(repository.Of(h))
}

// find returns a run to those who may see its proposal.
func (s *Service) find(h *repository.Handle, id string) (r *record, err error) {
	if err := s.ready(h); err != nil {
		return nil, err
	}
	var overtaken bool
	read := func(tx *gitstore.Tx) error {
		if r, err = load(tx, id); err != nil {
			return err
		}
		p, err := proposal.LoadWhole(tx, h, r.Proposal)
		overtaken = err == nil && !r.State.Ended() && !r.begun() && runnable(p, r.Head) != nil
		return err
	}
	// The answer to an event may still be on its way.
	if err = repository.Of(h).Store.View(read); err != nil || !overtaken {
		return r, err
	}
	if err := s.reconcile(repository.Of(h), r.Proposal); err != nil {
		return nil, err
	}
	err = repository.Of(h).Store.View(read)
	return r, err
}

// findFor is find for a caller who is about to do an action.
func (s *Service) findFor(h *repository.Handle, id string, action access.Action) (*record, error) {
	r, err := s.find(h, id)
	if err != nil {
		return nil, err
	}
	return r, h.Check(action, r.target())
}

// view is a run as the caller sees it, without its output.
func (s *Service) view(h *repository.Handle, r *record) api.Run {
	run := r.wire()
	if !r.State.Ended() && !r.begun() {
		run.Image, run.Reason = s.imageOf(repository.Of(h), r), s.waitingFor(repository.Of(h), r)
	}
	run.May = []string{}
	on := r.target()
	for _, action := range []struct {
		name    string
		allowed bool
	}{
		{"approve", r.State == api.RunRequested && h.May(access.ApproveRun, on)},
		{"decline", r.State == api.RunRequested && h.May(access.ApproveRun, on)},
		{"type", r.State == api.RunRunning && r.Kind != api.Session && h.May(access.ControlRun, on)},
		{"kill", !r.State.Ended() && h.May(access.KillRun, on)},
		{"restart", r.State != api.RunVoid && !r.Overtaken && (r.begun() || r.State.Ended()) && h.May(r.restarting(), on)},
		{"collect", (r.hasSandbox() && r.changesFiles() || r.KeptFiles > 0) && h.May(access.ControlRun, on)},
		{"step", r.hasSandbox() && h.May(access.ControlRun, on)},
	} {
		if action.allowed {
			run.May = append(run.May, action.name)
		}
	}
	return run
}

// Get returns a run with its output so far. It first waits, up to a limit, for the
// run to end or the session to be provisioned.
func (s *Service) Get(ctx context.Context, h *repository.Handle, id string, wait time.Duration) (api.Run, error) {
	if wait < 0 || wait > MaxWait {
		return api.Run{}, projection.Fail(projection.InvalidRequest, "wait is from 0 to %g seconds.", MaxWait.Seconds()).In("wait")
	}
	return s.await(ctx, h, id, wait, func(r *record) bool { return r.State.Ended() || r.begun() && r.State != api.RunRunning })
}

func (s *Service) await(ctx context.Context, h *repository.Handle, id string, wait time.Duration, settled func(*record) bool) (api.Run, error) {
	repo := repository.Of(h)
	var held context.Context
	for timeout := time.After(wait); ; {
		changed := repo.Changed()
		r, err := s.find(h, id)
		if err != nil {
			return api.Run{}, err
		}
		if wait == 0 || settled(r) {
			run := s.view(h, r)
			run.Output, err = s.output(h, id)
			return run, err
		}
		if held == nil {
			var release func()
			if held, release, err = h.Hold(ctx); err != nil {
				return api.Run{}, err
			}
			defer release()
		}
		select {
		case <-changed:
		case <-timeout:
			wait = 0
		case <-held.Done():
			wait = 0
		}
	}
}

// output asks the terminal first: it lasts until the output is stored. It waits for
// room to send it.
func (s *Service) output(h *repository.Handle, id string) (text string, err error) {
	repo := repository.Of(h)
	s.mu.Lock()
	c := s.consoles[ref{repo, id}]
	s.mu.Unlock()
	if c != nil && c.terminal.Load() != nil {
		final, recent := c.terminal.Load().Text()
		if err := h.Job.Reserve(messageCopies * int64(len(final)+len(recent))); err != nil {
			return "", err
		}
		return final + recent, nil
	}
	var size int64
	err = repo.Store.View(func(tx *gitstore.Tx) error {
		size = int64(len(tx.Value(gitstore.Bucket(outputs), id)))
		return nil
	})
	if err == nil {
		err = h.Job.Reserve(messageCopies * size)
	}
	if err != nil {
		return "", err
	}
	err = repo.Store.For(h.Job).View(func(tx *gitstore.Tx) error {
		return tx.Step(2*size, func() error {
			stored, err := outputs.Get(tx, id)
			if stored != nil {
				text = *stored
			}
			return err
		})
	})
	return text, err
}

// List returns a proposal's runs, newest first: all, or those of one head.
func (s *Service) List(h *repository.Handle, proposalID, head string, page api.Page) (list api.RunList, err error) {
	if err := s.ready(h); err != nil {
		return list, err
	}
	limit, before, err := paging.Small.Read(page)
	if err != nil {
		return list, err
	}
	if err := checkHead(head); head != "" && err != nil {
		return list, err
	}
	err = repository.Of(h).Store.View(func(tx *gitstore.Tx) error {
		_, err := proposal.LoadWhole(tx, h, proposalID)
		return err
	})
	if err != nil {
		return list, err
	}
	if err := s.reconcile(repository.Of(h), proposalID); err != nil {
		return list, err
	}
	err = repository.Of(h).Store.View(func(tx *gitstore.Tx) error {
		list, err = summaries(tx, proposalID, head, before, limit)
		return err
	})
	return list, err
}

// OfHead returns the newest runs of one head, for its review. They outlast execution
// being turned off.
func OfHead(tx *gitstore.Tx, proposalID, head string) ([]api.RunSummary, error) {
	list, err := summaries(tx, proposalID, head, "", paging.Small.Usual)
	return list.Runs, err
}

func summaries(tx *gitstore.Tx, proposalID, head, before string, limit int) (api.RunList, error) {
	list := api.RunList{Runs: []api.RunSummary{}}
	for id, itsHead := range tx.ScanBack(byProposal, gitstore.Key(proposalID, ""), before) {
		if head != "" && head != string(itsHead) {
			continue
		}
		if len(list.Runs) == limit {
			list.Next = paging.Cursor(list.Runs[limit-1].ID)
			break
		}
		r, err := load(tx, id)
		if err != nil {
			return list, err
		}
		list.Runs = append(list.Runs, r.summary())
	}
	return list, nil
}
