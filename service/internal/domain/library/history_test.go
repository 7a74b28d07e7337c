package library_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAFoldersHistoryHasEachChangeBelowItOnce(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	var want []string
	for _, change := range []struct {
		files st.Files
		below bool
	}{
		{st.Files{"skills/kit/SKILL.md": "1\n", "skills/kit/a/b.md": "1\n"}, true},
		{st.Files{"skills/kit-2/SKILL.md": "1\n", "skills/kit.md": "1\n"}, false},
		{st.Files{"skills/kit/SKILL.md": "2\n"}, true},
		{st.Files{"skills/kit/a/b.md": st.Deleted}, true},
	} {
		if d.Land("skills", change.files); change.below {
			want = slices.Insert(want, 0, library.Repository(d.As(st.Reader)).Revision)
		}
	}
	var got []string
	for _, revision := range slices.Concat(historyPages(t, d.As(st.Reader), "skills/kit/", 2)...) {
		got = append(got, revision.Commit)
	}
	require.Equal(t, want, got)
	// This agent has only the project docs.
	_, err := library.History(t.Context(), d.Agent(st.Admin), "skills/kit/", api.Page{})
	require.Equal(t, projection.NotFound, projection.CodeOf(err))
}
