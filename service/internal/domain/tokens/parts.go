package tokens

import (
	"cmp"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// CheckPart refuses what the caller could not put in an agent token of their own.
// It returns those of the operations that their role allows.
func (s *Service) CheckPart(h *repository.Handle, projects, operations []string) ([]string, error) {
	r := repository.Of(h)
	owner, err := s.ownerFor(h, "")
	if err != nil {
		return nil, err
	}
	if err := identity.CheckScope(r.ID, projects, operations); err != nil {
		return nil, err
	}
	if _, err := CheckOperations(owner, operations); err != nil {
		return nil, err
	}
	return access.Operations(owner, operations), checkProjects(r, h.Job, projects)
}

// AddPart lists a part of the caller's new grant in its repository, and audits it.
func (s *Service) AddPart(h *repository.Handle, part *identity.Caller, client, redirect string) error {
	r, t := repository.Of(h), recordOf(part)
	t.Name, t.Redirect = client, redirect
	return r.Store.Update(func(tx *gitstore.Tx) error {
		// A removal may have come first, and the grant must not be younger than that.
		if err := h.Check(access.ManageOwnTokens, access.Target{}); err != nil {
			return err
		}
		if _, err := s.add(tx, placeOf(r), t); err != nil {
			return err
		}
		return r.Record(tx, because(t.entry(created, h.Actor()), "granted to a client, "+cmp.Or(redirect, "by a device code")))
	})
}

// DropPart takes back AddPart, for a grant that could not be completed.
func (s *Service) DropPart(h *repository.Handle, part *identity.Caller) error {
	r, t := repository.Of(h), recordOf(part)
	return r.Store.Update(func(tx *gitstore.Tx) error {
		if err := tx.Apply(t.table().Delete(t.key())); err != nil {
			return err
		}
		return r.Record(tx, because(t.entry(revoked, h.Actor()), "the grant could not be completed, and never worked"))
	})
}

// EndGrant revokes all of a grant's parts in one write, before anything else is written.
// why, if given, goes in the audit log of each repository whose part was not revoked before.
func (s *Service) EndGrant(id string, by stored.Actor, why string) error {
	g := s.authority.Grant(id)
	if g == nil {
		return nil
	}
	open := slices.DeleteFunc(g.Callers(), func(part *identity.Caller) bool { return s.authority.RevocationOf(part, part.Tenant) != nil })
	first, err := s.authority.RevokeFirst(identity.Revocation{ID: id, Until: g.ExpiresAt(), By: by.Subject})
	if !first {
		return err
	}
	for _, part := range open {
		if r := s.registry.Find(part.Tenant, part.Repository); r != nil {
			t := recordOf(part)
			// The entry is worth writing without the name.
			_ = r.Store.View(func(tx *gitstore.Tx) (err error) { t.Name, err = nameOf(tx, t.Subject, t.ID); return err })
			s.recordRevocation(placeOf(r), t)
			r.Note(because(t.entry(revoked, by), why))
		}
	}
	return err
}

func because(e audit.Entry, why string) audit.Entry {
	if why != "" {
		e.Detail += "; " + why
	}
	return e
}

// describeGrant names only those of the grant's other repositories that the reader may know of.
func (s *Service) describeGrant(t listed, mayKnow func(tenant string) bool) *api.TokenGrant {
	if t.Grant == "" {
		return nil
	}
	grant := &api.TokenGrant{Redirect: t.Redirect, OnlyMCP: t.OnlyMCP}
	if g := s.authority.Grant(t.Grant); g != nil {
		for _, part := range s.registry.LiveParts(g.Callers()) {
			if part.TokenID != t.ID && mayKnow(part.Tenant) {
				grant.AlsoOpens = append(grant.AlsoOpens, part.Tenant+"/"+part.Repository)
			}
		}
	}
	return grant
}
