package members_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"anteroom/config"
	"anteroom/dataroot"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/members"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

const bo = "bo@example.test"

type fixture struct {
	*domaintest.Domain
	t   *testing.T
	ada *identity.Caller
}

func start(t *testing.T, o st.Options) *fixture {
	f := &fixture{Domain: domaintest.New(t, o), t: t}
	f.ada = f.person(st.Admin)
	return f
}

func (f *fixture) members() *members.Service {
	return members.New(f.t.Context(), f.Registry, f.Clock.Now)
}

func (f *fixture) person(subject string) *identity.Caller {
	token := st.Must(f.Authority.Human(subject, 0))(f.t)
	return &token.Caller
}

func (f *fixture) put(subject string, in api.PutMember) error {
	_, err := f.members().Put(f.ada, st.Tenant, subject, in)
	return err
}

func (f *fixture) add(subject, role string) {
	require.NoError(f.t, f.put(subject, api.PutMember{Role: role}))
}

func (f *fixture) open(caller *identity.Caller, tenant, id string) (*registry.Handle, error) {
	return f.Registry.Opener().Open(f.t.Context(), caller, tenant, id)
}

func TestWhatAnAdminMayNotAskFor(t *testing.T) {
	t.Parallel()
	f := start(t, st.Options{})
	for _, c := range []struct {
		subject string
		in      api.PutMember
		code    projection.Code
		says    string
	}{
		{bo, api.PutMember{Role: "admin"}, projection.Forbidden, "only in the tenants file"},
		{st.Reader, api.PutMember{Role: "reviewer"}, projection.Forbidden, "listed in the tenants file"},
		{"ABE@example.test", api.PutMember{Role: "reader"}, projection.Forbidden, "listed in the tenants file"},
		{bo, api.PutMember{}, projection.InvalidRequest, "reader, contributor or reviewer"},
		{bo, api.PutMember{Role: "none"}, projection.InvalidRequest, "reader, contributor or reviewer"},
		{"ci", api.PutMember{Role: "reviewer", Service: true}, projection.InvalidRequest, "a reader or a contributor"},
		{"", api.PutMember{Role: "reader"}, projection.InvalidRequest, "is empty"},
		{"..", api.PutMember{Role: "reader"}, projection.InvalidRequest, "only dots"},
		{"*@example.test", api.PutMember{Role: "reader"}, projection.InvalidRequest, "wildcard"},
		{"the operator", api.PutMember{Role: "reader"}, projection.InvalidRequest, "space"},
	} {
		err := f.put(c.subject, c.in)
		require.Equal(t, c.code, projection.CodeOf(err), c)
		require.Contains(t, api.FaultOf(err).Detail, c.says)
	}
	require.Equal(t, projection.Forbidden, projection.CodeOf(f.members().Remove(f.ada, st.Tenant, st.Reader)))
	require.Equal(t, projection.NotFound, projection.CodeOf(f.members().Remove(f.ada, st.Tenant, st.Stranger)))
	_, err := f.members().List(f.Agent(st.Admin).Caller, st.Tenant, api.Page{})
	require.Error(t, err)
	require.Len(t, f.Audit("refused"), 4)
	require.Len(t, st.Must(f.members().List(f.ada, st.Tenant, api.Page{}))(t).Members, 5)
}

func TestATenantNeedsNoRepository(t *testing.T) {
	t.Parallel()
	f := start(t, st.Options{Tenant: st.Fields{"repositories": nil}})
	f.add("Bo@example.test", "reviewer")
	var all []api.Member
	for page := (api.Page{Limit: 1}); len(all) == 0 || page.Cursor != ""; {
		list := st.Must(f.members().List(f.ada, st.Tenant, page))(t)
		all, page.Cursor = append(all, list.Members...), list.Next
	}
	require.Len(t, all, 6)
	require.Equal(t, api.Member{Subject: st.Admin, Role: "admin", Listed: true, AddedAt: f.Clock.Now()}, all[1])
	require.Equal(t, api.Member{Subject: "Bo@example.test", Role: "reviewer", AddedBy: st.Admin, AddedAt: f.Clock.Now()}, all[2])
	require.Equal(t, []string{st.Tenant}, f.members().Managed(f.ada))
	require.Empty(t, f.members().Managed(f.person(bo)))
}

func TestEveryChangeIsInEachOfTheTenantsLogs(t *testing.T) {
	t.Parallel()
	f := start(t, st.Options{MoreRepositories: []st.Fields{{"id": "wiki", "layout": st.PlainLayout()}}})
	f.add(bo, "reviewer")
	f.add(bo, "reviewer")
	f.add(bo, "reader")
	require.NoError(t, f.members().Remove(f.ada, st.Tenant, bo))
	require.NoError(t, f.put("ci", api.PutMember{Role: "reader", Service: true}))
	f.Config.Tenants[0].Members = slices.DeleteFunc(f.Config.Tenants[0].Members, func(m config.Member) bool { return m.Subject == st.Reader })
	f.Restart()

	log := func(admin, tenant, id string) (lines []string) {
		for _, e := range st.Must(library.Audit(st.Must(f.open(f.person(admin), tenant, id))(t), api.AuditFilter{}, api.Page{}))(t).Entries {
			lines = append(lines, e.Actor.Subject+" "+e.Kind+" "+e.Detail)
		}
		return lines
	}
	for _, id := range []string{st.Repository, "wiki"} {
		require.Equal(t, []string{
			"ada@example.test member_added bo@example.test: reviewer",
			"ada@example.test member_changed bo@example.test: reader, was reviewer",
			"ada@example.test member_removed bo@example.test: was reader",
			"ada@example.test member_added ci: reader (service account)",
			"the operator member_removed reed@example.test: was reader (tenants file)",
		}, log(st.Admin, st.Tenant, id))
	}
	require.Empty(t, log(st.Stranger, "rival", st.Repository))
}

func TestAServiceAccountIsNotItsNamesake(t *testing.T) {
	t.Parallel()
	f := start(t, st.Options{})
	require.NoError(t, f.put(st.Stranger, api.PutMember{Role: "contributor", Service: true}), "the answer does not show that another tenant has the name")
	sam, account := f.person(st.Stranger), f.Agent(st.Stranger).Caller
	_, err := f.open(sam, st.Tenant, st.Repository)
	require.Equal(t, projection.Absent(), err)
	_, err = f.open(account, "rival", st.Repository)
	require.Equal(t, projection.Absent(), err)
	require.Empty(t, f.members().Managed(account))
	require.Equal(t, []string{"rival"}, f.members().Managed(sam))

	own := st.Must(f.Authority.Agent(identity.Grant{Subject: st.Stranger, Tenant: "rival", Repository: st.Repository, Projects: []string{"docs"}}))(t)
	require.NotEqual(t, repository.MemberOf(&own.Caller), repository.MemberOf(account), "it cannot use up his agents' places")
}

func TestLosingAccessEndsWaitsAtOnce(t *testing.T) {
	for name, end := range map[string]func(*fixture, *identity.Caller) error{
		"a removal": func(f *fixture, _ *identity.Caller) error {
			return f.Authority.Directory.Remove(st.Tenant, st.Admin, bo) // with no audit entry, which would wake a wait by itself
		},
		"a revocation": func(f *fixture, c *identity.Caller) error {
			return f.Authority.Revoke(identity.Revocation{ID: c.TokenID, Until: c.ExpiresAt})
		},
		"expiry": func(f *fixture, _ *identity.Caller) error {
			f.Clock.Advance(time.Second)
			time.Sleep(time.Second)
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, st.Options{})
				f.add(bo, "reader")
				st.Must(f.members().Put(f.person(st.Stranger), "rival", bo, api.PutMember{Role: "reader"}))(t)
				token := st.Must(f.Authority.Human(bo, time.Second))(t)
				all := f.Registry.Opener().Reachable(&token.Caller)
				hold := func(h *registry.Handle) context.Context {
					held, release, err := h.Hold(t.Context())
					require.NoError(t, err)
					t.Cleanup(release)
					return held
				}
				held, elsewhere, bystander := hold(all[0]), hold(all[1]), hold(f.As(st.Reader))
				ended := make(chan error, 2)
				go func() {
					_, err := library.Events(t.Context(), all[0], api.Page{Cursor: library.Now}, library.MaxWait)
					ended <- err
				}()
				go func() {
					queue := []*registry.Handle{all[1], all[0]}
					_, err := library.AwaitChange(t.Context(), queue, library.Stamp(queue))
					ended <- err
				}()
				synctest.Wait()
				require.Empty(t, ended)

				require.NoError(t, end(f, &token.Caller))
				synctest.Wait()
				require.Len(t, ended, 2)
				require.Error(t, errors.Join(<-ended, <-ended), "the poll is refused")
				require.Error(t, held.Err())
				require.Equal(t, name == "a removal", elsewhere.Err() == nil)
				require.NoError(t, bystander.Err())
			})
		})
	}
}

type disk struct {
	*dataroot.DB
	full atomic.Bool
}

func (d *disk) Update(fn func(*bbolt.Tx) error) error {
	if d.full.Load() {
		return dataroot.ErrFull
	}
	return d.DB.Update(fn)
}

func TestARemovalIsStoredOnceTheDiskHasRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, st.Options{})
		index := &disk{DB: f.Root.Index()}
		require.NoError(t, f.Authority.Directory.Attach(index, f.Clock.Now))
		require.NoError(t, f.Registry.Apply(f.Config.Tenants))
		f.add(bo, "reader")
		h := f.As(bo)

		index.full.Store(true)
		err := f.members().Remove(f.ada, st.Tenant, bo)
		require.Equal(t, projection.StorageFull, projection.CodeOf(err))
		require.ErrorContains(t, err, "is in force")
		require.Zero(t, h.Role())
		time.Sleep(time.Minute)
		index.full.Store(false)
		time.Sleep(time.Minute)
		f.Restart()
		require.Empty(t, f.Registry.Opener().Reachable(h.Caller))
	})
}

func TestABackupHasTheMembersOfItsTime(t *testing.T) {
	t.Parallel()
	f := start(t, st.Options{})
	f.add(bo, "reviewer")
	restore := f.Backup()
	f.add("cy", "reader")
	restore()
	require.Equal(t, config.Reviewer, f.As(bo).Role())
	require.Empty(t, f.Registry.Opener().Reachable(f.person("cy")))
}
