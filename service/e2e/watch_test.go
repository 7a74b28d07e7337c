//go:build linux || darwin

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestWatchTellsThoseWhoAreNeeded(t *testing.T) {
	t.Parallel()
	s, posts := st.Start(t, st.Options{Binary: true}), make(chan string, 8)
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var post struct{ Text string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&post))
		posts <- post.Text
	}))
	defer chat.Close()
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "webhook"), []byte(chat.URL), 0o600))
	s.As(st.Admin).Land(api.RulesProject, st.Files{".anteroom/rules.yaml": "rules: [{paths: [docs/web/], owners: [cory@example.test]}]"})
	agent := s.Agent(st.Reviewer)
	agent.Publish("docs", "For reviewers", st.Files{"docs/a.md": "a"})
	p := agent.Publish("docs", "For the web team", st.Files{"docs/web/a.md": "a"})

	cmd := s.Command("watch", "--once", "--needs", "Cory@example.test", "--webhook-file", "webhook")
	cmd.Dir, cmd.Env = s.Dir, []string{"ANTEROOM_URL=" + s.URL, "ANTEROOM_TOKEN=" + agent.Token}
	var event api.Event
	require.NoError(t, json.Unmarshal(st.Must(cmd.Output())(t), &event), "one line")
	assert.Equal(t, []string{st.Contributor}, event.Needed)
	assert.Contains(t, <-posts, "“For the web team” in docs; it waits for cory@example.test\n"+p.ReviewURL)
}
