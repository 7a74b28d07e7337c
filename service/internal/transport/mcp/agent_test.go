package mcp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

// codexTakes is what Codex passes on of a result that a script prints.
const codexTakes = 40_000

// An agent holds every answer that it gets to the limit.
type agent struct {
	t     *testing.T
	s     *st.Service
	token string
}

// answer has the fields of all tools' answers that the tests look at.
type answer struct {
	Cut, Note, Repository, Revision, Path, Next string
	ID, Head                                    string
	ReviewURL                                   string `json:"review_url"`
	Total                                       int
	Paths, Outline                              []string
	Folders                                     []struct {
		Path  string
		Files int
	}
	Skills                           []struct{ Name, Path, Description string }
	Files                            []api.ChangedFile
	Comments                         []api.Comment
	Repositories, Results, Proposals []answer

	// text is the first content, and attached the second.
	text, attached string
}

type reply struct {
	Error  struct{ Message string }
	Result struct {
		IsError           bool
		Content, Contents []struct {
			Text     string
			Resource struct{ Blob []byte }
		}
		Resources  []struct{ URI string }
		NextCursor string
		Tools      []struct{ Name, Description string }
	}
}

func (a agent) rpc(method string, params object) (r reply) {
	a.t.Helper()
	var body bytes.Buffer
	request := st.Must(json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))(a.t)
	if status := send(a.t, a.s, a.token, request, &body); status != http.StatusBadRequest {
		require.Equal(a.t, http.StatusOK, status, body.String())
	}
	require.LessOrEqual(a.t, body.Len(), codexTakes, "%.300s", body.String())
	require.NoError(a.t, json.Unmarshal(body.Bytes(), &r))
	return r
}

func (a agent) call(tool string, arguments object) (got answer) {
	a.t.Helper()
	r := a.rpc("tools/call", object{"name": tool, "arguments": arguments})
	require.False(a.t, r.Result.IsError || r.Error.Message != "", "%.500s", fmt.Sprint(arguments["path"], r))
	got.text = r.Result.Content[0].Text
	require.NoError(a.t, json.Unmarshal([]byte(got.text), &got))
	if len(r.Result.Content) > 1 {
		got.attached = r.Result.Content[1].Text + string(r.Result.Content[1].Resource.Blob)
	}
	return got
}

func (a agent) refused(tool string, arguments object) string {
	a.t.Helper()
	r := a.rpc("tools/call", object{"name": tool, "arguments": arguments})
	require.True(a.t, r.Result.IsError, "%.500s", fmt.Sprint(r))
	return r.Result.Content[0].Text
}

// pages follows next to the end.
func (a agent) pages(tool string, arguments object) (all []answer, joined string) {
	a.t.Helper()
	for {
		page := a.call(tool, arguments)
		all, joined = append(all, page), joined+page.attached
		if arguments["cursor"] = page.Next; page.Next == "" {
			return all, joined
		}
		require.Regexp(a.t, `^\{"cut":"`, page.text)
	}
}

func change(base string, files ...object) object {
	return object{"title": "Change", "base": base, "files": files}
}

func replacing(path, old, text string) object {
	return object{"path": path, "replacements": []object{{"old": old, "new": text}}}
}
