//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	st "anteroom/service/internal/testkit/servicetest"
)

func TestSetupDoesTheRestAfterASignIn(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{MoreRepositories: []st.Fields{{"id": "wiki", "layout": st.PlainLayout()}}})
	s.As(st.Admin).Land("skills", st.Files{"skills/pdf/SKILL.md": plainSkill("pdf"), "skills/zip/SKILL.md": plainSkill("zip")})
	l := newLaptop(t, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0")
	home := &workFolder{t, l.home, l.environ}
	git := func(dir string, args ...string) {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, l.environ
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	git(l.dir, "init")
	l.write(st.Files{"src/main.go": "", ".claude/settings.json": `{"model":"mine"}`})
	home.write(st.Files{".gitconfig": "[credential]\n\thelper = store\n"})
	below := laptop{&workFolder{t, filepath.Join(l.dir, "src"), l.environ}, l.home}
	before := l.files()

	// Neither a refusal nor a dry run leaves anything.
	l.refused(2, `Run "anteroom login URL"`, "setup")
	l.login(s, []string{"repository=acme/handbook", "repository=acme/wiki", "project=acme/handbook/skills", "project=acme/wiki/skills"}, s.URL)
	l.refused(2, "--tenant acme --repository wiki", "setup", "--only", "pdf")
	l.refused(2, `not "vim"`, "setup", "--client", "vim")
	l.refused(2, "this is your home", "setup", "--dir", l.home)
	l.refused(1, `no skill "nope"`, "setup", "--repository", "handbook", "--only", "nope")
	l.refused(1, `the project "nope"`, "setup", "--repository", "handbook", "--project", "nope")
	first := []string{"setup", "--client", "claude-code", "--repository", "handbook", "--only", "pdf"}
	stdout, _ := below.run(0, append(first, "--dry-run")...)
	require.Regexp(t, `(?s)missing +.claude/skills/pdf/SKILL.md.*missing +MCP entry in .mcp.json.*missing +credential helper`, stdout)
	require.Equal(t, before, l.files())
	require.NoFileExists(t, filepath.Join(l.dir, "anteroom.lock"))
	require.NotContains(t, home.read(".gitconfig"), s.URL)

	// It works at the top of the checkout, by the sign-in even if there is a token.
	stdout, stderr := below.with("ANTEROOM_TOKEN=stale").run(0, first...)
	require.Contains(t, stdout, "sign in from /mcp")
	require.Contains(t, stderr, "ANTEROOM_TOKEN is set")
	after := l.files()
	require.Subset(t, after, st.Files{".claude/skills/pdf/SKILL.md": plainSkill("pdf")})
	require.NotContains(t, after, ".claude/skills/zip/SKILL.md")
	require.NotContains(t, after, ".codex/config.toml")
	require.JSONEq(t, `{"mcpServers": {"anteroom": {"type": "http", "url": "`+s.URL+`/mcp"}}}`, after[".mcp.json"])
	require.Equal(t, `{"model":"mine","hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"anteroom hook"}]}]}}`, after[".claude/settings.json"])

	stdout, _ = l.run(0, "setup", "--client", "claude-code", "--json")
	var again struct {
		Changed  bool
		Settings []struct{ Status string }
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &again))
	require.False(t, again.Changed)
	require.Equal(t, []struct{ Status string }{{"present"}, {"present"}, {"present"}}, again.Settings)
	require.Equal(t, after, l.files())

	// An installer's clone, elsewhere, needs no password and leaves none behind.
	git(t.TempDir(), "clone", s.URL+"/git/acme/handbook/skills.git")
	require.NoFileExists(t, filepath.Join(l.home, ".git-credentials"))

	// One file that is left alone holds up no other.
	l.write(st.Files{".cursor/mcp.json": "{oops"})
	require.NoError(t, os.Remove(filepath.Join(l.home, ".gitconfig")))
	stdout, _ = l.run(1, "setup", "--client", "cursor", "--no-git")
	require.Contains(t, stdout, `{"mcpServers":{"anteroom":{"url":"`+s.URL+`/mcp"}}}`)
	require.Equal(t, "{oops", l.read(".cursor/mcp.json"))
	require.Contains(t, l.read(".cursor/hooks.json"), "anteroom hook")
	require.NoFileExists(t, filepath.Join(l.home, ".gitconfig"))
}

func TestSetupWithTwoTenantsAndAPrivateAuthority(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{TLS: true, MoreRepositories: []st.Fields{{"id": "wiki", "layout": st.PlainLayout()}}})
	handbook, wiki, rival := s.As(st.Admin), s.As(st.Admin), s.As(st.Stranger)
	wiki.Repository, rival.Repository = wiki.Client.Repository(st.Tenant, "wiki"), rival.Client.Repository("rival", st.Repository)
	handbook.Land("docs", st.Files{"docs/handbook.md": "a\n"})
	wiki.Land("docs", st.Files{"docs/wiki.md": "b\n"})
	rival.Land("docs", st.Files{"docs/rival.md": "c\n"})
	require.Less(t, s.Do(s.Token(st.Stranger), "PUT", "/api/v1/tenants/rival/members/"+st.Contributor, `{"role":"contributor"}`).Status, 300)
	l := newLaptop(t, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0")
	setup := []string{"setup", "--client", "claude-code,codex"}
	git := func() string {
		cmd := exec.Command("git", "ls-remote", s.URL+"/git/acme/handbook/docs.git")
		cmd.Dir, cmd.Env = l.dir, l.environ
		output, _ := cmd.CombinedOutput()
		return string(output)
	}

	// What the consent page ticks by itself is all that setup needs.
	l.login(s, nil, s.URL, "--ca-file", s.CAFile)
	_, stderr := l.run(0, setup...)
	require.Regexp(t, `(?s)NODE_EXTRA_CA_CERTS=\S+ca.pem.*CODEX_CA_CERTIFICATE=\S+ca.pem`, stderr)
	require.Contains(t, git(), "refs/heads/main")
	ours := l.files()
	require.Subset(t, ours, st.Files{"docs/handbook.md": "a\n", "docs/wiki.md": "b\n"})

	fewer := []string{"repository=acme/handbook", "project=acme/handbook/docs"}
	l.login(s, fewer)
	l.refused(1, `the sign-in lacks the project "skills" of acme/handbook`, "sync")
	require.Contains(t, l.hook().SystemMessage, `lacks one of this folder's projects. Run "anteroom login"`)

	// A person has one sign-in for all checkouts, so another tenant comes into one only by its name.
	l.login(s, append(fewer, "project=acme/handbook/skills", "repository=rival/handbook", "project=rival/handbook/docs"))
	l.run(0, "sync", "--repository", "handbook")
	l.hook("--repository", "handbook")
	require.Equal(t, ours, l.files())
	fresh := l.elsewhere()
	for _, args := range [][]string{setup, {"sync"}, {"sync", "--repository", "handbook"}} {
		fresh.refused(2, "--tenant rival\n", args...)
	}
	require.Empty(t, fresh.files())
	l.run(0, "sync", "--tenant", "rival", "--repository", "handbook")
	require.Contains(t, l.files(), "docs/rival.md")

	// Git passes on what to do, and asks for no password while there is a sign-in.
	require.NoError(t, s.Client(l.stored("access_token")).RevokeOwnToken(t.Context()))
	said := git()
	require.Contains(t, said, `Run "anteroom login `+s.URL)
	require.NotContains(t, said, "Username")
	l.run(0, "logout")
	require.Contains(t, git(), `run "anteroom login `+s.URL)
}
