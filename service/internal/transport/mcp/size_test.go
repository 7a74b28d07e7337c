package mcp_test

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	ot "anteroom/service/internal/testkit/opaquetest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestALongFileIsReadInPartsAndNeverCutByOne(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, a := s.As(st.Admin), agent{t, s, s.AgentToken(st.Contributor)}
	long := "# Guide\n"
	for i := range 150 {
		long += fmt.Sprintf("## Step %d\n%s\n### Notes\nword%d\n", i, strings.Repeat(fmt.Sprintf("\"%d\" 語 ", i), 50), i)
	}
	files := st.Files{"docs/long.md": long, "docs/line.txt": strings.Repeat(`<語"`, 9000), "docs/a.pdf": ot.PDF + strings.Repeat("\x00", 60_000), "docs/empty.md": ""}
	base := ada.Land("docs", files).Commit
	for path, content := range files {
		_, joined := a.pages("read_document", object{"path": path})
		assert.True(t, joined == content, path)
	}
	assert.Empty(t, a.call("read_document", object{"path": "docs/a.pdf"}).attached)
	assert.Contains(t, a.rpc("resources/read", object{"uri": "anteroom://accepted/docs/long.md"}).Error.Message, "read_document")

	first := a.call("read_document", object{"path": "docs/long.md"})
	assert.Equal(t, []string{"1 # Guide", "2 ## Step 0"}, first.Outline[:2])
	assert.Contains(t, first.Outline, "598 ## Step 149")
	assert.Equal(t, 301, strings.Count(a.call("read_document", object{"path": "docs/long.md", "outline": true}).attached, "\n"))
	assert.Contains(t, a.refused("read_document", object{"path": "docs/long.md", "section": "Notes"}), `8 under "Step 1"`)
	assert.Contains(t, a.refused("read_document", object{"path": "docs/long.md", "section": "None"}), "2 ## Step 0")
	assert.Contains(t, a.refused("read_document", object{"path": "docs/long.md", "line": 602}), "lines 1 to 601")
	assert.Equal(t, "word149\n", a.call("read_document", object{"path": "docs/long.md", "line": 601}).attached)
	hit := st.Must(ada.Search(t.Context(), "word77", "", api.Page{}))(t).Results[0]
	assert.Equal(t, "### Notes\nword77\n", a.call("read_document", object{"path": hit.Path, "section": hit.Heading, "line": hit.Line}).attached)

	page := object{"path": "docs/long.md", "content": first.attached + "More.\n"}
	assert.Contains(t, a.refused("propose_change", change(base, page)), "would delete the rest")
	moved := change(base, object{"path": "docs/long.md", "delete": true}, object{"path": "docs/moved.md", "content": first.attached})
	assert.Contains(t, a.refused("propose_change", moved), "would delete the rest")
	p := a.call("propose_change", change(base, replacing("docs/long.md", "word149", "last")))
	update := object{"proposal": p.ID, "head": p.Head, "files": []object{page}}
	assert.Contains(t, a.refused("update_proposal", update), "would delete the rest")
	proposed, joined := a.pages("read_document", object{"path": "docs/long.md", "proposal": p.ID})
	assert.True(t, joined == strings.Replace(long, "word149", "last", 1))
	page["rewrite"] = true
	a.call("update_proposal", update)
	assert.Contains(t, a.refused("read_document", object{"path": "docs/long.md", "proposal": p.ID, "cursor": proposed[0].Next}), "another version")

	ada.Land("docs", st.Files{"docs/long.md": st.Deleted})
	_, rest := a.pages("read_document", object{"path": "docs/long.md", "cursor": first.Next})
	assert.True(t, first.attached+rest == long, "the pages stay at one revision")
	assert.Contains(t, a.refused("read_document", object{"path": "docs/line.txt", "cursor": first.Next}), "another file")
	assert.Contains(t, a.refused("read_document", object{"path": "docs/long.md", "line": 2, "cursor": first.Next}), "another part")
}

func TestListsAreShortAndReachEverything(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, a := s.As(st.Admin), agent{t, s, s.AgentToken(st.Contributor, "docs", "skills")}
	ada.Land("docs", st.Files{"README.md": "a\n", "docs/a/b.md": "b\n"})
	assert.Equal(t, []string{"README.md", "docs/a/b.md"}, a.call("list_documents", object{}).Paths)

	files, skills := st.Files{}, st.Files{}
	for i := range 320 {
		files[fmt.Sprintf("docs/many/%s%d/f.txt", strings.Repeat("n", 60), i%200)+strings.Repeat("x", i/200)] = "text\n"
	}
	for i := range 25 {
		skills[fmt.Sprintf("skills/s%d/SKILL.md", i)] = fmt.Sprintf("---\nname: s%d\ndescription: %s\n---\n", i, strings.Repeat("d", 1000))
	}
	ada.Land("docs", files)
	ada.Land("skills", skills)
	top := a.call("list_documents", object{})
	assert.Equal(t, "347 [README.md] [{docs/ 321} {skills/ 25}]", fmt.Sprint(top.Total, top.Paths, top.Folders))
	assert.Equal(t, "[{docs/a/ 1} {docs/many/ 320}]", fmt.Sprint(a.call("list_documents", object{"folder": "./docs"}).Folders))
	assert.Equal(t, []string{"skills/s1/SKILL.md"}, a.call("list_documents", object{"folder": ".claude/skills/s1"}).Paths)
	assert.Contains(t, a.refused("list_documents", object{"folder": "docs/none"}), "no such folder")
	for folder, total := range map[string]int{"": 347, "docs/many": 320} {
		var paths []string
		counted := 0
		pages, _ := a.pages("list_documents", object{"folder": folder})
		for _, page := range pages {
			paths = append(paths, page.Paths...)
			for _, f := range page.Folders {
				counted += f.Files
			}
		}
		assert.Len(t, paths, total, "following next gives each path once")
		assert.Subset(t, paths, slices.Collect(maps.Keys(files)))
		assert.Equal(t, total-len(pages[0].Paths), counted)
	}
	assert.NotEmpty(t, a.rpc("resources/list", object{}).Result.NextCursor)

	pages, _ := a.pages("list_skills", object{})
	require.Len(t, pages, 2)
	assert.Equal(t, 25, len(pages[0].Skills)+len(pages[1].Skills))
	assert.Equal(t, "{s0 skills/s0/SKILL.md "+strings.Repeat("d", 1000)+"}", fmt.Sprint(pages[0].Skills[0]))
	st.Must(ada.Recall(t.Context(), api.CreateRecall{Path: "skills/s0", Reason: "Wrong"}))(t)
	assert.NotContains(t, a.call("list_skills", object{}).text+a.call("list_documents", object{"folder": "skills"}).text, "s0")
	outsider := agent{t, s, s.AgentToken(st.Contributor)}
	assert.NotContains(t, outsider.call("list_documents", object{}).text, "skills")
	assert.Empty(t, outsider.call("list_skills", object{}).Skills)
}

func TestLongAnswersAndErrorsAreCutAndSaySo(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.WithExecution(st.Options{}))
	ada, a := s.As(st.Admin), agent{t, s, s.AgentToken(st.Contributor)}
	var files, unsafe []object
	for i := range 190 {
		files = append(files, object{"path": fmt.Sprintf("docs/%d.txt", i), "content": "a\n"})
		unsafe = append(unsafe, object{"path": fmt.Sprintf("docs/%d%s", i, strings.Repeat(`"`, 200)), "content": "a\n"})
	}
	p := a.call("propose_change", change(ada.Revision(), files...))
	assert.Regexp(t, `only the first \d+ of 190 files.*get_feedback`, p.Cut)
	assert.NotEmpty(t, p.ReviewURL)
	_, all := a.pages("get_feedback", object{"proposal": p.ID, "part": "files"})
	assert.Equal(t, 190, strings.Count(all, "\n"))

	for i := range 4 {
		said := a.call("comment_on_proposal", object{"proposal": p.ID, "body": fmt.Sprint(i, strings.Repeat(`"`, 16_000))})
		assert.Contains(t, said.Cut, "stored whole")
	}
	assert.Contains(t, a.call("get_feedback", object{"proposal": p.ID}).Cut, "comments")
	first := a.call("get_feedback", object{"proposal": p.ID, "part": "comments"})
	a.call("comment_on_proposal", object{"proposal": p.ID, "body": "Later"})
	_, rest := a.pages("get_feedback", object{"proposal": p.ID, "part": "comments", "cursor": first.Next})
	assert.Equal(t, 4*16_000, strings.Count(first.attached+rest, `\"`))
	assert.Contains(t, rest, "Later")
	assert.Contains(t, a.refused("get_feedback", object{"proposal": p.ID, "part": "files", "cursor": first.Next}), "Start again")
	assert.Contains(t, a.refused("get_feedback", object{"proposal": p.ID, "part": "none"}), "name of a field")

	run := a.call("request_run", object{"proposal": p.ID, "head": p.Head, "command": []string{"echo", strings.Repeat(`"`, 8000)}})
	assert.Contains(t, run.Cut, "get_run")
	assert.Len(t, a.call("get_run", object{"run": run.ID, "part": "command"}).attached, len(`"echo"`+"\n\"\"\n")+16_000)

	assert.Contains(t, a.refused("propose_change", change(ada.Revision(), unsafe...)), "more, which are named once these are mended")
	huge := strings.Repeat("x", 100_000)
	assert.Regexp(t, "^The middle of this error is cut", a.refused("read_document", object{"path": "a", "line": huge}))
	a.refused("read_document", object{"path": huge})
	assert.NotEmpty(t, a.rpc("tools/call", object{"name": huge}).Error.Message)
	assert.NotEmpty(t, a.rpc("resources/read", object{"uri": "anteroom://accepted/" + huge}).Error.Message)
	for _, tool := range a.rpc("tools/list", object{}).Result.Tools {
		assert.Less(t, len(tool.Description), 2000, tool.Name)
	}
}

// It counts allocations, so it runs alone.
func TestALaterPageDoesNotReadTheFileAgain(t *testing.T) {
	s := st.Start(t, st.Options{})
	long := strings.Repeat("A line of some length, as most are.\n", 100_000)
	s.As(st.Admin).Land("docs", st.Files{"docs/long.txt": long})
	a := agent{t, s, s.AgentToken(st.Contributor)}
	second := object{"path": "docs/long.txt", "cursor": a.call("read_document", object{"path": "docs/long.txt"}).Next}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	const calls = 5
	for range calls {
		a.call("read_document", second)
	}
	runtime.ReadMemStats(&after)
	assert.Less(t, int(after.TotalAlloc-before.TotalAlloc)/calls, len(long))
}
