package settings

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const origin = "https://anteroom.example.test"

// tree has the content of files by their names. That of a link is "-> TARGET".
type tree map[string]string

func (files tree) in(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for name, content := range files {
		name = filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			require.NoError(t, os.Symlink(target, name))
		} else {
			require.NoError(t, os.WriteFile(name, []byte(content), 0o666))
		}
	}
	return dir
}

func treeAt(t *testing.T, dir string) tree {
	files := tree{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if target, notLink := os.Readlink(filepath.Join(dir, name)); notLink == nil {
			files[name] = "-> " + target
		} else if err == nil && !entry.IsDir() {
			content, err := os.ReadFile(filepath.Join(dir, name))
			files[name] = string(content)
			return err
		}
		return err
	}))
	return files
}

func planFor(t *testing.T, dir, home string) *Plan {
	plan, err := NewPlan(Request{
		Machine: Machine{Home: home, Getenv: func(string) string { return "" }}, Dir: dir, Origin: origin, Clients: Clients,
		Synced: func(name string) bool { return name == "synced.json" },
	})
	require.NoError(t, err)
	t.Cleanup(func() { plan.Close() })
	return plan
}

// changeOf finds the change for a file by the name that its client knows.
func changeOf(t *testing.T, plan *Plan, name string) *Change {
	for i, client := range Clients {
		switch name {
		case client.serverFile:
			return plan.Changes[2*i]
		case client.hookFile:
			return plan.Changes[2*i+1]
		}
	}
	require.Fail(t, "no client has "+name)
	return nil
}

func TestEachClientGetsItsOwnFormatOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	plan := planFor(t, dir, "")
	assert.Empty(t, treeAt(t, dir), "a plan writes nothing")
	plan.Write()

	files := treeAt(t, dir)
	assert.Len(t, files, 8)
	assert.Equal(t, "[mcp_servers.anteroom]\nurl = \""+origin+"/mcp\"\n", files[".codex/config.toml"])
	plainHook := `{"version": 1, "hooks": {"sessionStart": [{"type": "command", "command": "anteroom hook"}]}}`
	for name, want := range map[string]string{
		".mcp.json":                   `{"mcpServers": {"anteroom": {"type": "http", "url": "` + origin + `/mcp"}}}`,
		".cursor/mcp.json":            `{"mcpServers": {"anteroom": {"url": "` + origin + `/mcp"}}}`,
		".vscode/mcp.json":            `{"servers": {"anteroom": {"type": "http", "url": "` + origin + `/mcp"}}}`,
		".claude/settings.json":       `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "anteroom hook"}]}]}}`,
		".codex/hooks.json":           `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "anteroom hook --client codex"}]}]}}`,
		".cursor/hooks.json":          plainHook,
		".github/hooks/anteroom.json": plainHook,
	} {
		assert.JSONEq(t, want, files[name], name)
		assert.JSONEq(t, want, changeOf(t, plan, name).byHand, name)
	}

	again := planFor(t, dir, "")
	again.Write()
	for i, change := range again.Changes {
		assert.Equal(t, []Status{Added, Present}, []Status{plan.Changes[i].Status, change.Status}, change.File)
		assert.Empty(t, change.Notes)
	}
	assert.Equal(t, files, treeAt(t, dir))
}

func hookOf(matcher, command string) string {
	return `{"hooks": {"SessionStart": [{"matcher": "` + matcher + `", "hooks": [{"type": "command", "command": "` + command + `"}]}]}}`
}

func serverOf(url, more string) string {
	return `{"mcpServers": {"anteroom": {"type": "http", "url": "` + url + `/mcp"` + more + `}}}`
}

func TestWhatIsThereDecidesAndNoTokenIsShown(t *testing.T) {
	t.Parallel()
	const claudeHooks, codexConfig = ".claude/settings.json", ".codex/config.toml"
	const codexEntry = "[mcp_servers.anteroom]\nurl = '" + origin + "/mcp'\n"
	for _, c := range []struct {
		file, content string
		status        Status
		says          string
	}{
		{".mcp.json", "{\n \"a\": SECRET}", LeftAlone, "not valid JSON at line 2, column 7"},
		{".mcp.json", "[]", LeftAlone, "not a JSON object"},
		{".mcp.json", "\xff\xfe{\x00}\x00", LeftAlone, "UTF-16"},
		{".mcp.json", "{\"caf\xe9\": 1}", LeftAlone, "line 1 is not valid UTF-8"},
		{".mcp.json", "{\n<<<<<<< HEAD\n}", LeftAlone, "merge conflict"},
		{".mcp.json", strings.Repeat(" ", maxFileBytes+1), LeftAlone, "larger than 1 MiB"},
		{".mcp.json", strings.Repeat("[", maxBrackets+1), LeftAlone, "brackets"},
		{".mcp.json", `{"mcpServers": []}`, LeftAlone, "not an object"},
		{".mcp.json", `{"mcpServers": {}, "mcpServers": {}}`, LeftAlone, "twice"},
		{".mcp.json", `{"mcpServers": {"anteroom": null}}`, LeftAlone, "wrong kind"},
		{".mcp.json", `{"mcpServers": {"anteroom": {"url": "` + origin + `/mcp"}}}`, LeftAlone, "not of the type http"},
		{".mcp.json", serverOf("https://SECRET.example.test", ""), LeftAlone, "another address"},
		{".mcp.json", serverOf(origin, `, "headers": {"authorization": "Bearer SECRET"}`), LeftAlone, "pasted token"},
		{".mcp.json", serverOf(origin, `, "headers": {"Authorization": "Bearer ${T:-SECRET}"}`), LeftAlone, "pasted token"},
		{".mcp.json", serverOf(origin, `, "headers": {"Authorization": "Bearer ${ANTEROOM_TOKEN}"}`), Present, "asks for a token"},
		{".mcp.json", serverOf(origin, `, "timeout": 5`), Present, ""},
		{".mcp.json", "{/* mine */}", Added, "Claude Code does not read .mcp.json until"},
		{".vscode/mcp.json", "{/* mine */}", Added, ""},
		{codexConfig, "a = 1\nb = SECRET", LeftAlone, "not valid TOML at line 2"},
		{codexConfig, "mcp_servers = { other = { command = 'x' } }", LeftAlone, "inline table"},
		{codexConfig, codexEntry + "http_headers.Authorization = 'Bearer SECRET'", LeftAlone, "pasted token"},
		{codexConfig, codexEntry + "enabled = false", Present, "turned off"},
		{codexConfig, "[mcp_servers]\n\"anteroom\".url = '" + origin + "/mcp'", Present, ""},
		{codexConfig, "mcp_servers.other.command = 'x'", Added, ""},
		{codexConfig, "a = \"\"\"\n" + codexEntry + "\"\"\"", Added, ""},
		{claudeHooks, hookOf("startup|resume", "/opt/bin/anteroom hook --frozen"), Present, ""},
		{claudeHooks, hookOf("*", "anteroom hook --url "+origin+"/"), Present, ""},
		{claudeHooks, hookOf("compact", "anteroom hook"), Added, ""},
		{claudeHooks, hookOf("", "anteroom hook --user"), Added, ""},
		{claudeHooks, hookOf("", "anteroom hook --url=https://other.example.test"), LeftAlone, "another address"},
		{claudeHooks, hookOf("", "ANTEROOM_TOKEN=SECRET anteroom hook"), LeftAlone, "sets a token"},
		{claudeHooks, `{"hooks": {"SessionStart": {}}}`, LeftAlone, "wrong kind"},
		{claudeHooks, `{"disableAllHooks": true}`, Added, "keeps the hook from running"},
		{".codex/hooks.json", hookOf("", "anteroom hook"), LeftAlone, "lacks --client codex"},
		{".codex/hooks.json", hookOf("", "anteroom hook --client=codex"), Present, ""},
		{".cursor/hooks.json", `{"version": 2}`, LeftAlone, "version"},
	} {
		dir := tree{c.file: c.content}.in(t)
		plan := planFor(t, dir, "")
		change := changeOf(t, plan, c.file)
		about := c.file + ": " + c.content[:min(len(c.content), 200)]
		assert.Equal(t, c.status, change.Status, about)
		said := change.Reason + strings.Join(change.Notes, "")
		assert.Contains(t, said, c.says, about)
		assert.Equal(t, c.says == "", said == "", about)
		assert.Equal(t, c.status == LeftAlone, change.ByHand != "", about)
		assert.Equal(t, c.status == Added, change.file != nil, about)
		shown, _ := json.Marshal(plan.Changes)
		assert.NotContains(t, string(shown), "SECRET", about)
	}
}

func TestCodexKeepsItsCommentsAndAHookInItsConfiguration(t *testing.T) {
	t.Parallel()
	before := "\ufeff# mine\r\n[[hooks.SessionStart]]\r\n[[hooks.SessionStart.hooks]]\r\ncommand = 'anteroom hook --client codex' # last"
	dir := tree{".codex/config.toml": before}.in(t)
	planFor(t, dir, "").Write()
	files := treeAt(t, dir)
	assert.Equal(t, before+"\r\n\r\n[mcp_servers.anteroom]\r\nurl = \""+origin+"/mcp\"\r\n", files[".codex/config.toml"])
	assert.NotContains(t, files, ".codex/hooks.json")
}

func TestThePersonsOwnEntriesArePointedOut(t *testing.T) {
	t.Parallel()
	dir := tree{}.in(t)
	pasted := serverOf(origin, `, "headers": {"Authorization": "Bearer SECRET"}`)
	plan := planFor(t, dir, tree{
		".claude.json":       `{"projects": {"` + filepath.ToSlash(dir) + `": ` + pasted + `}}`,
		".codex/config.toml": "[mcp_servers.anteroom]\nurl = 'https://other.example.test/mcp'\nbearer_token_env_var = 'T'",
		".cursor/mcp.json":   serverOf(origin, ""),
	}.in(t))
	assert.Regexp(t, `\.claude\.json has an entry anteroom with a token`, changeOf(t, plan, ".mcp.json").Notes)
	assert.Contains(t, changeOf(t, plan, ".codex/config.toml").Reason, "would mix the two", "the other service's token would come to this one")
	assert.Empty(t, changeOf(t, plan, ".cursor/mcp.json").Notes)
}

func TestLinksLeadNoWriteOutOfTheCheckout(t *testing.T) {
	t.Parallel()
	top := tree{
		"outside/settings.json": "{}", "outside/mcp.json": "{}",
		"clone/.claude":            "-> ../outside",
		"clone/.mcp.json":          "-> ../outside/mcp.json",
		"clone/.codex/hooks.json":  "-> ../../outside/new.json",
		"clone/.codex/config.toml": "-> ../.git/config", "clone/.git/config": "",
		"clone/.cursor/mcp.json": "-> ../synced.json", "clone/synced.json": "{}",
		"clone/.cursor/hooks.json/x": "",
		"clone/.vscode":              "-> .vscode",
		"clone/.github":              "a file",
	}.in(t)
	before := treeAt(t, top)
	plan := planFor(t, filepath.Join(top, "clone"), "")
	plan.Write()
	assert.Equal(t, before, treeAt(t, top))
	for name, reason := range map[string]string{
		".claude/settings.json": ".claude is a link that leads out", ".mcp.json": "leads out", ".codex/hooks.json": "leads nowhere",
		".codex/config.toml": "Git's own folder", ".cursor/mcp.json": "sync keeps", ".cursor/hooks.json": "not a regular file",
		".vscode/mcp.json": "leads nowhere", ".github/hooks/anteroom.json": "not a directory",
	} {
		assert.Contains(t, changeOf(t, plan, name).Reason, reason, name)
	}
}

func TestLinksWithinTheCheckoutStay(t *testing.T) {
	t.Parallel()
	dir := tree{".claude": "-> .agents", ".agents/x": "", ".mcp.json": "{}", ".cursor/mcp.json": "-> ../.mcp.json", ".vscode/mcp.json": "-> ../.mcp.json"}.in(t)
	planFor(t, dir, "").Write()
	files := treeAt(t, dir)
	assert.Contains(t, files[".agents/settings.json"], "anteroom hook")
	assert.Equal(t, "-> ../.mcp.json", files[".cursor/mcp.json"])
	entry := `{"anteroom": {"type": "http", "url": "` + origin + `/mcp"}}`
	assert.JSONEq(t, `{"mcpServers": `+entry+`, "servers": `+entry+`}`, files[".mcp.json"])
}

func TestModesAndOthersEditsAreKept(t *testing.T) {
	t.Parallel()
	dir := tree{".mcp.json": "{}", ".cursor/mcp.json": "{}", ".vscode/mcp.json": "{}", ".cursor/hooks.json": "{}"}.in(t)
	modes := map[string]fs.FileMode{".mcp.json": 0o600, ".cursor/hooks.json": 0o777, ".cursor/mcp.json": 0o444}
	for name, mode := range modes {
		require.NoError(t, os.Chmod(filepath.Join(dir, name), mode))
	}
	plan := planFor(t, dir, "")
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".vscode/mcp.json"), []byte(`{"mine": 1}`), 0o666))
	plan.Write()

	for name, mode := range modes {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode(), name)
		assert.Equal(t, mode == 0o444, changeOf(t, plan, name).Status == LeftAlone, name)
	}
	assert.Contains(t, changeOf(t, plan, ".vscode/mcp.json").Reason, "changed meanwhile")
	assert.Equal(t, `{"mine": 1}`, treeAt(t, dir)[".vscode/mcp.json"])
	assert.Len(t, treeAt(t, dir), 8, "no temporary file stays")
}

func TestAClientIsFoundByItsProgramOrItsFolder(t *testing.T) {
	programs := tree{"codex": ""}.in(t)
	require.NoError(t, os.Chmod(filepath.Join(programs, "codex"), 0o755))
	t.Setenv("PATH", programs)
	machine := Machine{Home: tree{".cursor/argv.json": "", ".claude/skills/pdf/SKILL.md": ""}.in(t)}
	dir := tree{".vscode/settings.json": "", ".claude/skills/pdf/SKILL.md": ""}.in(t)
	for _, client := range Clients {
		assert.Equal(t, client.ID != "claude-code", machine.Has(client, dir), client.ID)
	}
}
