package tokens

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"anteroom/config/names"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// The keys of both are the subject, as the token spells it, and the id.
const (
	agentRecords gitstore.Table[record] = "grant.tokens"
	otherRecords gitstore.Table[record] = "grant.other_tokens"
)

// keptRecords is how many records a subject has in one place before ended tokens make way.
var keptRecords = map[gitstore.Table[record]]int{agentRecords: MaxTokens, otherRecords: 20}

// A place holds records: a repository, or everywhere.
type place struct{ tenant, repository string }

// everywhere is the data root's index.
var everywhere place

func placeOf(r *repository.Repository) place { return place{r.TenantID, r.ID} }

type record struct {
	ID string `json:"id"`
	// Kind is empty for an agent's token.
	Kind       api.TokenKind `json:"kind,omitempty"`
	Name       string        `json:"name"`
	Subject    string        `json:"subject"`
	Projects   []string      `json:"projects"`
	Operations []string      `json:"operations"`
	Tenants    []string      `json:"tenants,omitempty"`
	// CreatedBy is empty in format 1, where it was always the subject.
	CreatedBy  string    `json:"created_by,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
	ExpiresAt  time.Time `json:"expires_at"`
	LinkedAt   time.Time `json:"linked_at,omitzero"`
	Key        string    `json:"key,omitempty"`
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
	// Request is the digest of the request that made it, if that may come twice.
	Request string `json:"request,omitempty"`
	// Grant, Redirect and OnlyMCP are set for a part of a grant. Name is then the client's.
	Grant    string `json:"grant,omitempty"`
	Redirect string `json:"redirect,omitempty"`
	OnlyMCP  bool   `json:"only_mcp,omitempty"`
	// Revoked is a copy, as the authority forgets a revocation once the token has expired.
	Revoked *identity.Revocation `json:"revocation,omitempty"`
}

func recordOf(c *identity.Caller) *record {
	t := &record{
		ID: c.TokenID, Subject: c.Subject, Projects: c.Projects, Operations: c.Operations, Tenants: c.Tenants,
		CreatedBy: cmp.Or(c.MadeBy, stored.Operator.Subject), CreatedAt: c.IssuedAt, ExpiresAt: c.ExpiresAt, LinkedAt: c.LinkedAt, Key: c.Key,
		Grant: c.Grant, OnlyMCP: c.OnlyMCP,
	}
	switch {
	case c.Kind == routeallow.Runner:
		t.Kind = api.TokenRunner
	case c.IsPerson() && c.MadeBy != "":
		t.Kind = api.TokenSignIn
	case c.IsPerson():
		t.Kind = api.TokenHuman
	}
	return t
}

// nameOf returns what an agent's token is called, or "".
func nameOf(tx *gitstore.Tx, subject, id string) (string, error) {
	t, err := agentRecords.Get(tx, gitstore.Key(subject, id))
	if t == nil {
		return "", err
	}
	return t.Name, nil
}

// hasRecord is false for the operator's own token, a link and the health secret.
func hasRecord(c *identity.Caller) bool {
	return c.Kind.Has(routeallow.Agent | routeallow.Human | routeallow.Runner)
}

// caller is the token of a record in a place.
func (t *record) caller(in place) *identity.Caller {
	c := &identity.Caller{
		Kind: routeallow.Human, Subject: t.Subject, TokenID: t.ID, Tenants: t.Tenants, Key: t.Key,
		IssuedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt, LinkedAt: t.LinkedAt, Grant: t.Grant,
	}
	switch t.kind() {
	case api.TokenAgent:
		c.Kind, c.Tenant, c.Repository = routeallow.Agent, in.tenant, in.repository
	case api.TokenRunner:
		c.Kind = routeallow.Runner
	}
	return c
}

func (t *record) kind() api.TokenKind { return cmp.Or(t.Kind, api.TokenAgent) }

func (t *record) byOperator() bool { return t.CreatedBy == stored.Operator.Subject }

// holds reports whether a token is a member's own token, or their agent's.
func (s *Service) holds(subject string, t *record) bool {
	return t.Kind != api.TokenRunner && s.authority.SameSubject(t.Subject, subject)
}

func (t *record) table() gitstore.Table[record] {
	if t.kind() == api.TokenAgent {
		return agentRecords
	}
	return otherRecords
}

func (t *record) key() string { return gitstore.Key(t.Subject, t.ID) }

func (t *record) order() string { return gitstore.SeqKey(uint64(t.CreatedAt.UnixMilli())) + t.ID }

func (t *record) usedAt(when time.Time) {
	if when.After(t.LastUsedAt) {
		t.LastUsedAt = when
	}
}

func (t *record) entry(kind string, by stored.Actor) audit.Entry {
	e := audit.Entry{Kind: kind, Actor: by, Title: t.Name, Token: t.ID, Detail: t.ID}
	if t.Subject != "" {
		e.Detail += " of " + t.Subject
	}
	if len(t.Operations) > 0 {
		e.Detail += ": " + strings.Join(t.Operations, ", ") + " in " + strings.Join(t.Projects, ", ")
	}
	return e
}

// revocation believes a record only about a token that has expired. Until then, the authority is what refuses it.
func (s *Service) revocation(t *record, in place) *identity.Revocation {
	if t.Revoked != nil && !s.authority.Now().Before(t.ExpiresAt) {
		return t.Revoked
	}
	return s.authority.RevocationOf(t.caller(in), in.tenant)
}

// state is that of a record's token in a place's tenant.
func (s *Service) state(t *record, in place) api.TokenState {
	if s.revocation(t, in) != nil {
		return api.TokenRevoked
	}
	return s.authority.State(t.caller(in), in.tenant)
}

// read returns a subject's records in any spelling or, with no subject, everybody's.
func read(tx *gitstore.Tx, table gitstore.Table[record], subject string) (all []*record, err error) {
	subject = names.Fold(subject)
	for key, value := range tx.Scan(gitstore.Bucket(table), "", "") {
		if holder, _, _ := strings.Cut(key, "\x00"); subject != "" && names.Fold(holder) != subject {
			continue
		}
		t, err := table.Decode(value)
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}

// add stores a new record, and returns its subject's other tokens that are active. The
// oldest ended ones make way, and the audit log keeps them. An active one is never left out.
func (s *Service) add(tx *gitstore.Tx, in place, t *record) (active []*record, err error) {
	own, err := read(tx, t.table(), t.Subject)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(own, func(x, y *record) int { return strings.Compare(x.order(), y.order()) })
	writes, surplus := []gitstore.Write{t.table().Put(t.key(), t)}, len(own)+1-keptRecords[t.table()]
	for _, other := range own {
		if s.state(other, in) == api.TokenActive {
			active = append(active, other)
		} else if surplus > 0 {
			writes, surplus = append(writes, other.table().Delete(other.key())), surplus-1
		}
	}
	return active, tx.Apply(writes...)
}
