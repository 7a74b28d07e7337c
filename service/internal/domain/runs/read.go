package runs

import (
	"context"
	"time"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// MaxWait bounds how long Get waits.
const MaxWait = time.Minute

// enter comes first in every call.
func (s *Service) enter(a *repository.Access) error {
	if !s.Enabled() {
		return unavailable(api.ReasonExecutionOff)
	}
	return s.recover(a.Repo)
}

// find returns a run to those who may see its proposal.
func (s *Service) find(a *repository.Access, id string) (r *record, err error) {
	if err := s.enter(a); err != nil {
		return nil, err
	}
	var overtaken bool
	read := func(tx *gitstore.Tx) error {
		if r, err = load(tx, id); err != nil {
			return err
		}
		p, err := proposal.LoadWhole(tx, a, r.Proposal)
		overtaken = err == nil && !r.State.Ended() && !r.begun() && runnable(p, r.Head) != nil
		return err
	}
	// A draft moves without an event, and the answer to an event may still be on its way.
	if err = a.Repo.Store.View(read); err != nil || !overtaken {
		return r, err
	}
	if err := s.reconcile(a.Repo, r.Proposal); err != nil {
		return nil, err
	}
	err = a.Repo.Store.View(read)
	return r, err
}

// steers refuses all but the run's owner, the owner of the agent that is, and an
// admin. Whoever can type into a run can read its environment.
func steers(a *repository.Access, r *record) error {
	if err := a.Need(config.Contributor, operation); err != nil {
		return err
	}
	owns := r.Check == "" && r.Owner.Subject == a.Caller.Subject && (r.Owner.Agent || a.Caller.IsPerson())
	if !owns && a.NeedPerson(config.Admin) != nil {
		return projection.Fail(projection.Forbidden, "Only the run's owner or an admin may do this.")
	}
	return nil
}

// stops is steers, and any reviewer too.
func stops(a *repository.Access, r *record) error {
	if a.NeedPerson(config.Reviewer) == nil {
		return nil
	}
	return steers(a, r)
}

// view is a run as the caller sees it, without its output.
func (s *Service) view(a *repository.Access, r *record) api.Run {
	run := r.Run
	if !r.State.Ended() && !r.begun() {
		run.Image, run.Reason = s.imageOf(a.Repo, r), s.waitingFor(a.Repo, r)
	}
	run.May = []string{}
	for _, deed := range []struct {
		name    string
		allowed bool
	}{
		{"approve", r.State == api.RunRequested && a.NeedPerson(config.Admin) == nil},
		{"type", r.State == api.RunRunning && r.Kind != api.Session && steers(a, r) == nil},
		{"kill", !r.State.Ended() && stops(a, r) == nil},
		{"restart", r.State != api.RunVoid && (r.begun() || r.State.Ended()) && steers(a, r) == nil},
		{"step", r.Kind == api.Session && r.State != api.RunRunning && r.begun() && !r.State.Ended() && steers(a, r) == nil},
	} {
		if deed.allowed {
			run.May = append(run.May, deed.name)
		}
	}
	return run
}

// Get returns a run with its output so far. It first waits, up to a limit, for the
// run to end or the session to be provisioned.
func (s *Service) Get(ctx context.Context, a *repository.Access, id string, wait time.Duration) (api.Run, error) {
	if wait < 0 || wait > MaxWait {
		return api.Run{}, projection.Fail(projection.InvalidRequest, "wait is from 0 to %g seconds.", MaxWait.Seconds()).In("wait")
	}
	return s.await(ctx, a, id, wait, func(r *record) bool { return r.State.Ended() || r.begun() && r.State != api.RunRunning })
}

func (s *Service) await(ctx context.Context, a *repository.Access, id string, wait time.Duration, settled func(*record) bool) (api.Run, error) {
	for timeout := time.After(wait); ; {
		changed := a.Repo.Changed()
		r, err := s.find(a, id)
		if err != nil {
			return api.Run{}, err
		}
		if wait == 0 || settled(r) {
			run := s.view(a, r)
			run.Output, err = s.output(ref{a.Repo, id})
			return run, err
		}
		select {
		case <-changed:
		case <-timeout:
			wait = 0
		case <-s.set.Life.Done():
			wait = 0
		case <-ctx.Done():
			return api.Run{}, ctx.Err()
		}
		if err := s.set.Authority.Check(a.Caller); err != nil {
			return api.Run{}, err
		}
	}
}

// output asks the terminal first: it lasts until the output is stored.
func (s *Service) output(run ref) (text string, err error) {
	s.mu.Lock()
	c := s.consoles[run]
	s.mu.Unlock()
	if c != nil && c.terminal.Load() != nil {
		return c.terminal.Load().Text(0), nil
	}
	err = run.repo.Store.View(func(tx *gitstore.Tx) error {
		stored, err := outputs.Get(tx, run.id)
		if stored != nil {
			text = *stored
		}
		return err
	})
	return text, err
}

// List returns a proposal's runs, newest first: all, or those of one head.
func (s *Service) List(a *repository.Access, proposalID, head string, page api.Page) (list api.RunList, err error) {
	if err := s.enter(a); err != nil {
		return list, err
	}
	limit, before, err := paging.Small.Read(page)
	if err != nil {
		return list, err
	}
	if err := checkHead(head); head != "" && err != nil {
		return list, err
	}
	err = a.Repo.Store.View(func(tx *gitstore.Tx) error {
		_, err := proposal.LoadWhole(tx, a, proposalID)
		return err
	})
	if err != nil {
		return list, err
	}
	if err := s.reconcile(a.Repo, proposalID); err != nil {
		return list, err
	}
	err = a.Repo.Store.View(func(tx *gitstore.Tx) error {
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
		list.Runs = append(list.Runs, r.RunSummary)
	}
	return list, nil
}
