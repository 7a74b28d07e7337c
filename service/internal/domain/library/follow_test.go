package library_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/recall"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

// imported starts with commits that were made in Git. An empty text deletes a file.
func imported(t *testing.T, o st.Options, changes ...st.Files) (d *domaintest.Domain, commits []string) {
	o.Remote = gittest.NewServer(t)
	for i, files := range changes {
		commits = append(commits, o.Remote.Commit(gittest.Main, fmt.Sprint("Change ", i), files))
	}
	d = domaintest.New(t, o)
	st.Eventually(t, "the import", func() bool { return library.Repository(d.As(st.Reader)).Revision == commits[len(commits)-1] })
	return d, commits
}

// lines is a text that shares nothing with that of another name.
func lines(name string) (text string) {
	for i := range 10 {
		text += fmt.Sprintln("Line", i, "of", name)
	}
	return text
}

// followed spells a path's history, newest first.
func followed(t *testing.T, h *registry.Handle, path string, limit int) (steps []string) {
	for page := (api.Page{Limit: limit}); steps == nil || page.Cursor != ""; {
		list := st.Must(library.FollowHistory(t.Context(), h, path, page))(t)
		for _, r := range list.History {
			steps = append(steps, strings.Join(strings.Fields(fmt.Sprintln(strings.TrimPrefix(r.Title, "Change "), r.Status, r.OldPath, r.Path)), " "))
		}
		page.Cursor = list.Next
	}
	return steps
}

func TestHistoryFollowsARenameAsFarAsTheCallerSees(t *testing.T) {
	t.Parallel()
	a := lines("a")
	d, commits := imported(t, st.Options{},
		st.Files{"src/a.md": a},
		st.Files{"src/a.md": "", "skills/a.md": a},
		st.Files{"skills/a.md": "", "docs/a.md": a, "docs/other.md": lines("other")},
		st.Files{"docs/a.md": a + "more\n"},
		st.Files{"docs/a.md": "", "docs/b.md": a + "more\nand more\n", "docs/other.md": "", "docs/new.md": lines("new")},
	)
	reader, agent := d.As(st.Reader), d.Agent(st.Admin)
	recent := []string{"4 renamed docs/a.md docs/b.md", "3 modified docs/a.md"}
	for _, limit := range []int{1, 10} {
		require.Equal(t, slices.Concat(recent, []string{"2 renamed skills/a.md docs/a.md", "1 added skills/a.md"}), followed(t, reader, "docs/b.md", limit), "no project has src/")
		require.Equal(t, slices.Concat(recent, []string{"2 added docs/a.md"}), followed(t, agent, "docs/b.md", limit))
	}
	require.Equal(t, recent, followed(t, reader, "docs/a.md", 10)[:2], "the old name says where it went")
	require.Equal(t, []string{"4 added docs/new.md"}, followed(t, reader, "docs/new.md", 10))
	require.Len(t, historyPages(t, reader, "docs/b.md", 10)[0], 1, "unless asked to, it does not follow")

	_, err := library.FollowHistory(t.Context(), agent, "docs/b.md", api.Page{Cursor: paging.Cursor(commits[2] + " skills/a.md")})
	require.Equal(t, projection.NotFound, projection.CodeOf(err))
	require.NotContains(t, withoutIDs(library.ChangeAt(agent, commits[2], "", api.Page{})), "skills")
	require.Equal(t, withoutIDs(library.ChangeAt(agent, strings.Repeat("1", 40), "", api.Page{})), withoutIDs(library.ChangeAt(agent, commits[1], "", api.Page{})))
	require.Equal(t, withoutIDs(library.ChangeAt(agent, commits[2], "skills/never.md", api.Page{})), withoutIDs(library.ChangeAt(agent, commits[2], "skills/a.md", api.Page{})))

	// A recalled version is marked for people. For an agent, nothing leads to it.
	r, _, err := recall.Create(d.As(st.Admin), api.CreateRecall{Path: "docs/a.md", Revision: commits[3], Reason: "Wrong"})
	require.NoError(t, err)
	require.Equal(t, r.ID, st.Must(library.FollowHistory(t.Context(), reader, "docs/b.md", api.Page{}))(t).History[1].Recalled)
	require.Equal(t, r.ID, st.Must(library.ChangeAt(reader, commits[4], "docs/b.md", api.Page{}))(t).Files[0].Before.Recalled)
	require.Equal(t, []string{"4 added docs/b.md"}, followed(t, agent, "docs/b.md", 10))
	withheld := st.Must(library.ChangeAt(agent, commits[3], "", api.Page{}))(t).Files[0].After
	require.True(t, withheld.Withheld && !withheld.Exists())
}

func TestAFoldersHistoryFollowsOnlyTheWholeFolder(t *testing.T) {
	t.Parallel()
	d, _ := imported(t, st.Options{},
		st.Files{"skills/old/SKILL.md": lines("a"), "skills/old/x/b.md": lines("b"), "docs/c.md": lines("c"), "docs/d.md": lines("d")},
		st.Files{"skills/old/SKILL.md": "", "skills/old/x/b.md": "", "skills/new/SKILL.md": lines("a") + "edited\n", "skills/new/x/b.md": lines("b")},
		st.Files{"docs/c.md": "", "docs/part/c.md": lines("c")},
	)
	require.Equal(t, []string{"1 renamed skills/old/ skills/new/", "0 skills/old/"}, followed(t, d.As(st.Reader), "skills/new/", 1))
	require.Equal(t, []string{"2 docs/part/"}, followed(t, d.As(st.Reader), "docs/part/", 1))
}

func TestAnySequenceOfEditsAndRenamesIsFollowedToItsStart(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	texts, want, changes := st.Files{}, map[string][]string{}, []st.Files{{}}
	for i := range 3 {
		name := fmt.Sprintf("docs/%d.md", i)
		texts[name], changes[0][name], want[name] = lines(name), lines(name), []string{"0 added " + name}
	}
	for step := 1; step <= 24; step++ {
		files := st.Files{}
		for i, name := range slices.Sorted(maps.Keys(texts)) {
			text, earlier := texts[name], want[name]
			if random.IntN(2) == 0 || i == 0 {
				text += fmt.Sprintln(step)
			}
			if to := fmt.Sprintf("docs/%d/%d.md", step, i); random.IntN(2) == 0 {
				delete(texts, name)
				files[name], files[to], texts[to], want[to] = "", text, text, append([]string{fmt.Sprintf("%d renamed %s %s", step, name, to)}, earlier...)
			} else if text != texts[name] {
				files[name], texts[name], want[name] = text, text, append([]string{fmt.Sprintf("%d modified %s", step, name)}, earlier...)
			}
		}
		changes = append(changes, files)
	}
	d, _ := imported(t, st.Options{}, changes...)
	for name := range texts {
		for _, limit := range []int{1, 3, 100} {
			require.Equal(t, want[name], followed(t, d.As(st.Reader), name, limit))
		}
		require.NotEmpty(t, st.Must(library.FollowHistory(t.Context(), d.As(st.Reader), name, api.Page{}))(t).Next, "a page follows only so many renames")
	}
}

func TestALargeChangeComesInPagesAndSaysWhatWasNotCompared(t *testing.T) {
	t.Parallel()
	before, after := st.Files{}, st.Files{}
	for i := range 51 {
		old := fmt.Sprintf("docs/old/%d.md", i)
		before[old], after[old], after[fmt.Sprintf("docs/new/%d.md", i)] = lines(old), "", lines(old)+"edited\n"
	}
	d, commits := imported(t, st.Options{}, before, after)
	listed := map[string]bool{}
	for page := (api.Page{}); len(listed) == 0 || page.Cursor != ""; {
		c := st.Must(library.ChangeAt(d.As(st.Reader), commits[1], "", page))(t)
		require.True(t, c.RenamesIncomplete && c.Total == 102 && len(c.Files) <= 25)
		for _, f := range c.Files {
			listed[f.Path] = true
		}
		page.Cursor = c.Next
	}
	require.Len(t, listed, 102)
	require.Equal(t, "1 renamed docs/old/7.md docs/new/7.md", followed(t, d.As(st.Reader), "docs/new/7.md", 10)[0], "one file has few pairs")
}

func TestAChangeShowsNoVersionFromBeforeAFileWasServed(t *testing.T) {
	t.Parallel()
	const path = "projects/docs/docs/x.md"
	d, commits := imported(t, st.Options{Shared: true},
		st.Files{".context-room/shared-repository.json": "{}", "projects.json": `{"version":1,"projects":[]}`, path: lines("unseen")},
		st.Files{"projects.json": `{"version":1,"projects":[{"id":"docs"}]}`, path: lines("seen")},
	)
	f := st.Must(library.ChangeAt(d.As(st.Admin), commits[1], path, api.Page{}))(t).Files[0]
	require.True(t, f.Before.Withheld && !f.Before.Exists() && f.After.Exists())
}

func TestARevertOfOnePathLeavesTheRestOfItsCommit(t *testing.T) {
	t.Parallel()
	d, commits := imported(t, st.Options{},
		st.Files{"docs/a.md": lines("a"), "docs/old.md": lines("old"), "docs/sub/c.md": "c\n", "skills/s.md": "s\n"},
		st.Files{"docs/a.md": "first\n" + lines("a"), "docs/old.md": "", "docs/new.md": lines("old") + "edited\n", "docs/sub/c.md": "C\n", "skills/s.md": "S\n"},
		st.Files{"docs/a.md": "first\n" + lines("a") + "later\n"},
	)
	agent := d.Agent(st.Contributor)
	for path, want := range map[string]string{"docs/a.md": "modified docs/a.md", "docs/new.md": "renamed docs/old.md", "docs/old.md": "renamed docs/old.md", "docs/sub/": "modified docs/sub/c.md"} {
		files := st.Must(proposal.CheckRevert(t.Context(), agent, api.Revert{Commit: commits[1], Path: path}))(t).Files
		require.Len(t, files, 1, path)
		require.Equal(t, want, fmt.Sprint(files[0].Status, " ", files[0].Path))
	}
	require.Empty(t, d.Audit(api.EventPublished), "a dry run proposes nothing")
	refusal := func(path string) string {
		return withoutIDs(proposal.Revert(t.Context(), agent, api.Revert{Commit: commits[1], Path: path}))
	}
	require.Contains(t, refusal("docs/never.md"), "changed nothing at this path")
	require.Equal(t, refusal("docs/never.md"), refusal("skills/s.md"))

	p := st.Must(proposal.Revert(t.Context(), agent, api.Revert{Commit: commits[1], Path: "docs/a.md"}))(t)
	st.Must(d.Conclude(d.As(st.Admin), d.Decide(d.As(st.Admin), p, api.Accept).ID, api.Accept))(t)
	require.Equal(t, lines("a")+"later\n", string(st.Must(domaintest.File(agent, "docs/a.md", ""))(t).Content))
	require.Equal(t, "C\n", string(st.Must(domaintest.File(agent, "docs/sub/c.md", ""))(t).Content))
}
