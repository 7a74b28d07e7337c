// Package identity says who is calling.
//
// An [Issuer] needs only the configuration, so the command line can make tokens
// without the data root. An [Authority] adds what only the running service
// knows: which tokens are revoked. Neither decides what a caller may do: that
// is package access.
package identity

import (
	"cmp"
	"time"

	"anteroom/routeallow"
	"anteroom/service/api"
)

// Caller is a verified credential. It is shared between requests: never change one.
type Caller struct {
	Kind routeallow.Audience
	// Subject is a person, the member who owns an agent, or a runner's name.
	Subject string
	TokenID string
	// Tenant, Repository, Projects and Operations confine an agent.
	Tenant, Repository   string
	Projects, Operations []string
	// Tenants are those that a runner may serve.
	Tenants []string
	// MadeBy is the member who made it or signed in. It is empty for what the operator made.
	MadeBy string
	// Key is the fingerprint of the key that signed it.
	Key                 string
	IssuedAt, ExpiresAt time.Time
	// LinkedAt is when the link was made that gave a sign-in. The sign-in opens no more than the link did.
	LinkedAt time.Time

	// Grant is the id of the grant that an access token names. IssuedAt and ExpiresAt are
	// then the grant's, and AccessUntil is when the access token itself expires.
	Grant       string
	AccessUntil time.Time
	// OnlyMCP keeps an access token from the API and from Git.
	OnlyMCP bool
	parts   []*Caller
}

// HasParts reports whether the caller is an access token for several repositories. It names
// none itself: one of its parts opens each.
func (c *Caller) HasParts() bool { return c.parts != nil }

// Parts returns an ordinary agent for each repository of the caller's grant, live or not.
// A caller without parts is its own only one.
func (c *Caller) Parts() []*Caller {
	if c.HasParts() {
		return c.parts
	}
	return []*Caller{c}
}

// In returns the caller's part in a repository, or else the caller.
func (c *Caller) In(tenant, repository string) *Caller {
	for _, part := range c.parts {
		if part.Tenant == tenant && part.Repository == repository {
			return part
		}
	}
	return c
}

// Until is when the credential that was shown expires.
func (c *Caller) Until() time.Time { return cmp.Or(c.AccessUntil, c.ExpiresAt) }

// IsPerson reports whether the caller is a person, and not a tool.
func (c *Caller) IsPerson() bool { return c.Kind == routeallow.Human }

// IsAgent reports whether the caller is a member's tool.
func (c *Caller) IsAgent() bool { return c.Kind == routeallow.Agent }

// Actor is the caller as records and answers name it.
func (c *Caller) Actor() api.Actor { return api.Actor{Subject: c.Subject, Agent: c.IsAgent()} }
