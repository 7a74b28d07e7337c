package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

type object = map[string]any

type sdkResult struct {
	Thrown            string
	IsError           bool
	Content, Contents []struct{ Text string }
	Tools, Resources  []struct{ Name, URI string }
}

// sdkAgent starts the official TypeScript client, and returns what calls one of its methods.
func sdkAgent(t *testing.T, address, token string, environ ...string) func(method string, params object) sdkResult {
	node := needtest.Program(t, "node")
	if _, err := os.Stat("../../.ci/node_modules/@modelcontextprotocol/sdk"); err != nil {
		needtest.Missing(t, "the TypeScript MCP SDK is not installed: run npm ci --prefix .ci")
	}
	cmd := exec.CommandContext(t.Context(), node, "testdata/agent.mjs")
	cmd.Env, cmd.Stderr = slices.Concat(environ, []string{"ANTEROOM_URL=" + address, "ANTEROOM_TOKEN=" + token}), os.Stderr
	calls, results := json.NewEncoder(st.Must(cmd.StdinPipe())(t)), json.NewDecoder(st.Must(cmd.StdoutPipe())(t))
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return func(method string, params object) (result sdkResult) {
		t.Helper()
		require.NoError(t, calls.Encode(object{"method": method, "params": params}))
		require.NoError(t, results.Decode(&result))
		return result
	}
}

func TestTheOfficialClientDoesTheWholeLoop(t *testing.T) {
	t.Parallel()
	s, ctx := st.Start(t, st.WithExecution(st.Options{Binary: true, TLS: true})), t.Context()
	ada := s.As(st.Admin)
	ada.Land("docs", st.Files{"docs/on call.md": "# On call\n\nAnswer a page within an hour.\n"})
	ada.Land("skills", st.Files{"skills/page/SKILL.md": "Not for this agent: page.\n"})
	call := sdkAgent(t, s.URL, s.AgentToken(st.Contributor), "NODE_EXTRA_CA_CERTS="+s.CAFile)
	try := func(name string, arguments object) sdkResult {
		return call("callTool", object{"name": name, "arguments": arguments})
	}
	tool := func(name string, arguments object, into any) sdkResult {
		t.Helper()
		result := try(name, arguments)
		require.False(t, result.IsError || result.Thrown != "", "%+v", result)
		require.NoError(t, json.Unmarshal([]byte(result.Content[0].Text), into))
		return result
	}
	for _, listed := range call("listTools", object{}).Tools {
		require.NotRegexp(t, "accept|reject|approve|decide", listed.Name)
	}

	var found api.SearchResults
	tool("search_documents", object{"query": "page"}, &found)
	require.Len(t, found.Results, 1)
	path := found.Results[0].Path
	var read api.Snapshot
	require.Contains(t, tool("read_document", object{"path": path}, &read).Content[1].Text, "within an hour")

	replace := func(old, text string) []object {
		return []object{{"path": path, "replacements": []object{{"old": old, "new": text}}}}
	}
	missed := try("propose_change", object{"title": "Answer sooner", "base": read.Revision, "files": replace("a day", "now")})
	require.True(t, missed.IsError)
	require.Contains(t, missed.Content[0].Text, "Next:")
	var p api.Proposal
	tool("propose_change", object{"title": "Answer sooner", "base": read.Revision, "files": replace("an hour", "a minute")}, &p)
	require.Contains(t, tool("read_document", object{"path": path}, &read).Content[1].Text, "within an hour")

	review := st.Must(ada.OpenReview(ctx, p.ID, p.Head))(t)
	st.Must(ada.Client.Review(review.ID).Decide(ctx, api.FileDecision{Path: path, Decision: api.NeedsChanges}))(t)
	st.Must(ada.Comment(ctx, p.ID, api.CreateComment{Body: "Make it ten minutes.", Path: path, Line: 3}))(t)
	var feedback api.Feedback
	tool("get_feedback", object{"proposal": p.ID}, &feedback)
	require.Equal(t, []any{true, "Make it ten minutes."}, []any{feedback.NeedsChanges, feedback.Comments[0].Body})
	tool("comment_on_proposal", object{"proposal": p.ID, "body": "Done.", "reply_to": feedback.Comments[0].ID}, new(api.Comment))
	tool("update_proposal", object{"proposal": p.ID, "head": p.Head, "files": replace("a minute", "ten minutes")}, &p)
	var run api.Run
	tool("request_run", object{"proposal": p.ID, "head": p.Head, "command": []string{"true"}}, &run)
	tool("get_run", object{"run": run.ID}, &run)
	require.Equal(t, api.RunRequested, run.State)

	ada.Accept(p)
	resources := call("listResources", object{}).Resources
	require.Len(t, resources, 1)
	require.Equal(t, "# On call\n\nAnswer a page within ten minutes.\n", call("readResource", object{"uri": resources[0].URI}).Contents[0].Text)
	require.NotEmpty(t, call("readResource", object{"uri": "anteroom://accepted/skills/page/SKILL.md"}).Thrown)

	tool("propose_change", object{"title": "Never mind", "base": read.Revision, "files": []object{{"path": "docs/b.md", "content": "b\n"}}}, &p)
	tool("withdraw_proposal", object{"proposal": p.ID}, &p)
	require.Equal(t, api.Withdrawn, p.State)
}

func TestMCPBehindAProxy(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewUnstartedServer(nil)
	defer proxy.Close()
	s := st.Start(t, st.Options{Binary: true, Env: map[string]string{"ANTEROOM_PUBLIC_HOST": "anteroom.example.test", "ANTEROOM_TRUSTED_PROXIES": "127.0.0.1/32"}})
	proxy.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(st.Must(url.Parse(s.URL))(t))
		r.Out.Host = "anteroom.example.test"
	}}
	proxy.Start()
	listed := sdkAgent(t, proxy.URL, s.AgentToken(st.Contributor))("callTool", object{"name": "list_documents", "arguments": object{}})
	require.Contains(t, listed.Content[0].Text, `"id":"docs"`)

	refused := s.Do(s.Token(st.Admin), http.MethodPost, "/mcp", "{}", "Host", "anteroom.example.test")
	require.True(t, refused.Status == http.StatusForbidden && strings.Contains(refused.Problem.Detail, "agent token"), refused.Body)
}
