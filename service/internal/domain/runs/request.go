package runs

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/quota"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/runner/policy"
)

const (
	maxUnendedRuns, maxRuns = 32, 1000
	// killWait bounds how long Kill waits to see the run end.
	killWait = 30 * time.Second
)

func grantsOf(t *config.Tenant) api.Grants {
	return api.Grants{Egress: t.Runs.Egress, Mounts: t.Runs.Mounts}
}

func checkHead(head string) error {
	if _, ok := gitstore.ParseID(head); !ok {
		return projection.Fail(projection.InvalidRequest, "A head is 40 lowercase hex digits, as the proposal gives it.").In("head")
	}
	return nil
}

// newRecord checks all of a request that needs neither a proposal nor a runner.
func newRecord(t *config.Tenant, in api.CreateRun) (*record, error) {
	r := &record{Written: in.Policy}
	r.Kind, r.Head, r.Command, r.Backend, r.Image = cmp.Or(in.Kind, api.OneShot), in.Head, in.Command, in.Backend, in.Image
	plan, err := policy.Closed().With(in.Policy, policy.PhaseOf(r.Kind), grantsOf(t))
	if err != nil {
		return nil, err
	}
	r.Policy = enforced(plan.Enforced)
	if err := policy.CheckSandbox(r.Kind, r.Backend, r.Image); err != nil {
		return nil, err
	}
	return r, policy.CheckCommand(r.Command)
}

// Request records a run and returns its preview. Nothing runs until it is approved.
func (s *Service) Request(h *repository.Handle, proposalID string, in api.CreateRun) (api.Run, error) {
	run, _, err := s.request(h, proposalID, in, false)
	return run, err
}

// RequestOnce is Request for a model, which repeats a call when it has lost the answer. If the
// caller has asked for just that run, and it has not ended, it gives that one, and reports the repeat.
func (s *Service) RequestOnce(h *repository.Handle, proposalID string, in api.CreateRun) (_ api.Run, repeated bool, err error) {
	return s.request(h, proposalID, in, true)
}

func (s *Service) request(h *repository.Handle, proposalID string, in api.CreateRun, once bool) (run api.Run, repeated bool, err error) {
	defer h.RecordRefusal(&err)
	if err := h.Check(access.RequestRun, access.Target{}); err != nil {
		return run, false, err
	}
	r, err := newRecord(repository.Of(h).Tenant(), in)
	if err != nil {
		return run, false, err
	}
	if err := checkHead(in.Head); err != nil {
		return run, false, err
	}
	if err := s.ready(h); err != nil {
		return run, false, err
	}
	r.Proposal, r.State = proposalID, api.RunRequested
	r.Backend = cmp.Or(r.Backend, s.backendFor(repository.Of(h), r))
	return s.store(h, r, once)
}

// repeats reports whether r asks for what another run does.
func (r *record) repeats(other *record) bool {
	return r.Head == other.Head && r.Kind == other.Kind && r.Backend == other.Backend && r.Image == other.Image &&
		slices.Equal(r.Command, other.Command) && bytes.Equal(r.Written, other.Written)
}

func (s *Service) insert(h *repository.Handle, r *record) (api.Run, error) {
	run, _, err := s.store(h, r, false)
	return run, err
}

func (s *Service) store(h *repository.Handle, r *record, once bool) (_ api.Run, repeated bool, err error) {
	repo := repository.Of(h)
	elsewhere := repo.UsageElsewhere(repo)
	err = repo.Store.Update(func(tx *gitstore.Tx) error {
		p, err := proposal.LoadWhole(tx, h, r.Proposal)
		if err != nil {
			return err
		}
		if r.Kind == api.Exec {
			if err := sessionStarted(tx, r.Session); err != nil {
				return err
			}
		}
		if err := runnable(p, r.Head); err != nil {
			return err
		}
		if once {
			others, err := unendedOf(tx, r.Proposal)
			if err != nil {
				return err
			}
			if at := slices.IndexFunc(others, func(other *record) bool { return other.Owner == h.Actor() && r.repeats(other) }); at >= 0 {
				r, repeated = others[at], true
				return nil
			}
		}
		if err := checkCounts(tx, r.Proposal); err != nil {
			return err
		}
		if err := proposal.CheckLimits(tx, repo, elsewhere, quota.Usage{}); err != nil {
			return err
		}
		r.CreatedAt, r.Owner, r.Project = s.now().UTC(), h.Actor(), p.Project
		if r.ID = newID(r.CreatedAt); r.Check != "" {
			r.Owner = configuration // so that whoever restarts a check cannot type into it
			return s.save(tx, repo, r, api.EventRunApproved, h.Actor())
		}
		return s.save(tx, repo, r, api.EventRunRequested, r.Owner)
	})
	if err != nil {
		return api.Run{}, false, err
	}
	return s.view(h, r), repeated, nil
}

func checkCounts(tx *gitstore.Tx, proposalID string) error {
	count := func(bucket gitstore.Bucket) (n int) {
		for range tx.Scan(bucket, gitstore.Key(proposalID, ""), "") {
			n++
		}
		return n
	}
	if count(unended) >= maxUnendedRuns {
		return projection.Fail(projection.TooLarge, "A proposal has at most %d runs that have not ended. Kill one.", maxUnendedRuns)
	}
	if count(byProposal) >= maxRuns {
		return projection.Fail(projection.TooLarge, "A proposal has at most %d runs.", maxRuns)
	}
	return nil
}

// Kill ends a run or a session, begun or not, and returns it once it has ended.
func (s *Service) Kill(ctx context.Context, h *repository.Handle, id string) (_ api.Run, err error) {
	defer h.RecordRefusal(&err)
	if _, err := s.findFor(h, id, access.KillRun); err != nil {
		return api.Run{}, err
	}
	run, by := ref{repository.Of(h), id}, h.Actor()
	c := s.attach(run)
	defer s.detach(run)
	err = change(run, func(tx *gitstore.Tx, r *record) error {
		if r.State.Ended() || r.begun() {
			return nil
		}
		return s.end(tx, repository.Of(h), r, api.RunKilled, "Cancelled by "+by.Subject+".", by)
	})
	if err != nil {
		return api.Run{}, err
	}
	c.kill(by)
	h.Job.Committed()
	ended, err := s.await(ctx, h, id, killWait, func(r *record) bool { return r.State.Ended() })
	if projection.CodeOf(err) == projection.RateLimited {
		return s.Get(ctx, h, id, 0) // the kill is under way, and only the wait was refused
	}
	return ended, err
}

// Restart kills a run and asks for the same again. An approval covers one run, so
// the new one needs its own, unless it is a check.
func (s *Service) Restart(ctx context.Context, h *repository.Handle, id string) (_ api.Run, err error) {
	defer h.RecordRefusal(&err)
	r, err := s.find(h, id)
	if err != nil {
		return api.Run{}, err
	}
	if err := cmp.Or(h.Check(r.restarting(), r.target()), current(repository.Of(h), r)); err != nil {
		return api.Run{}, err
	}
	if r.restarting() == access.ControlRun {
		if _, err := s.Kill(ctx, h, id); err != nil {
			return api.Run{}, err
		}
	}
	if r.Check != "" {
		return s.checkAgain(h, r)
	}
	if r.Kind == api.Exec {
		return s.Exec(h, r.Session, api.CreateExec{Command: r.Command, Policy: r.Written})
	}
	return s.Request(h, r.Proposal, api.CreateRun{Head: r.Head, Command: r.Command, Kind: r.Kind, Backend: r.Backend, Image: r.Image, Policy: r.Written})
}
