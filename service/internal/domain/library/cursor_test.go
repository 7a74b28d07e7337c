package library_test

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestHistorysCursorTellsAnAgentOfNoHiddenCommit(t *testing.T) {
	t.Parallel()
	_, busy := twoRepositories(t)
	agent := busy.Agent(st.Admin)
	assert.Len(t, historyPages(t, agent, "", 3), 1, "nothing that it sees is left after a full page")

	next := st.Must(library.History(t.Context(), agent, "", api.Page{Limit: 1}))(t).Next
	for _, revision := range st.Must(library.History(t.Context(), busy.As(st.Reader), "skills/plan.md", api.Page{}))(t).History {
		assert.NotEqual(t, base64.RawURLEncoding.EncodeToString([]byte(revision.Commit)), next, "the cursor is a commit of the other project")
	}
}
