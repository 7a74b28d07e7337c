package tokens_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/tokens"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

const (
	handbook = "acme/handbook"
	wiki     = "acme/wiki"
	rival    = "rival/handbook"
)

var operator = api.Actor{Subject: "the operator"}

type fixture struct {
	*domaintest.Domain
	*tokens.Service
	t *testing.T
}

func start(t *testing.T) fixture {
	d := domaintest.New(t, st.WithExecution(st.Options{MoreRepositories: []st.Fields{{"id": "wiki", "layout": st.PlainLayout()}}}))
	return fixture{d, tokens.New(d.Authority, d.Registry), t}
}

// made is the contributor's agent token from the Access page. It has not been used.
func (f fixture) made() *identity.Caller {
	token := st.Must(f.Create(f.As(st.Contributor), api.CreateToken{Name: "Laptop", Projects: []string{"docs"}}))(f.t)
	return st.Must(f.Authority.Parse(token.Bearer))(f.t)
}

// used is a token that the service has only seen in a request.
func (f fixture) used(token identity.Token, err error) *identity.Caller {
	require.NoError(f.t, err)
	return st.Must(f.Authority.Verify(token.Bearer))(f.t)
}

func (f fixture) usedAgent() *identity.Caller {
	return f.used(f.Authority.Agent(identity.Grant{Subject: st.Contributor, Tenant: st.Tenant, Repository: st.Repository, Projects: []string{"docs"}}))
}

func (f fixture) usedPerson() *identity.Caller { return f.used(f.Authority.Human(st.Contributor, 0)) }

func (f fixture) byOperator(token *identity.Caller) error {
	return f.RevokeAny(f.used(f.Authority.Operator()), token.TokenID)
}

// revocations returns the entry of each repository whose log has one. None may have two.
func (f fixture) revocations() map[string]api.AuditEntry {
	all := map[string]api.AuditEntry{}
	for _, admin := range []string{st.Admin, st.Stranger} {
		for _, h := range f.Registry.Opener().Reachable(f.used(f.Authority.Human(admin, 0))) {
			tenant, id := h.Names()
			for _, e := range st.Must(library.Audit(h, "", api.Page{}))(f.t).Entries {
				if e.Kind == "token_revoked" {
					require.NotContains(f.t, all, tenant+"/"+id)
					all[tenant+"/"+id] = e
				}
			}
		}
	}
	return all
}

func TestARevocationIsRecordedWhereTheTokenWorked(t *testing.T) {
	onPage := func(subject string) func(fixture, *identity.Caller) error {
		return func(f fixture, token *identity.Caller) error { return f.Revoke(f.As(subject), token.TokenID) }
	}
	unknown := func(f fixture) *identity.Caller { return f.Agent(st.Contributor).Caller }
	for name, c := range map[string]struct {
		token  func(fixture) *identity.Caller
		revoke func(fixture, *identity.Caller) error
		by     api.Actor
		in     []string
	}{
		"by its owner":                  {fixture.made, onPage(st.Contributor), api.Actor{Subject: st.Contributor}, []string{handbook}},
		"by an admin":                   {fixture.made, onPage(st.Admin), api.Actor{Subject: st.Admin}, []string{handbook}},
		"an agent's own":                {fixture.usedAgent, fixture.RevokeOwn, api.Actor{Subject: st.Contributor, Agent: true}, []string{handbook}},
		"a person's own":                {fixture.usedPerson, fixture.RevokeOwn, api.Actor{Subject: st.Contributor}, []string{handbook, wiki}},
		"the operator, from the page":   {fixture.made, fixture.byOperator, operator, []string{handbook}},
		"the operator, a used agent's":  {fixture.usedAgent, fixture.byOperator, operator, []string{handbook}},
		"the operator, a used person's": {fixture.usedPerson, fixture.byOperator, operator, []string{handbook, wiki}},
		"the operator, an unknown id":   {unknown, fixture.byOperator, operator, []string{handbook, wiki, rival}},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			token := c.token(f)
			require.NoError(t, f.Authority.Check(token))
			require.NoError(t, c.revoke(f, token))
			require.Equal(t, projection.Unauthenticated, projection.CodeOf(f.Authority.Check(token)))

			entries := f.revocations()
			require.Len(t, entries, len(c.in))
			for _, repository := range c.in {
				require.Equal(t, c.by, entries[repository].Actor, repository)
				require.Contains(t, entries[repository].Detail, token.TokenID, repository)
			}
			if e, ok := entries[rival]; ok {
				require.Equal(t, token.TokenID, e.Detail, "another tenant learns only the id")
			} else {
				require.Contains(t, entries[handbook].Detail, st.Contributor)
			}
		})
	}
}

func TestNobodyElseRevokesAToken(t *testing.T) {
	f := start(t)
	token := f.made()
	stranger := f.Registry.Opener().Reachable(f.used(f.Authority.Human(st.Stranger, 0)))[0]
	require.Equal(t, projection.NotFound, projection.CodeOf(f.Revoke(f.As(st.Reviewer), token.TokenID)))
	require.Equal(t, projection.NotFound, projection.CodeOf(f.Revoke(stranger, token.TokenID)))
	require.Equal(t, projection.Forbidden, projection.CodeOf(f.Revoke(f.Agent(st.Contributor), token.TokenID)))
	require.Len(t, f.Audit("refused"), 1)
	require.Equal(t, projection.Forbidden, projection.CodeOf(f.RevokeAny(f.As(st.Admin).Caller, token.TokenID)))
	require.NoError(t, f.Authority.Check(token))
	require.Empty(t, f.revocations())
}
