package tokens_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestATokenShowsWhatItsOwnersRoleAllowsNow(t *testing.T) {
	f, read, both := start(t), []string{"read"}, []string{"read", "propose"}
	require.False(t, f.Choices(f.As(st.Reader)).MayPropose)
	in := laptop
	in.Operations = both
	require.Equal(t, read, st.Must(f.Create(f.As(st.Reader), in))(t).Operations)
	issued := st.Must(f.Create(f.As(st.Reader), laptop))(t)
	require.Equal(t, read, issued.Operations)
	token := st.Must(f.Authority.Verify(issued.Bearer))(t)
	for _, c := range []struct {
		role config.Role
		want []string
	}{{config.Reader, read}, {config.Contributor, both}, {config.Reader, read}} {
		f.changeMembers(st.Tenant, st.Reader, c.role)
		require.Equal(t, c.want, f.listed(f.As(st.Admin), token).Operations)
		require.Equal(t, c.want, f.Me(token).Operations)
	}
}

func TestWhatATokenCannotName(t *testing.T) {
	f := start(t)
	for _, c := range []struct {
		by     string
		change func(*api.CreateToken)
		code   projection.Code
		says   string
	}{
		{st.Reader, func(in *api.CreateToken) { in.Operations = []string{"propose"} }, projection.InvalidRequest, "can propose"},
		{st.Admin, func(in *api.CreateToken) { in.Operations = []string{"accept"} }, projection.InvalidRequest, "read, propose, or both"},
		{st.Admin, func(in *api.CreateToken) { in.Projects = []string{"docs", "absent"} }, projection.InvalidRequest, `no project "absent"`},
		{st.Admin, func(in *api.CreateToken) { in.Projects = []string{api.RulesProject} }, projection.InvalidRequest, "Only people"},
		{st.Admin, func(in *api.CreateToken) { in.Subject = st.Reader }, projection.Forbidden, "is a person"},
		{st.Admin, func(in *api.CreateToken) { in.Subject = st.Stranger }, projection.InvalidRequest, "no service account"},
		{st.Reviewer, func(in *api.CreateToken) { in.Subject = "absent" }, projection.Forbidden, "takes the role admin"},
	} {
		in := laptop
		c.change(&in)
		_, err := f.Create(f.As(c.by), in)
		require.Equal(t, c.code, projection.CodeOf(err), c.says)
		require.ErrorContains(t, err, c.says)
	}
	require.Empty(t, f.all(f.As(st.Admin), ""))
	require.Len(t, f.Audit("refused"), 2)

	own := laptop
	own.Subject = "REED@example.test"
	require.Equal(t, st.Reader, st.Must(f.Create(f.As(st.Reader), own))(t).Subject)
}
