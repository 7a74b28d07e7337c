package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	st "anteroom/service/internal/testkit/servicetest"
)

func TestTheLibraryGivesTheInstallersCommandsAndWhatTheyLack(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	s.As(st.Admin).Land("skills", st.Files{"skills/deploy/SKILL.md": deploySkill, "skills/deploy/.gitattributes": "* eol=crlf\n"})
	get := func(path string) st.Answer { return s.Do(s.Token(st.Reader), http.MethodGet, libraryHome+path, "") }
	address := s.URL + "/git/acme/handbook/skills.git"
	for _, path := range []string{"/projects/skills", "/skill?path=skills/deploy"} {
		body := get(path).Body
		for _, command := range []string{
			"claude plugin marketplace add " + address + "\nclaude plugin install skills@acme-handbook-skills<",
			"codex plugin marketplace add " + address + "\ncodex plugin add skills@acme-handbook-skills<",
			"npx skills add " + address + "<", "git clone " + address + "<",
		} {
			require.Contains(t, body, command, path)
		}
	}
	for _, path := range []string{"/projects/skills", "?look=true", "/files/skills/deploy/.gitattributes?look=true"} {
		require.Regexp(t, `(?s)Left out of Git clones and plugins: 1.*\.gitattributes</code>: Git would follow it`, get(path).Body, path)
	}
	require.Contains(t, get("").Body, `href="`+libraryHome+`/projects/docs"`)
	require.NotContains(t, get("/projects/docs").Body, "Left out")
	require.Equal(t, http.StatusNotFound, get("/projects/none").Status)
}
