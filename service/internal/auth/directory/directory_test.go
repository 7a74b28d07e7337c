package directory_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/service/internal/auth/directory"
)

func TestARoleBelongsToOneExactSubjectInOneTenant(t *testing.T) {
	d := directory.New([]config.Tenant{
		{ID: "rival", Members: []config.Member{{Subject: "ada", Role: config.Reader}, {Subject: "sam", Role: config.Admin}}},
		{ID: "acme", Members: []config.Member{{Subject: "ada", Role: config.Admin}}},
	})
	require.Equal(t, config.Admin, d.Role("acme", "ada"))
	require.Equal(t, config.Reader, d.Role("rival", "ada"))
	require.Zero(t, d.Role("acme", "sam"))
	require.Zero(t, d.Role("acme", "Ada"))
	require.Zero(t, d.Role("absent", "ada"))
	require.Nil(t, d.Tenant("absent"))
	require.Equal(t, []*config.Tenant{d.Tenant("rival"), d.Tenant("acme")}, d.TenantsOf("ada"))
	require.Empty(t, d.TenantsOf("Ada"))
}
