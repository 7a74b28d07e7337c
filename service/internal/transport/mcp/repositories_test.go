package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	st "anteroom/service/internal/testkit/servicetest"
)

func TestOneSignInForSeveralRepositories(t *testing.T) {
	t.Parallel()
	more := func(id string) st.Fields { return st.Fields{"id": id, "layout": st.PlainLayout()} }
	s := st.Start(t, st.WithExecution(st.Options{MoreRepositories: []st.Fields{more("wiki"), more("secret")}}))
	ada := s.As(st.Admin)
	wiki, secret := ada, ada
	wiki.Repository, secret.Repository = ada.Client.Repository(st.Tenant, "wiki"), ada.Client.Repository(st.Tenant, "secret")
	many, long := st.Files{"README.md": "handbook\n"}, strings.Repeat("wiki\n", 8000)
	for i := range 12 {
		many[fmt.Sprintf("docs/%d.md", i)] = "About forms.\n"
	}
	ada.Land("docs", many)
	wiki.Land("docs", st.Files{"README.md": long})
	wiki.Land("skills", st.Files{"skills/pdf/SKILL.md": skillText})
	secret.Land("docs", st.Files{"docs/only.md": "About forms.\n"})
	a := agent{t, s, s.Authorize(s.Register("Test"), st.Contributor, s.URL+"/mcp", "repository=acme/handbook", "repository=acme/wiki").AccessToken}

	all := a.call("list_documents", object{})
	require.Len(t, all.Repositories, 2)
	assert.Equal(t, "acme/wiki [README.md skills/pdf/SKILL.md]", fmt.Sprint(all.Repositories[1].Repository, " ", all.Repositories[1].Paths))
	assert.Len(t, a.call("list_documents", object{"folder": "docs"}).Repositories, 1)
	assert.Contains(t, a.refused("list_documents", object{"folder": s.URL + "/library/acme/wiki/files/skills?revision=" + wiki.Revision()}), "newest")
	assert.Equal(t, "pdf", a.call("list_skills", object{}).Repositories[1].Skills[0].Name)
	assert.Equal(t, a.refused("list_documents", object{"repository": "none"}), a.refused("list_documents", object{"repository": "secret"}))

	first := a.call("search_documents", object{"query": "forms"})
	found := map[string]int{}
	for _, hit := range append(first.Results, a.call("search_documents", object{"query": "forms", "cursor": first.Next}).Results...) {
		found[hit.Repository+" "+hit.Revision]++
	}
	assert.Equal(t, map[string]int{"acme/handbook " + ada.Revision(): 12, "acme/wiki " + wiki.Revision(): 1}, found)

	assert.Equal(t, "acme/wiki", a.call("read_document", object{"path": ".claude/skills/pdf/SKILL.md"}).Repository)
	assert.Contains(t, a.refused("read_document", object{"path": "README.md"}), "acme/handbook, acme/wiki.")
	assert.Contains(t, a.refused("read_document", object{"path": "docs/only.md"}), "not_found")
	page := a.call("read_document", object{"path": s.URL + "/library/acme/wiki/files/README.md"})
	assert.True(t, long == page.attached+a.call("read_document", object{"path": "README.md", "cursor": page.Next}).attached)

	p := a.call("propose_change", change(wiki.Revision(), object{"path": "docs/0.md", "content": "New.\n"}))
	assert.Equal(t, "acme/wiki", p.Repository, "the base says where")
	for _, given := range []string{p.ID, p.ReviewURL} {
		assert.Equal(t, p.Head, a.call("get_feedback", object{"proposal": given}).Head)
	}
	assert.Contains(t, a.refused("get_feedback", object{"proposal": p.ID, "repository": "handbook"}), "not_found")
	assert.Equal(t, p.ID, a.call("list_proposals", object{}).Repositories[1].Proposals[0].ID)
	run := a.call("request_run", object{"proposal": p.ID, "head": p.Head, "command": []string{"true"}})
	assert.Equal(t, "acme/wiki", a.call("get_run", object{"run": run.ID}).Repository)

	resources := a.rpc("resources/list", object{"cursor": a.rpc("resources/list", object{}).Result.NextCursor}).Result
	assert.Empty(t, resources.NextCursor)
	assert.Equal(t, skillText, a.rpc("resources/read", object{"uri": resources.Resources[1].URI}).Result.Contents[0].Text)
	assert.NotEmpty(t, a.rpc("tools/list", object{}).Result.Tools)
}
