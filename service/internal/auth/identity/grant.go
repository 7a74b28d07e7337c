package identity

import (
	"crypto/rand"
	"slices"
	"time"

	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/git/gitstore"
)

// How long a grant's access token lasts, how long a grant lasts without a refresh, and how long at most.
const (
	AccessTTL    = 30 * time.Minute
	GrantIdleTTL = 30 * 24 * time.Hour
	GrantTTL     = 180 * 24 * time.Hour
)

const grants gitstore.Table[StoredGrant] = "identity.grants"

// A StoredGrant is one consent of one person to one client. It holds no token.
// It is shared between requests: never change one that the Authority has.
type StoredGrant struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	// Client is a digest of the client's id.
	Client  string `json:"client"`
	OnlyMCP bool   `json:"only_mcp,omitempty"`
	Parts   []Part `json:"parts"`
	// Key is the fingerprint of the agents' secret at the consent. The grant ends with that secret.
	Key       string    `json:"key"`
	CreatedAt time.Time `json:"created_at"`
	// Generation counts the refreshes. Only the refresh token that bears this number is unused.
	Generation  uint64    `json:"generation"`
	RefreshedAt time.Time `json:"refreshed_at"`
}

// A Part is what a grant opens of one repository: an agent token with an id, and no bearer of its own.
type Part struct {
	TokenID    string   `json:"token_id"`
	Subject    string   `json:"subject"`
	Tenant     string   `json:"tenant"`
	Repository string   `json:"repository"`
	Projects   []string `json:"projects"`
	Operations []string `json:"operations"`
}

// NewGrant starts a grant, which opens nothing until an Authority keeps it.
func (i *Issuer) NewGrant(subject string) *StoredGrant {
	now := i.Now().Truncate(time.Millisecond).UTC()
	return &StoredGrant{ID: rand.Text(), Subject: subject, Key: i.keys["agent"][0].fingerprint, CreatedAt: now, RefreshedAt: now}
}

// ExpiresAt is when the grant ends, however often it is refreshed.
func (g *StoredGrant) ExpiresAt() time.Time { return g.CreatedAt.Add(GrantTTL) }

// Callers returns the agent token that each part is.
func (g *StoredGrant) Callers() []*Caller {
	callers := make([]*Caller, len(g.Parts))
	for n, p := range g.Parts {
		callers[n] = &Caller{
			Kind: routeallow.Agent, Subject: p.Subject, TokenID: p.TokenID, Grant: g.ID, Tenant: p.Tenant, Repository: p.Repository,
			Projects: p.Projects, Operations: p.Operations, MadeBy: p.Subject, Key: g.Key, IssuedAt: g.CreatedAt, ExpiresAt: g.ExpiresAt(),
		}
	}
	return callers
}

// Grant returns the grant with an id, or nil. It may have ended.
func (a *Authority) Grant(id string) *StoredGrant {
	found, _ := a.grants.Load(id)
	g, _ := found.(*StoredGrant)
	return g
}

// Grants returns all that are kept.
func (a *Authority) Grants() (all []*StoredGrant) {
	for _, g := range a.grants.Range {
		all = append(all, g.(*StoredGrant))
	}
	return all
}

// KeepGrant puts a new or refreshed grant in force, once it is on disk. Calls of it
// and of ForgetGrants must not overlap.
func (a *Authority) KeepGrant(g *StoredGrant) error {
	err := a.index.Update(func(tx *gitstore.Tx) error { return tx.Apply(grants.Put(g.ID, g)) })
	if err == nil {
		a.grants.Store(g.ID, g)
	}
	return err
}

// ForgetGrants drops those grants of which no part can work again.
func (a *Authority) ForgetGrants(among []*StoredGrant) error {
	var ended []gitstore.Write
	for _, g := range among {
		if !slices.ContainsFunc(g.Callers(), func(c *Caller) bool { return a.state(c, c.Tenant) == api.TokenActive }) {
			a.grants.Delete(g.ID)
			ended = append(ended, grants.Delete(g.ID))
		}
	}
	if len(ended) == 0 {
		return nil
	}
	return a.index.Update(func(tx *gitstore.Tx) error { return tx.Apply(ended...) })
}

func (a *Authority) loadGrants() error {
	return a.index.View(func(tx *gitstore.Tx) error {
		return grants.Each(tx, func(g *StoredGrant) { a.grants.Store(g.ID, g) })
	})
}

// hasLapsed is also true of a grant that was forgotten, or never completed.
func (a *Authority) hasLapsed(grant string) bool {
	g := a.Grant(grant)
	return g == nil || !a.Now().Before(g.RefreshedAt.Add(GrantIdleTTL))
}
