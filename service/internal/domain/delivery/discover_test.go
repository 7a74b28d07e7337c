package delivery_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestProposalsThatAreFoundTogetherNeedTheMemoryOfOne(t *testing.T) {
	needtest.Time(t)
	t.Parallel()
	m, files := newTeam(t, st.Options{}), st.Files{}
	for i := range 30 {
		files[fmt.Sprintf("docs/%d.md", i)] = strings.Repeat("<!-- hidden -->\n\n", 50)
	}
	m.forge.Git("branch", "work", "main")
	head := m.forge.Commit("refs/heads/work", "Findings", files)
	for i := range 20 {
		m.forge.Git("branch", fmt.Sprint("proposal/docs/", i), head)
	}
	ctx, end := budget.Begin(t.Context())
	defer end()
	require.NoError(t, m.repo().Job(ctx).Keep(budget.DefaultLimit/3-3<<20))
	require.NoError(t, delivery.Sync(ctx, m.repo()))
	require.Equal(t, api.Published, m.ofBranch("proposal/docs/19").State)
}
