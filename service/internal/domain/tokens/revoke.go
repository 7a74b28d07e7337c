package tokens

import (
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
)

// A revocation takes effect before its audit entry is written, so that a full or
// damaged repository cannot keep a token alive.
const revoked = "token_revoked"

// Revoke ends an agent token that was made in this repository.
func (s *Service) Revoke(h *repository.Handle, id string) (err error) {
	defer h.RecordRefusal(&err)
	all, err := visible(h)
	if err != nil {
		return err
	}
	t := find(all, id)
	if t == nil {
		return projection.Absent()
	}
	if err := s.authority.Revoke(id, t.ExpiresAt); err != nil {
		return err
	}
	repository.Of(h).Note(t.entry(revoked, h.Actor()))
	return nil
}

// RevokeOwn ends the caller's own token or sign-in.
func (s *Service) RevokeOwn(caller *identity.Caller) error {
	if err := s.authority.Revoke(caller.TokenID, caller.ExpiresAt); err != nil {
		return err
	}
	s.noteWhereItWorked(caller, stored.Actor(caller.Actor()))
	return nil
}

// RevokeAny lets the operator end any token, given its id or the whole of it. If
// nothing says whose it is, it could be any tenant's, so every repository's log gets the id.
func (s *Service) RevokeAny(operator *identity.Caller, id string) error {
	if err := access.CheckOperator(operator); err != nil {
		return err
	}
	caller, notWhole := s.authority.Parse(id)
	if notWhole == nil {
		id = caller.TokenID
	} else {
		caller = s.authority.Recent(id)
	}
	if err := s.authority.Revoke(id, time.Time{}); err != nil {
		return err
	}
	if caller != nil && s.noteWhereItWorked(caller, stored.Operator) {
		return nil
	}
	for _, r := range s.registry.All() {
		all, _ := recordsOf(r, "") // a repository that cannot be read is passed over
		if t := find(all, id); t != nil {
			r.Note(t.entry(revoked, stored.Operator))
			return nil
		}
	}
	for _, r := range s.registry.All() {
		r.Note((&record{ID: id}).entry(revoked, stored.Operator))
	}
	return nil
}

// noteWhereItWorked reports whether there was any such repository. An agent's token
// names its own, even after its owner has left.
func (s *Service) noteWhereItWorked(token *identity.Caller, by stored.Actor) (noted bool) {
	for _, r := range s.registry.All() {
		named := token.Tenant == r.TenantID && token.Repository == r.ID
		if named || access.RunsFor(token, r.TenantID) || r.Admit(token) != nil {
			r.Note(recordOf(token).entry(revoked, by))
			noted = true
		}
	}
	return noted
}

func find(all []*record, id string) *record {
	if at := slices.IndexFunc(all, func(t *record) bool { return t.ID == id }); at >= 0 {
		return all[at]
	}
	return nil
}
