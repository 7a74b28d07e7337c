package tokens_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"anteroom/config"
	"anteroom/dataroot"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/registry"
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

// disk is an index that counts its transactions, and can fill up.
type disk struct {
	*dataroot.DB
	full          atomic.Bool
	reads, writes atomic.Int64
}

func (d *disk) View(fn func(*bbolt.Tx) error) error { d.reads.Add(1); return d.DB.View(fn) }

func (d *disk) Update(fn func(*bbolt.Tx) error) error {
	if d.writes.Add(1); d.full.Load() {
		return dataroot.ErrFull
	}
	return d.DB.Update(fn)
}

type fixture struct {
	*domaintest.Domain
	*tokens.Service
	index *disk
	t     *testing.T
}

func start(t *testing.T) *fixture {
	d := domaintest.New(t, st.WithExecution(st.Options{MoreRepositories: []st.Fields{{"id": "wiki", "layout": st.PlainLayout()}}}))
	index := &disk{DB: d.Root.Index()}
	return &fixture{d, tokens.New(d.Authority, d.Registry, index, d.Log), index, t}
}

// crash loses what is only in memory.
func (f *fixture) crash() {
	f.Restart()
	f.Service = tokens.New(f.Authority, f.Registry, f.index, f.Log)
}

func (f *fixture) restart() {
	f.Stop()
	f.crash()
}

// changeMembers gives a subject a role in a tenant, or with none removes them.
func (f *fixture) changeMembers(tenant, subject string, role config.Role) {
	f.Config.Tenants = slices.Clone(f.Config.Tenants)
	t := f.Config.Tenant(tenant)
	if t.Members = slices.DeleteFunc(slices.Clone(t.Members), func(m config.Member) bool { return m.Subject == subject }); role != 0 {
		t.Members = append(t.Members, config.Member{Subject: subject, Role: role})
	}
	require.NoError(f.t, f.Registry.Apply(f.Config.Tenants))
	f.Clock.Advance(time.Second)
}

func (f *fixture) stranger() *registry.Handle {
	return f.Registry.Opener().Reachable(new(st.Must(f.Authority.Human(st.Stranger, 0))(f.t).Caller))[0]
}

var laptop = api.CreateToken{Name: "Laptop", Projects: []string{"docs"}}

// made is the contributor's agent token from the Access page. It has not been used.
func (f *fixture) made() *identity.Caller {
	return st.Must(f.Authority.Parse(st.Must(f.Create(f.As(st.Contributor), laptop))(f.t).Bearer))(f.t)
}

// used is a token that the service has only seen in a request that names no repository.
func (f *fixture) used(token identity.Token, err error) *identity.Caller {
	require.NoError(f.t, err)
	caller := st.Must(f.Authority.Verify(token.Bearer))(f.t)
	f.Used(caller, "", "", "")
	return caller
}

func grant(ttl time.Duration) identity.Grant {
	return identity.Grant{Subject: st.Contributor, Tenant: st.Tenant, Repository: st.Repository, Projects: []string{"docs"}, TTL: ttl}
}

func (f *fixture) usedAgent() *identity.Caller { return f.used(f.Authority.Agent(grant(0))) }

func (f *fixture) usedPerson() *identity.Caller { return f.used(f.Authority.Human(st.Contributor, 0)) }

func (f *fixture) byOperator(token *identity.Caller) error {
	return f.RevokeAny(f.Operator(), token.TokenID)
}

func (f *fixture) all(h *registry.Handle, kinds string) []api.Token {
	return st.Must(f.List(h, kinds, api.Page{Limit: 1000}))(f.t).Tokens
}

// listed is zero if the caller is not shown the token.
func (f *fixture) listed(h *registry.Handle, token *identity.Caller) api.Token {
	return find(f.all(h, api.AllTokens), token)
}

func find(all []api.Token, token *identity.Caller) api.Token {
	if at := slices.IndexFunc(all, func(t api.Token) bool { return t.ID == token.TokenID }); at >= 0 {
		return all[at]
	}
	return api.Token{}
}
