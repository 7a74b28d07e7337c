package web_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// pageAt is a page that must be there.
func pageAt(t *testing.T, s *st.Service, subject, address string) string {
	t.Helper()
	answer := s.Do(s.Token(subject), http.MethodGet, address, "")
	require.Equal(t, http.StatusOK, answer.Status, address)
	return answer.Body
}

// linkWith is a page's first link that holds some text.
func linkWith(t *testing.T, page, part string) string {
	t.Helper()
	links := linksOf(page)
	i := slices.IndexFunc(links, func(address string) bool { return strings.Contains(address, part) })
	require.NotEqual(t, -1, i, "no link with %s in %q", part, links)
	return links[i]
}

func TestHistoryShowsEachChangeAndVersionOfCommitsMadeInGit(t *testing.T) {
	t.Parallel()
	forge := gittest.NewServer(t)
	first := forge.Commit(gittest.Main, "Start", st.Files{"docs/old.md": guide, "skills/other.md": "Other.\n"})
	second := forge.Commit(gittest.Main, "Move", st.Files{"docs/old.md": "", "docs/new.md": strings.Replace(guide, "Tuesdays", "Fridays", 1), "src/key.txt": "unserved\n"})
	last := forge.Commit(gittest.Main, "Elsewhere", st.Files{"skills/other.md": "Another.\n"})
	s := st.Start(t, st.Options{Remote: forge})
	ada := s.As(st.Admin)
	st.Eventually(t, "the import", func() bool { return ada.Revision() == last })
	st.Must(ada.Recall(t.Context(), api.CreateRecall{Path: "docs/old.md", Revision: first, Reason: "A wrong day"}))(t)
	follow := func(page, part string) string { return pageAt(t, s, st.Reader, linkWith(t, page, part)) }

	history := follow(pageAt(t, s, st.Reader, libraryHome+"/files/docs/new.md"), "/history")
	require.Contains(t, history, "<code>docs/old.md</code> became <code>docs/new.md</code>")
	require.Contains(t, history, ">recalled</a>")
	change := follow(history, "commit="+second)
	require.Regexp(t, `<del[^>]*>Tuesdays,?</del>\s*<ins>Fridays`, change)
	require.Contains(t, change, "recalled before")
	require.NotContains(t, pageAt(t, s, st.Reader, libraryHome+"/change?commit="+second), "key.txt")
	version := follow(history, "old.md?revision="+first)
	require.Contains(t, version, "We release on Tuesdays")
	require.Contains(t, version, "A wrong day")
	require.Contains(t, follow(version, "view=source"), "# Releasing")
	require.Contains(t, pageAt(t, s, st.Reader, libraryHome+"/files/docs/old.md"), `It became <a href="`+libraryHome+`/files/docs/new.md"`)

	ofFolder := follow(pageAt(t, s, st.Reader, libraryHome+"/files/docs"), "/history")
	require.NotContains(t, ofFolder, "Elsewhere")
	require.NotContains(t, follow(ofFolder, "commit="+first), "other.md")
	for _, address := range []string{"/files/src/key.txt?revision=" + second, "/change?path=src/key.txt&commit=" + second, "/files/src", "/files/docs/new.md?revision=" + first} {
		require.Equal(t, http.StatusNotFound, s.Do(ada.Token, http.MethodGet, libraryHome+address, "").Status, address)
	}
	require.Equal(t, "docs/old.md", st.Must(ada.FollowHistory(t.Context(), "docs/new.md", api.Page{}))(t).History[1].Path)
}

func TestARevertIsShownBeforeItIsProposed(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada := s.As(st.Admin)
	commit := ada.Land("docs", st.Files{"docs/style.md": "# Style\n\nWrite grandly.\n", "README.md": "Rewritten.\n"}).Commit
	open := func() []api.Proposal {
		return st.Must(ada.Proposals(t.Context(), client.ProposalFilter{State: api.Published}, api.Page{}))(t).Proposals
	}
	alone := pageAt(t, s, st.Contributor, linkWith(t, pageAt(t, s, st.Contributor, libraryHome+"/history?path=docs/style.md"), "/revert"))
	require.Regexp(t, `<del[^>]*>grandly.?</del>\s*<ins>plainly`, alone)
	require.Contains(t, alone, `name="path" value="docs/style.md"`)
	require.NotContains(t, alone, "Rewritten")
	whole := pageAt(t, s, st.Contributor, linkWith(t, alone, "whole=true"))
	require.Contains(t, whole, "Rewritten")
	require.Contains(t, whole, `name="path" value=""`)
	// A file's links change what is shown, and not what is reverted.
	source := pageAt(t, s, st.Contributor, linkWith(t, whole, "show=README.md"))
	require.Contains(t, source, "pr-source")
	require.Contains(t, source, `name="path" value=""`)
	require.Contains(t, source, "Only one of the 2 files is shown")
	require.NotContains(t, source, `aria-label="docs/style.md"`)
	require.Len(t, st.Must(ada.CheckRevert(t.Context(), api.Revert{Commit: commit}))(t).Files, 2)
	require.Empty(t, open())

	require.Equal(t, http.StatusSeeOther, post(s, ada.Token, libraryHome+"/reverts", "commit", commit, "path", "docs/style.md").Status)
	ada.Accept(open()[0])
	require.Equal(t, []string{"# Style\n\nWrite plainly.\n", "Rewritten.\n"}, []string{ada.Text("docs/style.md"), ada.Text("README.md")})

	// It says what would go wrong, too.
	again := pageAt(t, s, st.Contributor, libraryHome+"/revert?path=docs/style.md&commit="+commit)
	require.Contains(t, again, `role="alert"`)
	require.NotContains(t, again, "Propose the revert")
	ada.Land("docs", st.Files{"README.md": "Rewritten again.\n"})
	require.Contains(t, pageAt(t, s, st.Contributor, libraryHome+"/revert?path=README.md&commit="+commit), "Later changes conflict")
}
