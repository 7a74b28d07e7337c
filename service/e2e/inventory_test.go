package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAReviewerSeesWhoIsBehindAndWhatIsRead(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	s.As(st.Admin).Land("docs", st.Files{"docs/read.md": "a\n", "docs/unread.md": "b\n"})
	w, agent := newWorkFolder(t, s, nil), s.AgentToken(st.Contributor)
	w.run(0, "sync")

	files := "/api/v1/tenants/" + st.Tenant + "/repositories/" + st.Repository + "/files/"
	etag := s.Do(agent, http.MethodGet, files+"docs/read.md", "").Header.Get("ETag")
	require.Equal(t, http.StatusNotModified, s.Do(agent, http.MethodGet, files+"docs/read.md", "", "If-None-Match", etag).Status)
	for _, call := range []string{
		`"tools/call","params":{"name":"read_document","arguments":{"path":"docs/read.md"}}`,
		`"resources/read","params":{"uri":"anteroom://accepted/docs/read.md"}`,
	} {
		s.Do(agent, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":`+call+`}`,
			"Accept", "application/json, text/event-stream", "Content-Type", "application/json")
	}
	// None of these is an agent's read.
	s.Do(agent, http.MethodHead, files+"docs/unread.md", "")
	s.Do(agent, http.MethodGet, files+"docs/absent.md", "")
	s.As(st.Reader).Text("docs/unread.md")

	s.As(st.Admin).Land("docs", st.Files{"docs/read.md": "newer\n"})
	s.Restart()
	w = w.with("ANTEROOM_URL=" + s.URL)
	reviewer := w.with("ANTEROOM_TOKEN=" + s.Token(st.Reviewer))
	var usage api.UsageList
	out, _ := reviewer.run(0, "usage", "--json")
	require.NoError(t, json.Unmarshal([]byte(out), &usage))
	require.Len(t, usage.Usage, 1)
	require.EqualValues(t, 4, usage.Usage[0].Reads)
	out, _ = reviewer.run(0, "usage", "--unread")
	require.Equal(t, "docs/unread.md\n", out)

	w.run(1, "sync", "--check")
	out, _ = reviewer.run(0, "installs", "--behind")
	require.Regexp(t, st.Contributor+` .* docs,skills .* behind\n$`, out)
	w.hook()
	out, _ = reviewer.run(0, "installs", "--path", "docs/read.md")
	require.Regexp(t, `^MEMBER.*\n`+st.Contributor+` .* up to date\n$`, out)
}
