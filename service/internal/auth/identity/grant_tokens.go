package identity

import (
	"encoding/binary"
	"strings"
	"time"

	"anteroom/routeallow"
	"anteroom/service/api"
)

// A grant's token is its prefix and a sealed ticket. The prefix is the seal's purpose too,
// so neither kind passes for the other.
const (
	accessPrefix  = "anteroom_at_"
	refreshPrefix = "anteroom_rt_"
)

type ticket struct {
	Grant      [26]byte
	Generation uint64
	// ExpiresMilli and OnlyMCP are an access token's.
	ExpiresMilli int64
	OnlyMCP      bool
}

// GrantTokens signs the tokens of a grant's generation, and says how long the access token lasts.
func (i *Issuer) GrantTokens(g *StoredGrant, onlyMCP bool) (access, refresh string, ttl time.Duration) {
	ttl = min(AccessTTL, g.ExpiresAt().Sub(g.RefreshedAt))
	t := ticket{Grant: [26]byte([]byte(g.ID)), Generation: g.Generation}
	refresh = i.sealTicket(refreshPrefix, t)
	t.ExpiresMilli, t.OnlyMCP = g.RefreshedAt.Add(ttl).UnixMilli(), onlyMCP || g.OnlyMCP
	return i.sealTicket(accessPrefix, t), refresh, ttl
}

func (i *Issuer) sealTicket(prefix string, t ticket) string {
	value, _ := binary.Append(nil, binary.BigEndian, t) // fails only for a type of no fixed size
	return prefix + i.Seal(prefix, value)
}

func (i *Issuer) readTicket(prefix, token string) (t ticket, ok bool) {
	sealed, hasPrefix := strings.CutPrefix(token, prefix)
	if !hasPrefix {
		return t, false
	}
	value, ok := i.Unseal(prefix, sealed)
	_, err := binary.Decode(value, binary.BigEndian, &t)
	return t, ok && err == nil
}

// ReadRefreshToken returns what a refresh token names, whether or not it has been used.
func (i *Issuer) ReadRefreshToken(token string) (grant string, generation uint64, ok bool) {
	t, ok := i.readTicket(refreshPrefix, token)
	return string(t.Grant[:]), t.Generation, ok
}

// GrantOf returns the id of the grant that an access or a refresh token names, even if the token has ended.
func (i *Issuer) GrantOf(token string) (grant string, ok bool) {
	for _, prefix := range []string{accessPrefix, refreshPrefix} {
		if t, ok := i.readTicket(prefix, token); ok {
			return string(t.Grant[:]), true
		}
	}
	return "", false
}

// read is Parse for any bearer. What it returns for an access token never changes, so it can be cached.
func (a *Authority) read(bearer string) (*Caller, error) {
	t, ok := a.readTicket(accessPrefix, bearer)
	if !ok {
		return a.Parse(bearer)
	}
	g := a.Grant(string(t.Grant[:]))
	if g == nil {
		return nil, ended(api.TokenLapsed)
	}
	parts := g.Callers()
	for _, part := range parts {
		part.AccessUntil, part.OnlyMCP = time.UnixMilli(t.ExpiresMilli).UTC(), t.OnlyMCP
	}
	if a.keyAge(parts[0]) < 0 {
		return nil, ended(api.TokenSecretDropped)
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return &Caller{
		Kind: routeallow.Agent, Subject: g.Subject, TokenID: g.ID, Grant: g.ID, Key: g.Key, IssuedAt: g.CreatedAt,
		ExpiresAt: g.ExpiresAt(), AccessUntil: parts[0].AccessUntil, OnlyMCP: t.OnlyMCP, parts: parts,
	}, nil
}

// opensWithMCP has what a token for the MCP address opens: that, and what concerns the token itself.
var opensWithMCP = map[routeallow.Operation]bool{"mcp": true, "mcp.listen": true, "me": true, "tokens.revoke_own": true}
