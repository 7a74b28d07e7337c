package registry_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/tokens"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

// Such a write would be judged by the old settings, and would wake nobody who waits on the new repository.
func TestAReplacedRepositoryRefusesWritesThatTakeNoLock(t *testing.T) {
	d := domaintest.New(t, st.Options{})
	old := d.As(st.Admin)
	p := d.Publish(old, "docs", st.Files{"docs/a.md": "a\n"})
	require.NoError(t, d.Registry.Apply(changed(d, changeLayout)))

	_, err := proposal.Comment(old, p.ID, api.CreateComment{Body: "Too late"})
	assert.Equal(t, projection.Interrupted, projection.CodeOf(err), "a comment")
	_, err = tokens.New(d.Authority, d.Registry).Create(old, api.CreateToken{Name: "Too late", Projects: []string{"docs"}})
	assert.Equal(t, projection.Interrupted, projection.CodeOf(err), "a token")
}
