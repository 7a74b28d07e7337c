package library_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/tokens"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

type writerFunc func([]byte)

func (w writerFunc) Write(p []byte) (int, error) { w(p); return len(p), nil }

func TestADownloadStaysOnItsRevisionAndEndsWithItsToken(t *testing.T) {
	d, large := domaintest.New(t, st.Options{}), strings.Repeat("large\n", 50_000)
	d.Land("docs", st.Files{"docs/a.md": large, "docs/b.md": "old\n"})
	agent, in := d.Agent(st.Reader), api.Download{Paths: []string{"docs/a.md", "docs/b.md"}}

	var got []byte
	require.NoError(t, library.Download(t.Context(), agent, "", in, writerFunc(func(p []byte) {
		if got == nil {
			d.Land("docs", st.Files{"docs/b.md": "new\n"})
		}
		got = append(got, p...)
	})))
	require.Equal(t, "300000\n"+large+"4\nold\n", string(got))

	got = nil
	err := library.Download(t.Context(), agent, "", in, writerFunc(func(p []byte) {
		if got == nil {
			require.NoError(t, tokens.New(d.Authority, d.Registry, d.Root.Index(), d.Log).RevokeOwn(agent.Caller))
		}
		got = append(got, p...)
	}))
	require.Equal(t, projection.Unauthenticated, projection.CodeOf(err))
	require.NotContains(t, string(got), "new")
}
