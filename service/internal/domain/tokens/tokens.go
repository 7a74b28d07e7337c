// Package tokens lets members see what their credential opens, and make and
// revoke their agents' tokens. A token itself is shown once and never stored.
package tokens

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

const records gitstore.Table[record] = "grant.tokens" // subject, id

// The limits of a member's tokens in one repository.
const (
	MaxName   = 100
	MaxTokens = 200
)

type record struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Subject    string    `json:"subject"`
	Projects   []string  `json:"projects"`
	Operations []string  `json:"operations"`
	CreatedAt  time.Time `json:"created_at"`
	ExpiresAt  time.Time `json:"expires_at"`
}

func (t *record) wire() api.Token {
	return api.Token{ID: t.ID, Name: t.Name, Subject: t.Subject, Projects: t.Projects, Operations: t.Operations, CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt}
}

func (t *record) order() string { return gitstore.SeqKey(uint64(t.CreatedAt.UnixMilli())) + t.ID }

func (t *record) entry(kind string, by stored.Actor) audit.Entry {
	e := audit.Entry{Kind: kind, Actor: by, Title: t.Name, Detail: t.ID}
	if t.Subject != "" {
		e.Detail += " of " + t.Subject
	}
	if t.Operations != nil {
		e.Detail += ": " + strings.Join(t.Operations, ", ") + " in " + strings.Join(t.Projects, ", ")
	}
	return e
}

// Service keeps the signing of tokens away from the transports that call it.
type Service struct {
	authority *identity.Authority
	registry  *registry.Registry
}

// New makes a Service.
func New(authority *identity.Authority, repositories *registry.Registry) *Service {
	return &Service{authority, repositories}
}

// Me describes the caller and what they can reach.
func (s *Service) Me(caller *identity.Caller) api.Me {
	me := api.Me{Actor: caller.Actor(), ExpiresAt: caller.ExpiresAt, Tenants: []api.Membership{}, Projects: caller.Projects, Operations: caller.Operations}
	for _, h := range s.registry.Opener().Reachable(caller) {
		tenant, id := h.Names()
		if n := len(me.Tenants); n == 0 || me.Tenants[n-1].ID != tenant {
			me.Tenants = append(me.Tenants, api.Membership{ID: tenant, Role: h.Role().String()})
		}
		last := &me.Tenants[len(me.Tenants)-1]
		last.Repositories = append(last.Repositories, id)
	}
	return me
}

// Create makes an agent token in a person's name.
func (s *Service) Create(h *repository.Handle, in api.CreateToken) (issued api.IssuedToken, err error) {
	defer h.RecordRefusal(&err)
	r, name := repository.Of(h), strings.TrimSpace(in.Name)
	if err := h.Check(access.ManageOwnTokens, access.Target{}); err != nil {
		return issued, err
	}
	if name == "" || utf8.RuneCountInString(name) > MaxName || strings.ContainsFunc(name, unicode.IsControl) {
		return issued, projection.Fail(projection.InvalidRequest, "A token's name is one line of 1 to %d characters.", MaxName).In("name")
	}
	token, err := s.authority.Agent(identity.Grant{
		Subject: h.Caller.Subject, Tenant: r.TenantID, Repository: r.ID, Projects: in.Projects, Operations: in.Operations, TTL: identity.Seconds(in.TTLSeconds),
	})
	if err != nil {
		return issued, err
	}
	t := recordOf(&token.Caller)
	t.Name = name
	err = r.Store.Update(func(tx *gitstore.Tx) error {
		if err := s.makeSpace(tx, t.Subject); err != nil {
			return err
		}
		if err := tx.Apply(records.Put(gitstore.Key(t.Subject, t.ID), t)); err != nil {
			return err
		}
		return r.Record(tx, t.entry("token_created", h.Actor()))
	})
	if err != nil {
		return issued, err
	}
	return api.IssuedToken{Token: t.wire(), Bearer: token.Bearer}, nil
}

func recordOf(c *identity.Caller) *record {
	return &record{ID: c.TokenID, Subject: c.Subject, Projects: c.Projects, Operations: c.Operations, CreatedAt: c.IssuedAt, ExpiresAt: c.ExpiresAt}
}

// makeSpace forgets dead tokens once a member is at the limit. The audit log keeps them.
func (s *Service) makeSpace(tx *gitstore.Tx, subject string) error {
	own, err := records.All(tx, gitstore.Key(subject, ""))
	if err != nil || len(own) < MaxTokens {
		return err
	}
	var dead []gitstore.Write
	for _, t := range own {
		if !s.works(t) {
			dead = append(dead, records.Delete(gitstore.Key(t.Subject, t.ID)))
		}
	}
	if len(dead) == 0 {
		return projection.Fail(projection.TooLarge, "A member has at most %d tokens in a repository. Revoke some.", MaxTokens)
	}
	return tx.Apply(dead...)
}

func (s *Service) works(t *record) bool {
	return s.authority.Check(&identity.Caller{TokenID: t.ID, IssuedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt}) == nil
}

// visible returns the tokens that the caller may revoke, newest first.
func visible(h *repository.Handle) (all []*record, err error) {
	if err := h.Check(access.ManageOwnTokens, access.Target{}); err != nil {
		return nil, err
	}
	prefix := gitstore.Key(h.Caller.Subject, "")
	if h.May(access.ManageAllTokens, access.Target{}) {
		prefix = ""
	}
	return recordsOf(repository.Of(h), prefix)
}

func recordsOf(r *repository.Repository, prefix string) (all []*record, err error) {
	err = r.Store.View(func(tx *gitstore.Tx) (err error) { all, err = records.All(tx, prefix); return err })
	slices.SortFunc(all, func(x, y *record) int { return strings.Compare(y.order(), x.order()) })
	return all, err
}

// List returns a page of the tokens that the caller may revoke.
func (s *Service) List(h *repository.Handle, page api.Page) (api.TokenList, error) {
	list := api.TokenList{Tokens: []api.Token{}}
	limit, before, err := paging.Small.Read(page)
	if err != nil {
		return list, err
	}
	all, err := visible(h)
	all = slices.DeleteFunc(all, func(t *record) bool { return before != "" && t.order() >= before })
	if len(all) > limit {
		all, list.Next = all[:limit], paging.Cursor(all[limit-1].order())
	}
	for _, t := range all {
		token := t.wire()
		token.Revoked = !s.works(t) && s.authority.Now().Before(t.ExpiresAt)
		list.Tokens = append(list.Tokens, token)
	}
	return list, err
}
