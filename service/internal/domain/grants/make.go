package grants

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"anteroom/projection"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/domain/tokens"
)

// The limits of grants.
const (
	// MaxGrants is for one person. One more ends the one that was refreshed longest ago.
	MaxGrants   = 50
	MaxParts    = 64
	MaxRedirect = 2048
)

// A Consent is what a person ticked for a client.
type Consent struct {
	ClientID string
	// ClientName is the client's own claim: one line of up to tokens.MaxName characters.
	ClientName string
	// Redirect is where the person was sent with the code. It is empty for a device code.
	Redirect string
	// Resource is what [Service.OnlyMCP] reads.
	Resource string
	Parts    []Part
	// Operations go to each part as far as the person's role there allows.
	Operations []string
}

// A Part is the projects that were ticked in one repository.
type Part struct {
	Tenant, Repository string
	Projects           []string
}

// Check refuses what Make would refuse now, and changes nothing.
func (s *Service) Check(ctx context.Context, person *identity.Caller, c Consent) error {
	_, _, err := s.draft(ctx, person, c)
	return err
}

// Make makes a grant, whole or not at all. person is the sign-in that consented, and must still be good.
func (s *Service) Make(ctx context.Context, person *identity.Caller, c Consent) (Tokens, error) {
	g, handles, err := s.draft(ctx, person, c)
	if err != nil {
		return Tokens{}, err
	}
	// The audit entries come first, so that no crash leaves a grant in force without them.
	parts, added := g.Callers(), 0
	for added < len(parts) && err == nil {
		parts[added].OnlyMCP = g.OnlyMCP
		if err = s.tokens.AddPart(handles[added], parts[added], strings.TrimSpace(c.ClientName), c.Redirect); err == nil {
			added++
		}
	}
	if err == nil {
		s.writing.Lock()
		err = s.authority.KeepGrant(g)
		s.writing.Unlock()
	}
	if err != nil {
		for n, part := range parts[:added] {
			if err := s.tokens.DropPart(handles[n], part); err != nil {
				s.log.Warn("a part of an incomplete grant stays listed, as lapsed", "tenant", part.Tenant, "token", part.TokenID, "cause", err)
			}
		}
		return Tokens{}, err
	}
	s.makeRoom(g)
	return s.tokensOf(g, false), nil
}

// draft returns the grant that a consent would make, and the person's handle for each part.
func (s *Service) draft(ctx context.Context, person *identity.Caller, c Consent) (g *identity.StoredGrant, handles []*repository.Handle, err error) {
	if !person.IsPerson() {
		return nil, nil, projection.Fail(projection.Forbidden, "Only a person may do this; an agent token cannot.")
	}
	if err := cmp.Or(s.authority.Check(person), c.check()); err != nil {
		return nil, nil, err
	}
	g = s.authority.NewGrant(person.Subject)
	g.Client = digest(c.ClientID)
	if g.OnlyMCP, err = s.OnlyMCP(c.Resource); err != nil {
		return nil, nil, err
	}
	for _, p := range c.Parts {
		h, err := s.registry.Opener().Open(ctx, person, p.Tenant, p.Repository)
		if err != nil {
			return nil, nil, err
		}
		projects := unique(p.Projects)
		operations, err := s.tokens.CheckPart(h, projects, unique(c.Operations))
		if err != nil {
			return nil, nil, err
		}
		handles, g.Parts = append(handles, h), append(g.Parts, identity.Part{
			TokenID: rand.Text(), Subject: h.Caller.Subject, Tenant: p.Tenant, Repository: p.Repository, Projects: projects, Operations: operations,
		})
	}
	return g, handles, nil
}

func (c Consent) check() error {
	isLine := func(text string) bool {
		return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
	}
	switch name := strings.TrimSpace(c.ClientName); {
	case c.ClientID == "":
		return invalid("client_id", "A grant is for one client.")
	case name == "" || utf8.RuneCountInString(name) > tokens.MaxName || !isLine(name):
		return invalid("client_name", "A client's name is one line of 1 to %d characters.", tokens.MaxName)
	case len(c.Redirect) > MaxRedirect || !isLine(c.Redirect):
		return invalid("redirect_uri", "A redirect address is one line of up to %d bytes.", MaxRedirect)
	case len(c.Parts) == 0 || len(c.Parts) > MaxParts:
		return invalid("projects", "Choose projects in 1 to %d repositories.", MaxParts)
	}
	for n, p := range c.Parts {
		if slices.ContainsFunc(c.Parts[:n], func(q Part) bool { return p.Tenant == q.Tenant && p.Repository == q.Repository }) {
			return invalid("projects", "Repository %.80q is named twice.", p.Tenant+"/"+p.Repository)
		}
	}
	return nil
}

// unique keeps the first of each name, in order.
func unique(names []string) (kept []string) {
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name], kept = true, append(kept, name)
		}
	}
	return kept
}

// makeRoom keeps the owner of a new grant to MaxGrants. Clients drop their tokens without
// saying so, so a refusal would lock out whoever signs in often.
func (s *Service) makeRoom(made *identity.StoredGrant) {
	others := func() []*identity.StoredGrant {
		return slices.DeleteFunc(s.authority.Grants(), func(g *identity.StoredGrant) bool {
			return g.ID == made.ID || !s.authority.SameSubject(g.Subject, made.Subject)
		})
	}
	s.prune(others())
	kept := others()
	if len(kept) < MaxGrants {
		return
	}
	// Those that open nothing now go first.
	slices.SortFunc(kept, func(a, b *identity.StoredGrant) int {
		return cmp.Or(cmp.Compare(min(len(s.liveParts(a)), 1), min(len(s.liveParts(b)), 1)), a.RefreshedAt.Compare(b.RefreshedAt), cmp.Compare(a.ID, b.ID))
	})
	for _, g := range kept[:len(kept)+1-MaxGrants] {
		why := fmt.Sprintf("a person has at most %d grants, and this one was idle for longest", MaxGrants)
		if err := s.end(g, stored.Actor{Subject: made.Subject}, why); err != nil {
			s.log.Error("the end of a grant could not be stored", "cause", err)
		}
	}
}
