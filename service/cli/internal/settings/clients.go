// Package settings adds Anteroom to the settings of coding agents' clients, and of Git.
//
// A client's files are only ever added to, so every byte that was there stays. What
// cannot be done that way is left to the person. A [Plan] is made whole before any of
// it is written. No message quotes a file, which may hold a token.
package settings

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A Client is a program that runs coding agents.
type Client struct {
	// ID is its name in a flag, and Name in a sentence.
	ID, Name string
	// Next is what the person still has to do in it.
	Next string
	// CAVariable, if it is known to have one, names a file of more certificates to trust.
	CAVariable string

	programs []string
	// folder is its own, in a checkout and in a home.
	folder string
	// homeVariable moves its personal settings.
	homeVariable string
	// strict is set if it reads no JSON that has comments or trailing commas.
	strict bool

	serverFile, serversKey, serverType string
	// personalFile has the person's own servers. With merges, the client
	// combines an entry there with the checkout's, field by field.
	personalFile string
	merges       bool

	hookFile, event string
	// hookFlags follow "anteroom hook". A hook without them does not work in this client.
	hookFlags string
	// grouped hooks lie in groups that have a matcher. Other files have a version, and a plain list.
	grouped bool
}

// Clients are all that can be set up.
var Clients = []Client{
	{
		ID: "claude-code", Name: "Claude Code", CAVariable: "NODE_EXTRA_CA_CERTS",
		Next:     `start "claude" here, trust the folder, approve the server anteroom, and sign in from /mcp`,
		programs: []string{"claude"}, folder: ".claude", homeVariable: "CLAUDE_CONFIG_DIR", strict: true,
		serverFile: ".mcp.json", serversKey: "mcpServers", serverType: "http", personalFile: ".claude.json",
		hookFile: ".claude/settings.json", event: "SessionStart", grouped: true,
	},
	{
		ID: "codex", Name: "Codex", CAVariable: "CODEX_CA_CERTIFICATE",
		Next:     `start "codex" here, trust the folder, and the hook in /hooks; then run "codex mcp login anteroom"`,
		programs: []string{"codex"}, folder: ".codex", homeVariable: "CODEX_HOME", strict: true,
		serverFile: ".codex/config.toml", serversKey: "mcp_servers", personalFile: ".codex/config.toml", merges: true,
		hookFile: ".codex/hooks.json", event: "SessionStart", hookFlags: " --client codex", grouped: true,
	},
	{
		ID: "cursor", Name: "Cursor",
		Next:     "open and trust the folder, then turn on anteroom in the MCP settings, and sign in",
		programs: []string{"cursor", "cursor-agent"}, folder: ".cursor",
		serverFile: ".cursor/mcp.json", serversKey: "mcpServers", personalFile: ".cursor/mcp.json",
		hookFile: ".cursor/hooks.json", event: "sessionStart",
	},
	{
		ID: "vscode", Name: "VS Code",
		Next:     `open and trust the folder, start anteroom from "MCP: List Servers", and sign in`,
		programs: []string{"code", "code-insiders"}, folder: ".vscode",
		serverFile: ".vscode/mcp.json", serversKey: "servers", serverType: "http",
		hookFile: ".github/hooks/anteroom.json", event: "sessionStart",
	},
}

// A Machine is the person's, as opposed to the checkout.
type Machine struct {
	// Home is empty if it is not known.
	Home   string
	Getenv func(name string) string
}

// Has reports whether there is a client's program, or its folder in the home or in dir.
func (m Machine) Has(c Client, dir string) bool {
	isProgram := func(name string) bool { _, err := exec.LookPath(name); return err == nil }
	hasFolder := func(parent string) bool {
		entries, _ := os.ReadDir(filepath.Join(parent, c.folder))
		// Sync makes .claude/skills for everybody.
		return parent != "" && slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() != "skills" })
	}
	return slices.ContainsFunc(c.programs, isProgram) || hasFolder(m.Home) || hasFolder(dir)
}

// personalFile is empty if the client has none at a known place.
func (m Machine) personalFile(c Client) string {
	switch {
	case c.homeVariable != "" && m.Getenv(c.homeVariable) != "":
		return filepath.Join(m.Getenv(c.homeVariable), filepath.Base(c.personalFile))
	case c.personalFile == "" || m.Home == "":
		return ""
	}
	return filepath.Join(m.Home, c.personalFile)
}
