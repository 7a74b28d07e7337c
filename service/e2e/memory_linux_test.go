package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"anteroom/projection"
	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

// Past the cap the service could not allocate, and would die.
func TestWhatIsPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{Binary: true})
	const memory = 640 << 20
	require.NoError(t, unix.Prlimit(s.Pid(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memory, Max: memory}, nil))
	ada, agent := s.As(st.Admin), s.AgentToken(st.Admin, "docs")
	p := ada.Publish("docs", "Small", st.Files{"docs/a.md": "a\n"})
	review := st.Must(ada.OpenReview(t.Context(), p.ID, p.Head))(t)

	proposal := func(files string) string { return `{"project":"docs","title":"Much","files":[` + files + `]}` }
	// Each empty object takes three bytes to send, and many to hold.
	swarm := func(bytes int) string { return strings.Repeat("{},", bytes/3) + "{}" }
	for name, c := range map[string]struct {
		method, path, body string
		want               api.Code
	}{
		"a large file":        {"POST", st.Base + "/proposals", proposal(`{"path":"docs/b.md","content":"` + strings.Repeat("a", 31<<20) + `"}`), projection.TooLarge},
		"millions of files":   {"POST", st.Base + "/proposals", proposal(swarm(31 << 20)), projection.TooLarge},
		"the same, updating":  {"PATCH", st.Base + "/proposals/" + p.ID, `{"head":"` + p.Head + `","files":[` + swarm(31<<20) + `]}`, projection.TooLarge},
		"deep JSON":           {"POST", st.Base + "/proposals", proposal(strings.Repeat("[", 31<<20)), projection.InvalidRequest},
		"a deep path":         {"POST", st.Base + "/proposals", proposal(`{"path":"docs/` + strings.Repeat("a/", 8<<20) + `b.md","content":""}`), projection.UnsafePath},
		"a million decisions": {"PUT", "/api/v1/reviews/" + review.ID + "/decisions", `{"decisions":[` + swarm(3<<20) + `]}`, projection.TooLarge},
	} {
		answer := s.Do(ada.Token, c.method, c.path, c.body)
		require.Equal(t, c.want, answer.Problem.Code, "%s: %.300s", name, answer.Body)
	}

	deep := strings.Repeat("[", 15<<20) + strings.Repeat("]", 15<<20)
	for want, files := range map[api.Code]string{projection.TooLarge: swarm(31 << 20), projection.InvalidRequest: deep} {
		call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"propose_change","arguments":` + proposal(files) + `}}`
		answer := s.Do(agent, http.MethodPost, "/mcp", call, "Accept", "application/json, text/event-stream")
		require.Equal(t, want, answer.Problem.Code, "over MCP: %.300s", answer.Body)
	}

	// Together these are larger than the cap.
	large, codes := proposal(`{"path":"docs/b.md","content":"`+strings.Repeat("a", 31<<20)+`"}`), make([]api.Code, 24)
	var senders sync.WaitGroup
	for i := range codes {
		senders.Go(func() { codes[i] = s.Do(agent, http.MethodPost, st.Base+"/proposals", large).Problem.Code })
	}
	senders.Wait()
	require.Subset(t, []api.Code{projection.TooLarge, projection.RateLimited}, codes)

	// These may be proposed, but are too much to render.
	aliases := "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		aliases += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	heavy := ada.Publish("docs", "Heavy", st.Files{
		"docs/aliases.md": "---\n" + aliases + "---\n",
		"docs/quotes.md":  strings.Repeat(">", 1<<19),
		"docs/links.md":   strings.Repeat("[a](", 1<<17),
		"docs/lines.md":   strings.Repeat("\n", 4<<20),
		"docs/table.md":   strings.Repeat("|a", 20_000) + "\n" + strings.Repeat("|-", 20_000) + "\n" + strings.Repeat("a\n", 20_000),
	})
	page := s.Do(ada.Token, http.MethodGet, strings.TrimPrefix(heavy.ReviewURL, s.URL), "")
	require.Equal(t, http.StatusOK, page.Status)
	require.Contains(t, page.Body, "lines.md")
	ada.Accept(p)
}
