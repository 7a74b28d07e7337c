package runs

import (
	"crypto/sha256"
	"encoding/json"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

func purpose(h *repository.Handle, id string) string { return "run " + repository.Of(h).Tag + " " + id }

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
	reason := s.whyUnavailable(repo, r)
	if reason != "" && (reason != api.ReasonNoRunner || r.Backend == api.Docker && r.Image == "") {
		return digest, unavailable(reason)
	}
	shown, err := json.Marshal([]any{r.Head, r.Kind, r.Session, r.Command, r.Backend, r.Image, r.Policy})
	return sha256.Sum256(shown), err
}

// Challenge announces that an admin means to approve the run as it is previewed.
func (s *Service) Challenge(h *repository.Handle, id string) (challenge api.Challenge, err error) {
	defer h.RecordRefusal(&err)
	r, err := s.findFor(h, id, access.ApproveRun)
	if err != nil {
		return challenge, err
	}
	err = repository.Of(h).Store.View(func(tx *gitstore.Tx) error {
		digest, err := s.approvable(tx, repository.Of(h), r)
		if err == nil {
			challenge = repository.Of(h).Challenges.Challenge(h.Caller, purpose(h, id), digest)
		}
		return err
	})
	return challenge, err
}

// Approve lets the run happen, once. A challenge that was used starts nothing.
func (s *Service) Approve(h *repository.Handle, id string, in api.ApproveRun) (run api.Run, err error) {
	defer h.RecordRefusal(&err)
	r, err := s.findFor(h, id, access.ApproveRun)
	if err != nil {
		return run, err
	}
	challenge, err := repository.Of(h).Challenges.ReadChallenge(h.Caller, purpose(h, id), in.Challenge)
	if err != nil {
		return run, access.Refuse(access.ApproveRun, r.target(), err)
	}
	err = change(ref{repository.Of(h), id}, func(tx *gitstore.Tx, r *record) error {
		defer func() { run = s.view(h, r) }()
		if r.Challenge == challenge.ID {
			return nil
		}
		if digest, err := s.approvable(tx, repository.Of(h), r); err != nil {
			return err
		} else if challenge.Expired || digest != challenge.Shown {
			return access.Refuse(access.ApproveRun, r.target(), conflict("The challenge has expired, or the preview has changed. Look again, and ask for a new one."))
		}
		r.State, r.ApprovedBy, r.Challenge = api.RunApproved, h.Caller.Subject, challenge.ID
		return s.save(tx, repository.Of(h), r, api.EventRunApproved, h.Actor())
	})
	return run, err
}

// countWaiting counts the runs on a head that wait for approval.
func countWaiting(tx *gitstore.Tx, proposalID, head string) (n int, err error) {
	open, err := unendedOf(tx, proposalID)
	for _, r := range open {
		if r.State == api.RunRequested && r.Head == head {
			n++
		}
	}
	return n, err
}
