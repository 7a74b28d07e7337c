package ownership_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/ownership"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// large imports folders of a thousand files each, which share one tree.
func large(t testing.TB, folders int) *domaintest.Domain {
	forge, thousand := gittest.NewServer(t), st.Files{}
	for i := range 1000 {
		thousand[fmt.Sprintf("docs/0/%d.md", i)] = "Text.\n"
	}
	forge.Commit(gittest.Main, "Start", thousand)
	tree := func(entries string) string {
		return strings.TrimSpace(string(gittest.Pipe(t, forge.Dir, entries, "mktree")))
	}
	docs := tree(repeat(folders, "040000 tree "+forge.Git("rev-parse", "main:docs/0")+"\t%d"))
	forge.Git("update-ref", gittest.Main, forge.Git("commit-tree", "-m", "Grow", tree("040000 tree "+docs+"\tdocs\n")))
	return domaintest.New(t, st.Options{Remote: forge})
}

func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

func TestALargeRepositoryIsCountedUpToALimit(t *testing.T) {
	d := large(t, ownership.MaxFiles/1000+1)
	p := preview(t, d, "rules:\n  - {paths: [docs/], only: executable, approvals: 2}\n  - {paths: [later/], approvals: 2}\n")
	require.True(t, p.Partial)
	require.Equal(t, ownership.MaxFiles, p.Files)
	require.Equal(t, ownership.MaxFiles-ownership.MaxExamined, p.Unexamined)
	require.Equal(t, p.Unexamined, p.Rules[0].Files)
	require.Empty(t, p.Warnings, "a rule could match what was not counted")
}

func TestLongListsCountWhatTheyLeaveOut(t *testing.T) {
	p := preview(t, large(t, 1), "rules:\n"+repeat(300, "  - {paths: [docs/0/%d.md], owners: [gone-%[1]d]}"))
	require.Equal(t, []int{100, 200}, []int{len(p.Changes), p.MoreChanges})
	require.Equal(t, []int{100, 600, 700}, []int{len(p.Unowned), p.UnlistedFiles, p.UnownedFiles})
	require.Equal(t, []int{100, 500}, []int{len(p.Warnings), p.MoreWarnings})
	require.Contains(t, p.Warnings[99].Message, "can never meet")
}

func TestRulesWithTooManyOwnersForTooManyPathsAreNotPreviewed(t *testing.T) {
	d := domaintest.New(t, st.Options{})
	text := "groups:\n  all:\n" + repeat(5000, "  - a%d") + "rules:\n" + repeat(500, `  - {paths: [docs/%d/], owners: ["group:all"]}`)
	require.Equal(t, projection.TooLarge, codeOf(ownership.Preview(d.As(st.Admin), api.PreviewRules{Content: text})))
}

func BenchmarkPreview(b *testing.B) {
	h := large(b, ownership.MaxFiles/1000).As(st.Admin)
	in := api.PreviewRules{Content: "rules:\n" + repeat(1000, "  - {paths: [docs/%d/], owners: [cory@example.test]}")}
	b.ReportAllocs()
	for b.Loop() {
		st.Must(ownership.Preview(h, in))(b)
	}
}
