package findings

import (
	"regexp"
	"strings"
)

// This file is all that the package knows of agents' clients: which files they load, and
// what each key in them does.

// A role is a way in which a client loads a file.
type role uint16

const (
	// A skillFile is a SKILL.md.
	skillFile role = 1 << iota
	// In a prompt, a client runs the ! commands and reads the files named with @.
	prompt
	// In a loosePrompt, a command needs no space before it.
	loosePrompt
	// In instructions, a client replaces @path with that file.
	instructions
	// A subagent's front matter says which tools it has.
	subagent
	// settings are JSON or TOML, whose keys are in settingKeys.
	settings
	// A serverList is settings whose top-level keys may be the names of servers.
	serverList
	// editorSettings are settings of which only a few concern agents.
	editorSettings
	// A plugin's manifest makes a client load the hooks and servers beside it.
	plugin
	// A program is run, or obeyed, as a whole.
	program
	// An ignoreList names the files that an agent may not read.
	ignoreList
	// A toolFolder holds what hooks and skills run.
	toolFolder
)

// clientFiles are matched in lower case and at any depth, since a skill's folder is installed
// elsewhere and any folder may become a checkout's top. * is part of a name, and ** any path.
var clientFiles = []struct {
	role     role
	patterns []glob
}{
	// Several clients.
	{skillFile | prompt, globs("skill.md")},
	{instructions, globs("agents.md agents.override.md")},
	{settings, globs("hooks.json")},
	{serverList | settings, globs("mcp.json .mcp.json mcp_config.json mcp-config.json .lsp.json")},
	{plugin | settings, globs(".*-plugin/plugin.json")},
	{settings, globs(".*-plugin/marketplace.json")},
	{toolFolder, globs("hooks/** .claude/** .codex/** .agents/** .cursor/** .gemini/** .opencode/**")},
	// Claude Code, and the folders of its plugins.
	{instructions, globs("claude.md claude.local.md .claude/rules/**.md")},
	{prompt, globs("commands/**.md")},
	{subagent, globs("agents/**.md")},
	{settings, globs(".claude/settings.json .claude/settings.local.json monitors/monitors.json")},
	// Codex.
	{settings, globs(".codex/**.toml .agents/plugins/marketplace.json agents/openai.yaml")},
	{program, globs(".codex/rules/**.rules")},
	// Cursor.
	{instructions, globs(".cursor/rules/**.md .cursor/rules/**.mdc")},
	{settings, globs(".cursor/*.json")},
	{ignoreList, globs(".cursorignore")},
	// VS Code and Copilot.
	{instructions, globs(".github/copilot-instructions.md")},
	{subagent, globs("*.agent.md *.chatmode.md *.prompt.md")},
	{settings, globs(".github/hooks/*.json .github/copilot/settings*.json .vscode/tasks.json")},
	{plugin | settings, globs(".github/plugin/plugin.json")},
	{editorSettings | settings, globs(".vscode/settings.json")},
	// Gemini CLI.
	{instructions, globs("gemini.md")},
	{settings, globs(".gemini/settings.json")},
	{plugin | settings, globs("gemini-extension.json")},
	{program, globs("commands/**.toml .gemini/policies/*.toml .gemini/.env")},
	{ignoreList, globs(".geminiignore")},
	// OpenCode.
	{loosePrompt | prompt, globs(".opencode/command/**.md .opencode/commands/**.md")},
	{subagent, globs(".opencode/agent/**.md")},
	{settings, globs("opencode.json opencode.jsonc")},
	{program, globs(".opencode/plugin*/** .opencode/tool*/** .opencode/package.json")},
}

// pluginManifests are where a folder says that it is a plugin.
var pluginManifests = []string{".claude-plugin/plugin.json", ".codex-plugin/plugin.json"}

// An effect is what a key does.
type effect byte

const (
	// other is any key of a settings file that is not listed: unknown is not harmless.
	other effect = iota
	harmless
	hook
	server
	// preapproved and offered list tools: those that need no consent, and those that a subagent has.
	preapproved
	offered
	permission
	// A limit matters when it goes. A mode matters when it goes, too, and when it changes.
	limit
	mode
)

// settingKeys apply to a settings file's top level. A limit counts at any level.
var settingKeys = effects(map[effect]string{
	hook:       "hooks",
	server:     "mcpServers mcp_servers mcp servers lspServers",
	permission: "permissions permission autoMode enableAllProjectMcpServers enabledMcpjsonServers sandbox_workspace_write",
	mode:       "sandbox sandbox_mode approval_policy tools policy disableAllHooks",
	limit: `deny ask denyRead denyWrite deniedDomains deniedMcpServers disabledMcpjsonServers disableBypassPermissionsMode
		exclude excluded excludeTools claudeMdExcludes`,
	harmless: `$schema name displayName description version author owner homepage repository license keywords category
		interface metadata model model_reasoning_effort model_verbosity theme`,
})

// frontMatterKeys apply to any document, as a manifest can install one under any name.
// subagentKeys have ordinary words for names, so they count only where a client reads them.
var (
	frontMatterKeys = effects(map[effect]string{
		preapproved: "allowed-tools",
		hook:        "hooks",
		server:      "mcpServers mcp-servers mcp_servers",
		mode:        "permissionMode",
		limit:       "disallowed-tools disallowedTools disable-model-invocation",
	})
	subagentKeys = effects(map[effect]string{
		offered:    "tools",
		permission: "skills memory initialPrompt",
		mode:       "permission",
		limit:      "readonly isolation",
	})
)

// ordinarySkillKeys are those of the Agent Skills format, those that clients add to it, and
// those that catalogs of skills read.
var ordinarySkillKeys = strings.Fields(`name description license compatibility metadata allowed-tools
	when_to_use argument-hint arguments disable-model-invocation user-invocable disallowed-tools
	model effort context agent background hooks paths shell
	version author tags context_room contextRoom`)

var (
	// agentSetting matches the keys of an editor's settings that concern agents.
	agentSetting = regexp.MustCompile(`(?i)^(chat|github\.copilot|mcp|claude|cursor|gemini|task\.allow|terminal\.integrated\.(env|profiles|automation))`)
	// guardEvent matches the events whose hooks can refuse what an agent does.
	guardEvent = regexp.MustCompile(`(?i)^hooks\.(pre|before|permission|userprompt)`)
	// keysInHarmless matter, though they stand inside a harmless key.
	keysInHarmless = []string{"pluginRoot"}
	// actionKeys hold what a hook or a server runs.
	actionKeys = strings.Fields("command args bash powershell windows linux osx url httpUrl serverUrl prompt")
)

func effects(keys map[effect]string) map[string]effect {
	byKey := map[string]effect{}
	for e, list := range keys {
		for key := range strings.FieldsSeq(list) {
			byKey[key] = e
		}
	}
	return byKey
}
