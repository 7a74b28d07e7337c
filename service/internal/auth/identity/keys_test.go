package identity_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/routeallow"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestWhatAPreviousSecretSignedWorksUntilItIsDropped(t *testing.T) {
	for secret, signs := range map[string]map[string]bool{
		"human": set("human", "cookie", "link", "operator"), "agent": set("agent", "operator"), "runner": set("runner"), "health": nil,
	} {
		t.Run(secret, func(t *testing.T) {
			d := start(t)
			c, ada := d.Config, d.As(st.Admin).Caller
			pair := map[string][2]*config.Secret{
				"human": {&c.HumanSecret, &c.Previous.Human}, "agent": {&c.AgentSecret, &c.Previous.Agent},
				"runner": {&c.RunnerSecret, &c.Previous.Runner}, "health": {&c.HealthSecret, &c.Previous.Health},
			}[secret]
			probes := func(given string) bool {
				return code(authenticate(d.Authority, routeallow.Health, http.MethodGet, http.Header{"Authorization": {"Bearer " + given}})) == ""
			}
			old, health, challenge := issue(t, d.Authority), c.HealthSecret.Reveal(), d.Authority.Challenge(ada, "accept", [32]byte{}).Challenge

			*pair[0], *pair[1] = config.NewSecret(pair[0].Reveal()+"+"), *pair[0]
			d.Restart()
			fresh := issue(t, d.Authority)
			for kind := range old {
				require.Equal(t, signs[kind], d.Authority.OnPreviousSecret(st.Must(d.Authority.Verify(old[kind]))(t)), kind)
				require.False(t, d.Authority.OnPreviousSecret(st.Must(d.Authority.Verify(fresh[kind]))(t)), kind)
			}
			require.Empty(t, code(d.Authority.ReadChallenge(ada, "accept", challenge)))
			require.True(t, probes(health) && probes(c.HealthSecret.Reveal()))

			*pair[1] = config.Secret{}
			d.Restart()
			for kind := range old {
				require.Equal(t, signs[kind], code(d.Authority.Verify(old[kind])) == projection.Unauthenticated, kind)
				require.Empty(t, code(d.Authority.Verify(fresh[kind])), kind)
			}
			require.Equal(t, secret != "human", code(d.Authority.ReadChallenge(ada, "accept", challenge)) == "")
			require.Equal(t, secret != "health", probes(health))
			require.False(t, probes(""), "an unset secret is not the empty one")
		})
	}
}
