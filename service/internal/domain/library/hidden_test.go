package library_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

// twoRepositories accepts the same three changes to docs in both, and in the
// second a change to skills before, between and after them.
func twoRepositories(t *testing.T) (quiet, busy *domaintest.Domain) {
	quiet, busy = domaintest.New(t, st.Options{}), domaintest.New(t, st.Options{})
	for n := range 3 {
		busy.Land("skills", st.Files{"skills/plan.md": fmt.Sprintln(n)})
		for _, d := range []*domaintest.Domain{quiet, busy} {
			d.Land("docs", st.Files{"docs/a.md": fmt.Sprintln(n), fmt.Sprintf("docs/%d.md", n): "x\n"})
		}
	}
	busy.Land("skills", st.Files{"skills/more.md": "x\n"})
	return quiet, busy
}

var ids = regexp.MustCompile(`[0-9a-f]{20,}|\d{4}-\d\d-\d\dT[\d:.]+Z`)

// withoutIDs spells an answer or its error, without ids and times.
func withoutIDs(answer any, err error) string {
	if err != nil {
		answer = api.FaultOf(err)
	}
	text, _ := json.Marshal(answer) // wire types
	return ids.ReplaceAllString(string(text), "ID")
}

func historyPages(t *testing.T, h *registry.Handle, path string, limit int) (pages [][]api.Revision) {
	for page := (api.Page{Limit: limit}); pages == nil || page.Cursor != ""; {
		list := st.Must(library.History(t.Context(), h, path, page))(t)
		pages, page.Cursor = append(pages, list.History), list.Next
	}
	return pages
}

func TestAnotherProjectChangesNoAnswerToAnAgent(t *testing.T) {
	t.Parallel()
	quiet, busy := twoRepositories(t)
	for name, c := range map[string]struct {
		ask func(*registry.Handle) (any, error)
		// personSees is set if a person's answers differ.
		personSees bool
	}{
		"files": {func(h *registry.Handle) (any, error) { return library.Files(h, library.Filter{}, api.Page{}) }, true},
		"a full page of files": {func(h *registry.Handle) (any, error) {
			return library.Files(h, library.Filter{}, api.Page{Limit: 4})
		}, true},
		"the other project's files": {func(h *registry.Handle) (any, error) {
			return library.Files(h, library.Filter{Project: "skills"}, api.Page{})
		}, true},
		"a file there":   {func(h *registry.Handle) (any, error) { return domaintest.File(h, "skills/plan.md", "") }, true},
		"the top folder": {func(h *registry.Handle) (any, error) { return library.Folder(h, "", api.Page{}) }, true},
		"a folder there": {func(h *registry.Handle) (any, error) { return library.Folder(h, "skills/", api.Page{}) }, true},
		"the history of a file there": {func(h *registry.Handle) (any, error) {
			return library.History(t.Context(), h, "skills/plan.md", api.Page{})
		}, true},
		"all history, in pages":        {func(h *registry.Handle) (any, error) { return historyPages(t, h, "", 2), nil }, true},
		"its file's history, in pages": {func(h *registry.Handle) (any, error) { return historyPages(t, h, "docs/a.md", 1), nil }, false},
		"events": {func(h *registry.Handle) (any, error) {
			list, err := library.Events(t.Context(), h, api.Page{}, 0)
			for i := range list.Events {
				list.Events[i].Seq = 0
			}
			return list.Events, err
		}, true},
	} {
		assert.Equal(t, withoutIDs(c.ask(quiet.Agent(st.Admin))), withoutIDs(c.ask(busy.Agent(st.Admin))), name)
		assert.Equal(t, c.personSees, withoutIDs(c.ask(quiet.As(st.Reader))) != withoutIDs(c.ask(busy.As(st.Reader))), name)
	}
	require.Len(t, historyPages(t, busy.Agent(st.Admin), "", 10)[0], 3)
	assert.NotContains(t, withoutIDs(library.Projects(busy.Agent(st.Admin), api.Page{})), "skills")
	assert.NotContains(t, withoutIDs(library.ProjectOf(busy.Agent(st.Admin), st.Edits(st.Files{"hr/a.md": ""}))), "skills")
}
