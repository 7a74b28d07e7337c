package registry_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestSettingsChangeUnderHandlesAndWaits(t *testing.T) {
	inBubble(t, func(t *testing.T, d *domaintest.Domain) {
		d.Land("skills", st.Files{"skills/a.md": "a\n"})
		cory := d.As(st.Contributor)
		poll := await(t, cory)
		require.NoError(t, d.Registry.Apply(changed(d, changeLayout)))

		require.Nil(t, poll(), "the wait goes on")
		require.Equal(t, 2, goroutines(".keepTidy("))
		_, err := domaintest.File(cory, "skills/a.md", "")
		require.Equal(t, projection.NotFound, projection.CodeOf(err))
		d.Publish(cory, "hr", st.Files{"hr/plan.md": "plan\n"})
		require.Len(t, poll().events, 1)
	})
}

func TestAnInstallPlanFollowsTheLayout(t *testing.T) {
	d := domaintest.New(t, st.Options{})
	d.Land("docs", st.Files{"docs/a.md": "a\n"})
	d.Land("skills", st.Files{"skills/b.md": "b\n"})
	parts := func(h *registry.Handle) []string {
		return st.Must(install.Outline(h, install.Selection{}, install.Checkout{}))(t).Parts
	}
	before := parts(d.As(st.Reader))
	// The same projects, and the same paths in all.
	d.Config.Tenants = changed(d, func(acme *config.Tenant) {
		was := acme.Repositories[0].Layout.Projects
		acme.Repositories[0].Layout = &config.Layout{Branch: "main", Projects: map[string][]string{"docs": was["skills"], "skills": was["docs"]}}
	})
	require.NoError(t, d.Registry.Apply(d.Config.Tenants))
	reloaded := parts(d.As(st.Reader))
	require.NotEqual(t, before, reloaded)
	d.Restart()
	require.Equal(t, parts(d.As(st.Reader)), reloaded)
}

func TestASlowWriteHoldsUpTheChangeButNoOtherRepository(t *testing.T) {
	inBubble(t, func(t *testing.T, d *domaintest.Domain) {
		slow := d.Registry.Find("rival", st.Repository)
		require.NoError(t, slow.Lock(t.Context()))
		tenants := changed(d, changeLayout)
		tenants[1].Repositories = tenants[0].Repositories
		applied := make(chan error, 1)
		go func() { applied <- d.Registry.Apply(tenants) }()

		time.Sleep(5 * time.Minute)
		synctest.Wait()
		require.Empty(t, applied)
		d.Publish(d.As(st.Contributor), "skills", st.Files{"skills/a.md": "under the old layout\n"})
		slow.Unlock()
		require.NoError(t, <-applied)
		d.Publish(d.As(st.Contributor), "hr", st.Files{"hr/a.md": "under the new one\n"})
	})
}

func TestMembersChangeWithoutWaitingForAWrite(t *testing.T) {
	inBubble(t, func(t *testing.T, d *domaintest.Domain) {
		r, cory := d.Registry.Find(st.Tenant, st.Repository), d.As(st.Contributor)
		require.NoError(t, r.Lock(t.Context()))
		require.NoError(t, d.Registry.Apply(changed(d, removeContributor)))
		r.Unlock()
		require.Error(t, propose(t, cory))
	})
}

func TestASlowWriteDelaysWhatIsGrantedButNotWhatIsTakenAway(t *testing.T) {
	inBubble(t, func(t *testing.T, d *domaintest.Domain) {
		slow := d.Registry.Find(st.Tenant, st.Repository)
		require.NoError(t, slow.Lock(t.Context()))
		tenants := changed(d, func(acme *config.Tenant) {
			changeLayout(acme)
			acme.Members = []config.Member{{Subject: st.Admin, Role: config.Reader}, {Subject: st.Reader, Role: config.Reviewer}, {Subject: "jo", Role: config.Reader}}
		})
		roles := func() []config.Role {
			members := d.Registry.Guard().Directory.Load()
			of := func(subject string) config.Role { return members.Role(st.Tenant, subject) }
			return []config.Role{members.Role("rival", st.Stranger), of(st.Contributor), of(st.Admin), of(st.Reader), of("jo")}
		}
		applied := make(chan error, 1)
		go func() { applied <- d.Registry.Apply(tenants[:1]) }()

		time.Sleep(2 * time.Second)
		require.Equal(t, []config.Role{0, 0, config.Reader, config.Reader, 0}, roles())
		slow.Unlock()
		require.NoError(t, <-applied)
		require.Equal(t, []config.Role{0, 0, config.Reader, config.Reviewer, config.Reader}, roles())
	})
}
