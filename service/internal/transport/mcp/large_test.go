package mcp_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/memorytest"
	st "anteroom/service/internal/testkit/servicetest"
	"anteroom/service/internal/transport/mcp"
)

type object = map[string]any

func message(t *testing.T, tool string, arguments object) []byte {
	return st.Must(json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": tool, "arguments": arguments}}))(t)
}

func send(t *testing.T, s *st.Service, token string, body []byte, answer io.Writer) (status int) {
	request := st.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/mcp", bytes.NewReader(body)))(t)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	st.Must(io.Copy(answer, response.Body))(t)
	return response.StatusCode
}

func TestLargeMessages(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, token := s.As(st.Admin), s.AgentToken(st.Contributor)
	ada.Land("docs", st.Files{"docs/a.txt": "one\n"})
	call := func(tool string, arguments object) (int, string) {
		var answer strings.Builder
		return send(t, s, token, message(t, tool, arguments), &answer), answer.String()
	}
	long, base := strings.Repeat("A \"line\".\n", mcp.MaxMessageBytes/8), ada.Revision()
	files := []object{{"path": "docs/long.txt", "content": long}, {"path": "docs/a.txt", "replacements": []object{{"old": "one", "new": "two"}}}}

	_, answer := call("propose_change", object{"title": "Add a long file", "base": base, "files": files})
	var result struct {
		Result struct{ StructuredContent api.Proposal }
	}
	require.NoError(t, json.Unmarshal([]byte(answer), &result))
	p := result.Result.StructuredContent
	require.Len(t, p.Files, 2, answer)

	ada.Accept(p)
	assert.True(t, ada.Text("docs/long.txt") == long)
	assert.Equal(t, "two\n", ada.Text("docs/a.txt"))

	status, _ := call("propose_change", object{"title": long, "base": base, "files": files})
	assert.Equal(t, http.StatusRequestEntityTooLarge, status)
	status, _ = call("search_documents", object{"query": long})
	assert.Equal(t, http.StatusRequestEntityTooLarge, status)
	status, answer = call("propose_change", object{"title": "Add", "base": base, "files": []object{{"path": "docs/b.txt", "text": long}}})
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, answer, "files/0/text")
}

func TestTheCopiesOfAMessageAreFew(t *testing.T) {
	memorytest.Run(t, func() {
		const size = 4_000_000
		s := st.Start(t, st.Options{})
		token, text := s.AgentToken(st.Contributor), strings.Repeat("word ", size/5)
		s.As(st.Admin).Land("docs", st.Files{"docs/a.txt": text})
		peakOf := func(tool string, arguments object) float64 {
			body := message(t, tool, arguments)
			peak := float64(memorytest.Peak(func() { require.Equal(t, http.StatusOK, send(t, s, token, body, io.Discard)) })) / size
			t.Logf("%s: %.1f copies", tool, peak)
			return peak
		}
		assert.Less(t, peakOf("read_document", object{"path": "docs/a.txt"}), 8.0)
		// Without a base the call ends before the domain sees the file.
		assert.Less(t, peakOf("propose_change", object{"title": "Add", "base": "", "files": []object{{"path": "docs/b.txt", "content": text}}}), 3.0)
	})
}
