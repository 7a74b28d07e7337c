package identity_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/directory"
	"anteroom/service/internal/auth/identity"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAnotherTenantsAdminCannotSpoilASignIn(t *testing.T) {
	d := start(t)
	add := func() {
		d.Clock.Advance(time.Second)
		st.Must(d.Authority.Directory.Put(st.Tenant, st.Admin, directory.Member{Subject: strings.ToUpper(st.Stranger), Role: config.Reader}))(t)
		d.Clock.Advance(time.Second)
	}
	add()
	_, link, _ := strings.Cut(st.Must(d.Authority.Link(st.Stranger, 0))(t).Bearer, "?token=")
	require.NoError(t, d.Authority.Directory.Remove(st.Tenant, st.Admin, st.Stranger))
	add()

	sam := st.Must(d.Authority.Verify(st.Must(d.Authority.UseLink(link))(t).Value))(t)
	require.Equal(t, st.Stranger, sam.Subject)
	require.Equal(t, api.TokenActive, d.Authority.State(sam, "rival"))
	require.Equal(t, api.TokenOwnerRemoved, d.Authority.State(sam, st.Tenant), "the link is older than the removal")
	require.Len(t, d.Registry.Opener().Reachable(sam), 1)
	require.Len(t, d.Registry.Opener().Reachable(st.Must(d.Authority.Verify(st.Must(d.Authority.SignIn(st.Stranger))(t).Value))(t)), 2)
}

func TestAnAgentOfAnUnrecordedMembershipStaysEnded(t *testing.T) {
	d := start(t)
	agent := func(subject string, age time.Duration) string {
		issuer := identity.NewIssuer(d.Config)
		issuer.Now = func() time.Time { return d.Clock.Now().Add(-age) }
		return st.Must(issuer.Agent(identity.Grant{Subject: subject, Tenant: st.Tenant, Repository: st.Repository, Projects: []string{"docs"}}))(t).Bearer
	}
	stayer, byAdmin, byFile := agent(st.Reader, day), agent("bo", day), agent("cy", day)
	beforeTheReload := agent("cy", 0)
	d.Clock.Advance(time.Minute)
	st.Must(d.Authority.Directory.Put(st.Tenant, st.Admin, directory.Member{Subject: "bo", Role: config.Reader}))(t)
	d.Config.Tenants[0].Members = append(d.Config.Tenants[0].Members, config.Member{Subject: "cy", Role: config.Reader})
	d.Restart()
	for _, token := range []string{byAdmin, byFile} {
		require.Equal(t, projection.Unauthenticated, code(d.Authority.Verify(token)))
	}
	for _, token := range []string{stayer, beforeTheReload, agent("bo", 0)} {
		require.Empty(t, code(d.Authority.Verify(token)))
	}
}
