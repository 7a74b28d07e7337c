package delivery_test

import (
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// reconfigure changes the repository's settings, for a reload or a restart to take.
func (m *team) reconfigure(change func(*config.Repository)) {
	m.Config.Tenants = slices.Clone(m.Config.Tenants)
	r := m.Config.Tenants[0].Repositories[0]
	change(&r)
	m.Config.Tenants[0].Repositories = []config.Repository{r}
}

func (m *team) reload() { require.NoError(m.t, m.Registry.Apply(m.Config.Tenants)) }

func widen(r *config.Repository) {
	r.Layout = &config.Layout{Branch: "main", Projects: map[string][]string{"docs": {"docs/"}, "code": {"src/"}}}
}

func TestAReviewUnderANarrowerLayoutAdoptsNothingMore(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{})
	m.push(st.Files{"docs/deploy.md": friday, "src/main.go": "package other\n"})
	rv := m.Decide(m.As(st.Admin), m.outside(), api.Accept)
	m.reconfigure(widen)
	m.reload() // and no poll has run since

	_, err := m.Conclude(m.As(st.Admin), rv.ID, api.Accept)
	requireCode(t, projection.ReviewStale, err)
	require.Equal(t, "package main\n", m.served("")["src/main.go"])
	require.Equal(t, []string{"docs/deploy.md", "src/main.go"}, pathsOf(m.outside()))
}

func TestAReloadEndsAsARestartDoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*testing.T, *config.Repository)
		state  api.RepositoryState
	}{
		"a wider layout":  {func(_ *testing.T, r *config.Repository) { widen(r) }, api.RepositoryReady},
		"serving pushes":  {func(_ *testing.T, r *config.Repository) { r.ServeOutsideChanges = true }, api.RepositoryReady},
		"no remote":       {func(_ *testing.T, r *config.Repository) { r.Remote = nil }, api.RepositoryReady},
		"the Shared kind": {func(_ *testing.T, r *config.Repository) { r.Layout = nil }, api.RepositoryStale},
		"another branch": {func(_ *testing.T, r *config.Repository) {
			r.Layout = &config.Layout{Branch: "trunk", Projects: r.Layout.Projects}
		}, api.RepositoryStopped},
		"another remote": {func(t *testing.T, r *config.Repository) {
			other := gittest.NewServer(t)
			other.Commit(gittest.Main, "Another past", st.Files{"docs/deploy.md": "theirs\n"})
			r.Remote = &config.Remote{URL: st.Must(url.Parse(other.URL))(t), Username: other.Username, Token: config.NewSecret(other.Token), CA: other.CA}
		}, api.RepositoryStopped},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outcome := func(take func(*team)) []any {
				m := newTeam(t, st.Options{})
				m.push(st.Files{"docs/deploy.md": friday, "src/main.go": "package other\n"})
				m.reconfigure(func(r *config.Repository) { c.change(t, r) })
				take(m)
				r := m.Registry.Find(st.Tenant, st.Repository)
				code := projection.CodeOf(delivery.Poll(t.Context(), r))
				require.Equal(t, c.state, r.State())
				if c.state == api.RepositoryStale {
					return []any{code}
				}
				return []any{code, m.served(""), m.condition().OutsideChange == ""}
			}
			require.Equal(t, outcome((*team).Restart), outcome((*team).reload))
		})
	}
}
