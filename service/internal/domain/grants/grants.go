// Package grants turns a person's consent into credentials for a client, renews them, and ends them.
//
// A grant has one part for each repository that was ticked. A part is an ordinary agent
// token there, which package tokens lists and revokes. The grant itself is one record in
// the data root's index, so one write puts all parts in force, and one ends them all.
package grants

import (
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/tokens"
)

// Service makes, refreshes and ends grants.
type Service struct {
	origin    string
	authority *identity.Authority
	registry  *registry.Registry
	tokens    *tokens.Service
	log       *slog.Logger

	// writing is held from reading a grant to storing it. It is never held while a repository is written.
	writing sync.Mutex
}

// New makes a Service for the service at origin, and forgets the grants that have ended.
func New(origin string, authority *identity.Authority, repositories *registry.Registry, credentials *tokens.Service, log *slog.Logger) *Service {
	s := &Service{origin: origin, authority: authority, registry: repositories, tokens: credentials, log: log}
	s.prune(authority.Grants())
	return s
}

// Tokens are what a client is given for a consent or a refresh.
type Tokens struct {
	// Grant is the id that End takes. No tenant is shown it, as it is the same in all.
	Grant           string
	Access, Refresh string
	// ExpiresIn is how long Access lasts.
	ExpiresIn time.Duration
	// Operations are those that some part allows now.
	Operations []string
}

func (s *Service) tokensOf(g *identity.StoredGrant, onlyMCP bool) Tokens {
	t := Tokens{Grant: g.ID}
	t.Access, t.Refresh, t.ExpiresIn = s.authority.GrantTokens(g, onlyMCP)
	live := s.liveParts(g)
	for _, operation := range allOperations {
		if slices.ContainsFunc(live, func(part *identity.Caller) bool {
			return slices.Contains(access.Operations(s.authority.Holder(part, part.Tenant), part.Operations), operation)
		}) {
			t.Operations = append(t.Operations, operation)
		}
	}
	return t
}

var allOperations = []string{api.OperationRead, api.OperationPropose}

func (s *Service) liveParts(g *identity.StoredGrant) []*identity.Caller {
	return slices.DeleteFunc(s.registry.LiveParts(g.Callers()), func(part *identity.Caller) bool {
		return s.authority.State(part, part.Tenant) != api.TokenActive
	})
}

// OnlyMCP reads the resource that a client names: the service's MCP address, or else its
// origin or nothing, which stand for MCP, the API and Git. Its error is in the field "resource".
func (s *Service) OnlyMCP(resource string) (bool, error) {
	n := min(len(resource), len(s.origin))
	path := strings.TrimSuffix(resource[n:], "/")
	if resource == "" || strings.EqualFold(resource[:n], s.origin) && (path == "" || path == "/mcp") {
		return path == "/mcp", nil
	}
	return false, invalid("resource", "The resource is %s/mcp, or %[1]s for the API and Git as well.", s.origin)
}

func (s *Service) prune(among []*identity.StoredGrant) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.authority.ForgetGrants(among); err != nil {
		s.log.Warn("ended grants could not be removed; the next start tries again", "cause", err)
	}
}

func digest(clientID string) string {
	sum := sha256.Sum256([]byte(clientID))
	return hex.EncodeToString(sum[:])
}

func invalid(field, format string, args ...any) error {
	return projection.Fail(projection.InvalidRequest, format, args...).In(field)
}
