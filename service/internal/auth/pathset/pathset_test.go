package pathset_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/internal/auth/pathset"
)

func TestASetEndsAtWholeNames(t *testing.T) {
	set := pathset.Set{"docs/web/", "hr/plan.md"}
	for path, want := range map[string]bool{
		"docs/web/a.md": true, "docs/web/deep/a.md": true, "hr/plan.md": true,
		"docs/web": false, "docs/webs/a.md": false, "docs/a.md": false, "Docs/web/a.md": false, "hr/plan.md.old": false, "hr/plan.md/a": false,
	} {
		require.Equal(t, want, set.Contains(path), path)
		require.True(t, pathset.Set{""}.Contains(path), path)
		require.False(t, pathset.Set{}.Contains(path), path)
	}
	for folder, want := range map[string]bool{
		"": true, "docs/": true, "docs/web/": true, "docs/web/deep/": true, "hr/": true,
		"doc/": false, "docs/webs/": false, "hr/plan.md/": false,
	} {
		require.Equal(t, want, set.Enters(folder), folder)
		require.True(t, pathset.Set{""}.Enters(folder), folder)
		require.False(t, pathset.Set{}.Enters(folder), folder)
	}
}
