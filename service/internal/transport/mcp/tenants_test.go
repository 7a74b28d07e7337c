package mcp_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestOneTenantAtItsLimitLeavesTheOtherWorking(t *testing.T) {
	t.Parallel()
	tenant := func(id string, rate int) st.Fields {
		return st.Fields{
			"id": id, "limits": st.Fields{"requests_per_second": rate},
			"members":      []st.Fields{{"subject": st.Admin, "role": "admin"}, {"subject": st.Contributor, "role": "contributor"}},
			"repositories": []st.Fields{{"id": "wiki", "layout": st.PlainLayout()}},
		}
	}
	file := st.Must(json.Marshal(st.Fields{"tenants": []st.Fields{tenant("busy", 1), tenant("calm", 1000)}}))(t)
	s := st.Start(t, st.Options{TenantsFile: string(file)})
	calm := s.As(st.Admin)
	calm.Repository = calm.Client.Repository("calm", "wiki")
	base := calm.Land("docs", st.Files{"docs/a.md": "About forms.\n"}).Commit
	a := agent{t, s, s.Authorize(s.Register("Test"), st.Contributor, s.URL+"/mcp", "repository=busy/wiki", "repository=calm/wiki").AccessToken}

	// The rate comes back, so each call follows a refusal at once.
	whileLimited := func(method string, params object) reply {
		st.Eventually(t, "the tenant is at its limit", func() bool {
			_, err := calm.Client.Repository("busy", "wiki").Audit(t.Context(), "", api.Page{})
			return err != nil
		})
		return a.rpc(method, params)
	}
	tool := func(name string, arguments object) string {
		r := whileLimited("tools/call", object{"name": name, "arguments": arguments})
		require.Empty(t, r.Error.Message)
		return r.Result.Content[0].Text
	}
	assert.NotEmpty(t, whileLimited("tools/list", object{}).Result.Tools)
	assert.Len(t, whileLimited("resources/list", object{"cursor": "calm/wiki "}).Result.Resources, 1)
	assert.Contains(t, tool("search_documents", object{"query": "forms"}), "docs/a.md")
	assert.Contains(t, tool("read_document", object{"path": "docs/a.md", "repository": "calm/wiki"}), base)
	assert.Contains(t, tool("read_document", object{"path": "docs/a.md", "repository": "none"}), "It opens busy/wiki, calm/wiki.")
	st.Eventually(t, "an error says which tenant is at its limit", func() bool {
		return strings.Contains(tool("get_feedback", object{"proposal": "00000000000000000000"}), "busy/wiki (rate_limited)")
	})
}
