package grants_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/grants"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/tokens"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

const (
	owner  = st.Contributor
	client = "a client's id"
)

var (
	handbook = grants.Part{Tenant: "acme", Repository: "handbook", Projects: []string{"docs"}}
	wiki     = grants.Part{Tenant: "acme", Repository: "wiki", Projects: []string{"skills"}}
	rival    = grants.Part{Tenant: "rival", Repository: "handbook", Projects: []string{"docs"}}

	admins = map[string]string{"acme": st.Admin, "rival": st.Stranger}
)

// The owner is a contributor in acme, and a reader in rival.
type fixture struct {
	*domaintest.Domain
	*grants.Service
	tokens *tokens.Service
	t      *testing.T
}

func start(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Domain: domaintest.New(t, st.Options{MoreRepositories: []st.Fields{{"id": "wiki", "layout": st.PlainLayout()}}}), t: t}
	f.wire()
	f.setRole("rival", config.Reader)
	return f
}

func (f *fixture) wire() {
	f.tokens = tokens.New(f.Authority, f.Registry, f.Root.Index(), f.Log)
	f.Service = grants.New(f.Config.PublicURL(), f.Authority, f.Registry, f.tokens, f.Log)
}

func (f *fixture) restart() {
	f.Restart()
	f.wire()
}

// setRole gives the owner a role in a tenant, or with none removes them.
func (f *fixture) setRole(tenant string, role config.Role) {
	f.Clock.Advance(time.Second)
	f.Config.Tenants = slices.Clone(f.Config.Tenants)
	t := f.Config.Tenant(tenant)
	if t.Members = slices.DeleteFunc(slices.Clone(t.Members), func(m config.Member) bool { return m.Subject == owner }); role != 0 {
		t.Members = append(t.Members, config.Member{Subject: owner, Role: role})
	}
	require.NoError(f.t, f.Registry.Apply(f.Config.Tenants))
	f.Clock.Advance(time.Second)
}

func (f *fixture) person(subject string) *identity.Caller {
	return new(st.Must(f.Authority.Human(subject, 0))(f.t).Caller)
}

func consent(parts ...grants.Part) grants.Consent {
	return grants.Consent{ClientID: client, ClientName: "Laptop", Redirect: "http://localhost:1/back", Parts: parts, Operations: []string{"read", "propose"}}
}

func (f *fixture) grant(parts ...grants.Part) grants.Tokens {
	f.t.Helper()
	return st.Must(f.Make(f.t.Context(), f.person(owner), consent(parts...)))(f.t)
}

func (f *fixture) refresh(t grants.Tokens) grants.Tokens {
	f.t.Helper()
	return st.Must(f.Refresh(t.Refresh, client, ""))(f.t)
}

func (f *fixture) caller(t grants.Tokens) *identity.Caller {
	f.t.Helper()
	return st.Must(f.Authority.Verify(t.Access))(f.t)
}

func (f *fixture) open(caller *identity.Caller, p grants.Part) (*registry.Handle, error) {
	return f.Registry.Opener().Open(f.t.Context(), caller, p.Tenant, p.Repository)
}

func (f *fixture) in(p grants.Part, subject string) *registry.Handle {
	f.t.Helper()
	return st.Must(f.open(f.person(subject), p))(f.t)
}

// reach names the repositories that an access token opens.
func (f *fixture) reach(t grants.Tokens) (names []string) {
	if caller, err := f.Authority.Verify(t.Access); err == nil {
		for _, p := range f.tokens.Me(caller).Parts {
			names = append(names, p.Tenant+"/"+p.Repository)
		}
	}
	return names
}

// listed is what a repository's admin is shown.
func (f *fixture) listed(p grants.Part) []api.Token {
	return st.Must(f.tokens.List(f.in(p, admins[p.Tenant]), "", api.Page{Limit: 1000}))(f.t).Tokens
}

func (f *fixture) audited(p grants.Part, kind string) []api.AuditEntry {
	all := st.Must(library.Audit(f.in(p, admins[p.Tenant]), api.AuditFilter{}, api.Page{Limit: 200}))(f.t).Entries
	return slices.DeleteFunc(all, func(e api.AuditEntry) bool { return e.Kind != kind })
}

func (f *fixture) isDead(t grants.Tokens) {
	f.t.Helper()
	fails(f.Authority.Verify(t.Access))(f.t, projection.Unauthenticated)
	fails(f.Refresh(t.Refresh, client, ""))(f.t, projection.Unauthenticated)
}

func (f *fixture) authenticate(route routeallow.Route, header, value string) (*identity.Caller, error) {
	r := httptest.NewRequestWithContext(f.t.Context(), route.Method, "/", http.NoBody)
	r.Header.Set("Origin", f.Config.PublicURL())
	r.Header.Set(header, value)
	return f.Authority.Authenticate(&routeallow.Request{HTTP: r, Route: &route})
}

func fails[T any](_ T, err error) func(testing.TB, projection.Code, ...any) {
	return func(t testing.TB, code projection.Code, about ...any) {
		t.Helper()
		require.Error(t, err, fmt.Sprint(about...))
		require.Equal(t, code, projection.CodeOf(err), "%v: %v", about, err)
	}
}
