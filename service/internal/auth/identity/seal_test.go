package identity_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/service/internal/auth/identity"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestASealedValueHasOnePurposeAndOneSpelling(t *testing.T) {
	t.Parallel()
	c := st.Must(config.Load(st.Prepare(t, st.Options{}).Environ()))(t)
	issuer := identity.NewIssuer(c)
	sealed := issuer.Seal("client", []byte("value"))
	opens := func(purpose, text string) bool {
		value, ok := identity.NewIssuer(c).Unseal(purpose, text)
		require.Equal(t, ok, string(value) == "value")
		return ok
	}
	require.True(t, opens("client", sealed))
	require.False(t, opens("code", sealed))
	for _, text := range append(alterations(sealed, "AB_"), "", sealed+"\n", sealed+"=", sealed[:20]) {
		require.False(t, opens("client", text), text)
	}
	c.Previous.Agent, c.AgentSecret = c.AgentSecret, c.HealthSecret
	require.True(t, opens("client", sealed))
	c.Previous.Agent = config.Secret{}
	require.False(t, opens("client", sealed))
}
