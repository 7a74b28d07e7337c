package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAnAgentGetsASuggestionAndAppliesIt(t *testing.T) {
	t.Parallel()
	const path = "docs/a.md"
	s := st.Start(t, st.Options{})
	author, ada := s.Agent(st.Contributor), s.As(st.Admin)
	a, long := agent{t: t, s: s, token: author.Token}, strings.Repeat(`"`, 8000)
	p := author.Publish("docs", "Wait", st.Files{path: "Wait ten minutes.\n" + long + "\n"})
	said := st.Must(ada.Comment(t.Context(), p.ID, api.CreateComment{Path: path, Line: 1, Suggestion: new("Wait an hour.")}))(t)
	a.call("update_proposal", object{"proposal": p.ID, "head": p.Head, "files": []object{replacing(path, "Wait", "# On call\nWait")}})

	feedback := a.call("get_feedback", object{"proposal": p.ID})
	got := feedback.Comments[0]
	assert.Equal(t, []any{2, "Wait ten minutes.", "Wait an hour."}, []any{got.Current.Line, got.Quote, *got.Suggestion})
	assert.Contains(t, feedback.text, "call apply_suggestion")
	one := object{"proposal": p.ID, "comment": said.ID}
	assert.Equal(t, a.call("apply_suggestion", one).Head, a.call("apply_suggestion", one).Head)
	assert.Equal(t, "# On call\nWait an hour.\n"+long+"\n", string(st.Must(author.ProposedFile(t.Context(), p.ID, path))(t)))
	assert.NotContains(t, a.call("update_comment", object{"proposal": p.ID, "comment": said.ID, "resolved": false}).text, `"resolved"`)
	assert.Contains(t, a.refused("update_comment", object{"proposal": p.ID, "comment": said.ID, "body": "Fine."}), "forbidden")

	// Each answer is held to its size as it is read.
	for i := range 3 {
		a.call("comment_on_proposal", object{"proposal": p.ID, "body": long + long, "path": path, "line": 3, "suggestion": fmt.Sprint(i, long, long)})
	}
	assert.Contains(t, a.call("get_feedback", object{"proposal": p.ID}).Cut, "comments")
	_, whole := a.pages("get_feedback", object{"proposal": p.ID, "part": "comments"})
	require.Equal(t, 3*5*len(long), strings.Count(whole, `\"`))
}
