package grants

import (
	"errors"

	"anteroom/projection"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/stored"
)

var errReused = errors.New("a refresh token was used again")

// Refresh uses up a refresh token, and returns the next tokens. One that was used before
// ends its grant, as two parties must hold it. resource may be empty, or narrow the access token to MCP.
//
// A token that is no good gives Unauthenticated. After any other error it is still unused.
func (s *Service) Refresh(token, clientID, resource string) (Tokens, error) {
	onlyMCP, err := s.OnlyMCP(resource)
	if err != nil {
		return Tokens{}, err
	}
	id, generation, ok := s.authority.ReadRefreshToken(token)
	if !ok {
		return Tokens{}, refuse("This is not a refresh token of this service.")
	}
	g, err := s.rotate(id, generation, clientID, resource != "" && !onlyMCP)
	if errors.Is(err, errReused) {
		if err := s.End(id, err.Error()); err != nil {
			return Tokens{}, err
		}
		return Tokens{}, refuse("This refresh token was used before, so its whole grant has ended. Sign in again.")
	}
	if err != nil {
		return Tokens{}, err
	}
	return s.tokensOf(g, onlyMCP), nil
}

// Unused returns the grant of a refresh token that has not been used.
func (s *Service) Unused(token string) (grant string, ok bool) {
	id, generation, ok := s.authority.ReadRefreshToken(token)
	g := s.authority.Grant(id)
	return id, ok && g != nil && g.Generation == generation
}

func (s *Service) rotate(id string, generation uint64, clientID string, wantsAll bool) (*identity.StoredGrant, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	var live []*identity.Caller
	g := s.authority.Grant(id)
	if g != nil {
		live = s.liveParts(g)
	}
	switch {
	case g != nil && generation < g.Generation:
		return nil, errReused
	case len(live) == 0 || generation != g.Generation:
		return nil, refuse("This grant has expired or was revoked. Sign in again.")
	case g.Client != digest(clientID):
		return nil, refuse("This refresh token was issued to another client.")
	case g.OnlyMCP && wantsAll:
		return nil, invalid("resource", "This grant is only for %s/mcp.", s.origin)
	}
	next := *g
	next.Generation, next.RefreshedAt = g.Generation+1, s.authority.Now().UTC()
	return &next, s.authority.KeepGrant(&next)
}

func refuse(why string) error { return projection.Fail(projection.Unauthenticated, "%s", why) }

// End ends a grant for what its client did, which why tells the audit log. One that has ended is no error.
func (s *Service) End(id, why string) error {
	g := s.authority.Grant(id)
	if g == nil {
		return nil
	}
	return s.end(g, stored.Actor{Subject: g.Subject, Agent: true}, why)
}

// EndByToken ends the grant of an access or a refresh token, at its own client's request.
// A token that names no grant is no error. Another client's is Unauthenticated.
func (s *Service) EndByToken(token, clientID string) error {
	id, _ := s.authority.GrantOf(token)
	if g := s.authority.Grant(id); g != nil && g.Client != digest(clientID) {
		return refuse("This token was issued to another client.")
	}
	return s.End(id, "")
}

func (s *Service) end(g *identity.StoredGrant, by stored.Actor, why string) error {
	err := s.tokens.EndGrant(g.ID, by, why)
	if err == nil {
		s.prune([]*identity.StoredGrant{g})
	}
	return err
}
