package runs

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// checked holds, under a proposal's id, the last head whose checks were made.
const checked gitstore.Bucket = "runs.checked"

// configuration is the owner of every check. No member's name has a space.
var configuration = stored.Actor{Subject: "the configuration"}

func requestOf(c config.Check, head string) api.CreateRun {
	return api.CreateRun{Head: head, Command: c.Command, Backend: api.Backend(c.Backend), Image: c.Image, Policy: []byte(c.Policy.Reveal())}
}

func describes(c config.Check, r *record) bool {
	return c.Name == r.Check && slices.Equal(c.Command, r.Command) && c.Backend == string(r.Backend) &&
		c.Image == r.Image && c.Policy.Reveal() == string(r.Written)
}

// CheckConfig judges each configured check as it would a request. Its error is config.Faults.
func CheckConfig(cfg *config.Config) error {
	var faults config.Faults
	for i := range cfg.Tenants {
		for _, c := range cfg.Tenants[i].Runs.Checks {
			if _, err := newRecord(&cfg.Tenants[i], requestOf(c, "")); err != nil {
				faults = append(faults, config.Fault{Where: c.Where, Problem: "could never run. " + api.FaultOf(err).Detail})
			}
		}
	}
	if faults == nil {
		return nil
	}
	return faults
}

type recovery struct {
	sync.Mutex
	done bool
}

// recover takes over what the last process left in a repository, before this one
// does anything with its runs. It waits until then so that start-up opens no file.
func (s *Service) recover(repo *repository.Repository) error {
	found, _ := s.recovered.LoadOrStore(repo.Tag, &recovery{})
	state := found.(*recovery)
	state.Lock()
	defer state.Unlock()
	if state.done {
		return nil
	}
	var left []*record
	var published []string
	err := repo.Store.View(func(tx *gitstore.Tx) (err error) {
		if left, err = unendedOf(tx, ""); err == nil && len(repo.Tenant().Runs.Checks) > 0 {
			published = proposal.Published(tx)
		}
		return err
	})
	for _, r := range left {
		if published = append(published, r.Proposal); !r.begun() {
			s.requeue(repo, r)
			continue
		}
		err = errors.Join(err, change(ref{repo, r.ID}, func(tx *gitstore.Tx, r *record) error {
			r.StartedAt = s.now() // nobody knows how long it ran
			return s.end(tx, repo, r, api.RunLost, "The service stopped meanwhile. It may have run in part, and will not run again.", stored.Actor{})
		}))
	}
	for _, id := range published {
		err = errors.Join(err, s.reconcile(repo, id))
	}
	state.done = err == nil
	return err
}

func (s *Service) onEntry(repo *repository.Repository, e audit.Entry) {
	if e.Proposal == "" || strings.HasPrefix(e.Kind, "run_") || !s.begin() {
		return
	}
	go func() {
		defer s.working.Done()
		logFailure(repo, errors.Join(s.recover(repo), s.reconcile(repo, e.Proposal)))
	}()
}

// pendingWork is what a proposal's present head asks of its runs.
type pendingWork struct {
	proposal *proposal.Record
	void     []*record
	check    bool
}

func pendingWorkOf(tx *gitstore.Tx, repo *repository.Repository, proposalID string) (c pendingWork, err error) {
	if c.proposal, err = proposalOf(tx, proposalID); err != nil {
		return c, err
	}
	c.void, err = unendedOf(tx, proposalID)
	c.void = slices.DeleteFunc(c.void, func(r *record) bool { return r.begun() || runnable(c.proposal, r.Head) == nil })
	c.check = len(repo.Tenant().Runs.Checks) > 0 && c.proposal.State == api.Published && c.proposal.Invalid == nil &&
		string(tx.Value(checked, proposalID)) != c.proposal.Head
	return c, err
}

// reconcile voids what waits on an old head, and makes the checks of a published
// one. Most events ask for neither, and cost no write.
func (s *Service) reconcile(repo *repository.Repository, proposalID string) error {
	var c pendingWork
	err := repo.Store.View(func(tx *gitstore.Tx) (err error) {
		c, err = pendingWorkOf(tx, repo, proposalID)
		return err
	})
	if err != nil || len(c.void) == 0 && !c.check {
		return err
	}
	return repo.Store.Update(func(tx *gitstore.Tx) error {
		c, err := pendingWorkOf(tx, repo, proposalID)
		for _, r := range c.void {
			err = errors.Join(err, s.end(tx, repo, r, api.RunVoid, api.FaultOf(runnable(c.proposal, r.Head)).Detail, stored.Actor{}))
		}
		if err != nil || !c.check {
			return err
		}
		for _, check := range repo.Tenant().Runs.Checks {
			r, err := newRecord(repo.Tenant(), requestOf(check, c.proposal.Head))
			if err != nil {
				return err
			}
			r.Check, r.Proposal, r.Project, r.State = check.Name, proposalID, c.proposal.Project, api.RunApproved
			r.CreatedAt, r.Owner, r.ApprovedBy = s.now().UTC(), configuration, configuration.Subject
			r.ID = newID(r.CreatedAt)
			if err := s.save(tx, repo, r, api.EventRunApproved, configuration); err != nil {
				return err
			}
		}
		return tx.Apply(gitstore.Write{Bucket: checked, Key: proposalID, Value: []byte(c.proposal.Head)})
	})
}

// noteCleaned records, once, that a runner removed what its earlier process left of a run.
func (s *Service) noteCleaned(run ref, instance string) error {
	err := change(run, func(tx *gitstore.Tx, r *record) error {
		if r.Cleaned || !r.begun() || r.Instance != instance {
			return nil
		}
		r.Cleaned = true
		return s.save(tx, run.repo, r, api.EventRunCleaned, stored.Actor{})
	})
	if projection.CodeOf(err) == projection.NotFound {
		return nil // a backup was restored since
	}
	return err
}
