package runs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"time"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/runner/policy"
)

const (
	// operation is what an agent's token needs in order to ask for a run, or steer one.
	operation = "propose"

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

// draft checks all of a request that needs neither a proposal nor a runner.
func draft(t *config.Tenant, in api.CreateRun) (*record, error) {
	r := &record{Written: in.Policy}
	r.Kind, r.Head, r.Command, r.Backend, r.Image = cmp.Or(in.Kind, api.OneShot), in.Head, in.Command, in.Backend, in.Image
	plan, err := policy.Closed().With(in.Policy, policy.PhaseOf(r.Kind), grantsOf(t))
	r.Policy = plan.Enforced
	return r, cmp.Or(err, policy.CheckSandbox(r.Kind, r.Backend, r.Image), policy.CheckCommand(r.Command))
}

// Request records a run and returns its preview. Nothing runs until it is approved.
func (s *Service) Request(a *repository.Access, proposalID string, in api.CreateRun) (api.Run, error) {
	r, err := draft(a.Repo.Tenant.Tenant, in)
	if err := cmp.Or(a.Need(config.Contributor, operation), err, checkHead(in.Head)); err != nil {
		return api.Run{}, err
	}
	if err := s.enter(a); err != nil {
		return api.Run{}, err
	}
	r.Proposal, r.State = proposalID, api.RunRequested
	r.Backend = cmp.Or(r.Backend, s.backendFor(a.Repo, r))
	return s.insert(a, r)
}

func (s *Service) insert(a *repository.Access, r *record) (api.Run, error) {
	full := proposal.Room(a.Repo)
	err := a.Repo.Store.Update(func(tx *gitstore.Tx) error {
		p, err := proposal.LoadWhole(tx, a, r.Proposal)
		if err != nil {
			return err
		}
		if r.Kind == api.Exec {
			if err := sessionStarted(tx, r.Session); err != nil {
				return err
			}
		}
		if err := cmp.Or(runnable(p, r.Head), room(tx, r.Proposal), full); err != nil {
			return err
		}
		r.CreatedAt, r.Owner, r.Project = s.set.Now().UTC(), a.Caller.Actor(), p.Project
		r.ID = newID(r.CreatedAt)
		return s.save(tx, a.Repo, r, api.EventRunRequested, r.Owner)
	})
	if err != nil {
		return api.Run{}, err
	}
	return s.view(a, r), nil
}

func room(tx *gitstore.Tx, proposalID string) error {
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

func purpose(a *repository.Access, id string) string { return "run " + a.Repo.Tag + " " + id }

// approvable settles the run's image, and returns the digest of what would be approved.
func (s *Service) approvable(tx *gitstore.Tx, repo *repository.Repository, r *record) (digest [32]byte, err error) {
	if err := stillCurrent(tx, r); err != nil {
		return digest, err
	}
	if r.State != api.RunRequested {
		return digest, conflict("The run is %s, so there is nothing to approve.", r.State)
	}
	r.Image = s.imageOf(repo, r)
	// A run may wait for a runner to come, but only if it is known what it would run in.
	reason := s.obstacle(repo, r)
	if reason != "" && (reason != api.ReasonNoRunner || r.Backend == api.Docker && r.Image == "") {
		return digest, unavailable(reason)
	}
	shown, err := json.Marshal([]any{r.Head, r.Kind, r.Session, r.Command, r.Backend, r.Image, r.Policy})
	return sha256.Sum256(shown), err
}

func (s *Service) findAsAdmin(a *repository.Access, id string) (*record, error) {
	r, err := s.find(a, id)
	return r, cmp.Or(err, a.NeedPerson(config.Admin))
}

// Challenge announces that an admin means to approve the run as it is previewed.
func (s *Service) Challenge(a *repository.Access, id string) (challenge api.Challenge, err error) {
	r, err := s.findAsAdmin(a, id)
	if err != nil {
		return challenge, err
	}
	err = a.Repo.Store.View(func(tx *gitstore.Tx) error {
		digest, err := s.approvable(tx, a.Repo, r)
		if err == nil {
			challenge = s.set.Authority.Challenge(a.Caller, purpose(a, id), digest)
		}
		return err
	})
	return challenge, err
}

// Approve lets the run happen, once. A challenge that was spent starts nothing.
func (s *Service) Approve(a *repository.Access, id string, in api.ApproveRun) (run api.Run, err error) {
	if _, err := s.findAsAdmin(a, id); err != nil {
		return run, err
	}
	challenge, err := s.set.Authority.ReadChallenge(a.Caller, purpose(a, id), in.Challenge)
	if err != nil {
		return run, err
	}
	err = change(ref{a.Repo, id}, func(tx *gitstore.Tx, r *record) error {
		defer func() { run = s.view(a, r) }()
		if r.Challenge == challenge.ID {
			return nil
		}
		if digest, err := s.approvable(tx, a.Repo, r); err != nil {
			return err
		} else if challenge.Expired || digest != challenge.Shown {
			return conflict("The challenge has expired, or the preview has changed. Look again, and ask for a new one.")
		}
		r.State, r.ApprovedBy, r.Challenge = api.RunApproved, a.Caller.Subject, challenge.ID
		return s.save(tx, a.Repo, r, api.EventRunApproved, a.Caller.Actor())
	})
	return run, err
}

// Kill ends a run or a session, begun or not, and returns it once it has ended.
func (s *Service) Kill(ctx context.Context, a *repository.Access, id string) (api.Run, error) {
	r, err := s.find(a, id)
	if err != nil {
		return api.Run{}, err
	}
	if err := stops(a, r); err != nil {
		return api.Run{}, err
	}
	run, by := ref{a.Repo, id}, a.Caller.Actor()
	c := s.attach(run)
	defer s.detach(run)
	err = change(run, func(tx *gitstore.Tx, r *record) error {
		if r.State.Ended() || r.begun() {
			return nil
		}
		return s.end(tx, a.Repo, r, api.RunKilled, "Cancelled by "+by.Subject+".", by)
	})
	if err != nil {
		return api.Run{}, err
	}
	c.kill(by)
	return s.await(ctx, a, id, killWait, func(r *record) bool { return r.State.Ended() })
}

// Restart kills a run and asks for the same again. An approval covers one run, so
// the new one needs its own.
func (s *Service) Restart(ctx context.Context, a *repository.Access, id string) (api.Run, error) {
	r, err := s.find(a, id)
	if err != nil {
		return api.Run{}, err
	}
	if err := cmp.Or(steers(a, r), current(a.Repo, r)); err != nil {
		return api.Run{}, err
	}
	if _, err := s.Kill(ctx, a, id); err != nil {
		return api.Run{}, err
	}
	if r.Kind == api.Exec {
		return s.Exec(a, r.Session, api.CreateExec{Command: r.Command, Policy: r.Written})
	}
	return s.Request(a, r.Proposal, api.CreateRun{Head: r.Head, Command: r.Command, Kind: r.Kind, Backend: r.Backend, Image: r.Image, Policy: r.Written})
}
