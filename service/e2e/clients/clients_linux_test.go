package clients_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

// consent is a contributor in a browser, who leaves the ticks as they are.
func (l *laptop) consent(address string) {
	back := st.Must(http.NewRequestWithContext(l.t.Context(), http.MethodGet, l.service.Consent(st.Contributor, address), nil))(l.t)
	response, err := l.service.HTTP.Do(back)
	require.NoError(l.t, err)
	require.NoError(l.t, response.Body.Close())
}

func TestAgentsSignInAndListTheTools(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			l := newLaptop(t)
			mcp := l.service.URL + "/mcp"
			if agent == "claude" {
				l.run("claude", "mcp", "add", "--transport", "http", "anteroom", mcp)
				l.signIn("claude", "mcp", "login", "anteroom")
			} else {
				l.signIn("codex", "mcp", "add", "anteroom", "--url", mcp)
			}
			told := l.prompt(agent)
			for _, tool := range []string{"search_documents", "read_document", "propose_change"} {
				require.True(t, strings.Contains(told, tool), "the model is not told of %s", tool)
			}

			admin := l.service.As(st.Admin)
			for _, token := range st.Must(admin.TokensOfKind(t.Context(), api.TokenAgent, api.Page{}))(t).Tokens {
				require.NoError(t, admin.RevokeToken(t.Context(), token.ID))
			}
			require.False(t, strings.Contains(l.prompt(agent), "propose_change"), "a revoked grant still lists the tools")
		})
	}
}

func skill(description string) st.Files {
	return st.Files{"skills/release/SKILL.md": "---\nname: release\ndescription: " + description + "\n---\n\nTag, then publish.\n"}
}

func TestInstallersTakeASkillAndItsAcceptedUpdate(t *testing.T) {
	t.Parallel()
	const marketplace = st.Tenant + "-" + st.Repository + "-skills"
	const plugin = "skills@" + marketplace
	for _, installer := range []struct{ name, agent, add, update string }{
		{
			"claude", "claude",
			"claude plugin marketplace add $0 && claude plugin install " + plugin,
			"claude plugin marketplace update " + marketplace + " && claude plugin update " + plugin,
		},
		{
			"codex", "codex",
			"codex plugin marketplace add $0 && codex plugin add " + plugin,
			"codex plugin marketplace upgrade",
		},
		{"skills", "codex", "skills add $0 --yes --agent codex", "skills update --yes --project"},
	} {
		t.Run(installer.name, func(t *testing.T) {
			t.Parallel()
			l := newLaptop(t)
			admin, address := l.service.As(st.Admin), l.service.URL+"/git/"+st.Tenant+"/"+st.Repository+"/skills.git"
			// versions are those of the skill that the model hears of.
			versions := func() (heard []string) {
				told := l.prompt(installer.agent)
				for _, version := range []string{"First", "Second", "Proposed", "Third"} {
					if strings.Contains(told, version+" way to release") {
						heard = append(heard, version)
					}
				}
				return heard
			}
			admin.Land("skills", skill("First way to release."))
			l.signIn("anteroom", "login", l.service.URL)
			// In another checkout, or sync would install the skill too.
			l.run("anteroom", "setup", "--dir", t.TempDir())
			require.Empty(t, versions())

			l.run("sh", "-c", installer.add, address)
			require.Equal(t, []string{"First"}, versions())

			admin.Land("skills", skill("Second way to release."))
			second := admin.Revision()
			admin.Publish("skills", "Not accepted", skill("Proposed way to release."))
			l.run("sh", "-c", installer.update)
			require.Equal(t, []string{"Second"}, versions())

			// A recall starts the history anew.
			admin.Land("skills", skill("Third way to release."))
			st.Must(admin.Recall(t.Context(), api.CreateRecall{Path: "skills/release", Reason: "Wrong.", Revision: second}))(t)
			l.run("sh", "-c", installer.update)
			require.Equal(t, []string{"Third"}, versions())

			l.run("git", "clone", address, "clone")
			l.run("git", "-C", "clone", "fsck", "--strict")
		})
	}
}

func TestAfterSetupTheFirstPromptHasTheNewestSkill(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	l.signIn("anteroom", "login", l.service.URL)
	l.run("anteroom", "setup")
	l.service.As(st.Admin).Land("skills", skill("First way to release."))
	require.True(t, strings.Contains(l.prompt("claude"), "First way to release"))
	require.FileExists(t, filepath.Join(l.checkout, ".agents/skills/release/SKILL.md"))
}
