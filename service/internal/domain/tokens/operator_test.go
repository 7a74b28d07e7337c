package tokens_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestOnlyARunnersTenantsLearnOfItsRevocation(t *testing.T) {
	f := start(t)
	require.NoError(t, f.byOperator(f.used(f.Authority.Runner("builder", []string{st.Tenant}, 0))))
	require.Contains(t, f.revocations(), handbook)
	require.NotContains(t, f.revocations(), rival)
}

func TestRevokingTheTokenOfARemovedMemberIsRecorded(t *testing.T) {
	f := start(t)
	token, tenants := f.usedAgent(), slices.Clone(f.Config.Tenants)
	tenants[0].Members = slices.DeleteFunc(slices.Clone(tenants[0].Members), func(m config.Member) bool { return m.Subject == st.Contributor })
	require.NoError(t, f.Registry.Apply(tenants))
	require.NoError(t, f.byOperator(token))
	require.Contains(t, f.revocations(), handbook)
	require.NotContains(t, f.revocations(), rival)
}

func TestAWholeTokenSaysWhoseLogToWriteTo(t *testing.T) {
	f := start(t)
	unused := st.Must(f.Authority.Human(st.Reviewer, 0))(t)
	require.NoError(t, f.RevokeAny(f.used(f.Authority.Operator()), unused.Bearer))
	require.Error(t, f.Authority.Check(&unused.Caller))
	require.Contains(t, f.revocations()[handbook].Detail, unused.TokenID+" of "+st.Reviewer)
	require.NotContains(t, f.revocations(), rival)
}
