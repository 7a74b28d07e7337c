package delivery_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/host/budget"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAFullBudgetIsNoFaultOfTheRemote(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{Repository: st.Fields{"outside_changes": "serve"}})
	branches := m.forge.AddDecided(200, false)
	var ends []func()
	for size := int64(budget.DefaultLimit); size > 256<<10; {
		ctx, end := budget.Begin(t.Context())
		if ends = append(ends, end); m.repo().Job(ctx).Keep(size) != nil {
			size /= 2
		}
	}
	requireCode(t, projection.Overloaded, delivery.Sync(t.Context(), m.repo()))
	assert.Equal(t, api.RepositoryReady, m.condition().State)
	for _, end := range ends {
		end()
	}
	m.settled()
	assert.Equal(t, api.Accepted, m.ofBranch(branches[0]).State)
}

func TestAPackThatIsTooLargeForMemoryArrivesWhole(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{})
	var text strings.Builder
	for text.Len() < 200_000 {
		text.WriteString(rand.Text() + "\n")
	}
	m.Land("docs", st.Files{"docs/large.md": text.String()})
	require.Equal(t, text.String(), m.forge.Git("show", "main:docs/large.md")+"\n")
	m.settled()
}

func TestAFetchDoesNotWaitForAnUploadThatWaitsForItsLock(t *testing.T) {
	t.Parallel()
	m := newTeam(t, st.Options{})
	var text strings.Builder
	for text.Len() < 400_000 {
		text.WriteString(rand.Text() + "\n")
	}
	m.push(st.Files{"unserved.md": text.String()})
	upload, end := budget.Begin(t.Context())
	defer end()
	require.NoError(t, m.repo().Job(upload).Reserve(budget.DefaultLimit/8))
	require.NoError(t, delivery.Sync(t.Context(), m.repo()))
}
