package runs

import (
	"cmp"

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

const maxUnendedRuns, maxRuns = 32, 1000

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
// With an idempotency key, the same request again gets the same run.
func (s *Service) Request(h *repository.Handle, proposalID string, in api.CreateRun, idempotencyKey string) (api.Run, error) {
	run, _, err := s.request(h, proposalID, in, repeat{key: idempotencyKey})
	return run, err
}

// RequestOnce is Request for a model, which repeats a call when it has lost the answer. If the
// caller has asked for just that run, and it has not ended, it gives that one, and reports the repeat.
func (s *Service) RequestOnce(h *repository.Handle, proposalID string, in api.CreateRun) (_ api.Run, repeated bool, err error) {
	return s.request(h, proposalID, in, repeat{alike: true})
}

func (s *Service) request(h *repository.Handle, proposalID string, in api.CreateRun, again repeat) (run api.Run, repeated bool, err error) {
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
	if err := settleFolder(h, r); err != nil {
		return run, false, err
	}
	return s.store(h, r, again)
}

func (s *Service) store(h *repository.Handle, r *record, again repeat) (_ api.Run, repeated bool, err error) {
	repo := repository.Of(h)
	elsewhere := repo.UsageElsewhere(repo)
	err = repo.Store.Update(func(tx *gitstore.Tx) error {
		p, err := proposal.LoadWhole(tx, h, r.Proposal)
		if err != nil {
			return err
		}
		if first, err := again.find(tx, h.Actor(), r); err != nil {
			return err
		} else if first != nil {
			r, repeated = first, true
			return nil
		}
		if r.Kind == api.Exec {
			if err := sessionStarted(tx, r.Session); err != nil {
				return err
			}
		}
		if err := runnable(p, r.Head); err != nil {
			return err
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
		}
		if err := again.remember(tx, h.Actor(), r); err != nil {
			return err
		}
		if r.State == api.RunApproved {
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
