package marketplace

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/layout"
)

const pluginsFolder = "plugins"

const notASkill = "installers would take it for a skill, and the project has no such skill for Claude Code or Codex"

var (
	// gitNames make Git change files as it checks them out, or fetch others.
	gitNames = []string{".gitattributes", ".lfsconfig"}
	// pluginNames make the folder that holds them a plugin or a marketplace.
	pluginNames = []string{".claude-plugin", ".codex-plugin", ".cursor-plugin", ".plugin"}
	// topNames do so only at the top.
	topNames = []string{"marketplace.json", "plugin.json"}
	// shortName is one by which Windows can open another file, such as GITATT~1.
	shortName = regexp.MustCompile(`^[^.]{0,6}~[0-9]{1,7}(\.[^.]{1,3})?$`)
)

// placeProblem says why nothing may lie at a path, not even a skill's file.
func placeProblem(at string) string {
	if problem := layout.PathProblem(at); problem != "" {
		return "its path " + problem
	}
	for name := range strings.SplitSeq(at, "/") {
		if isPlain(name) {
			continue
		}
		switch name = pathset.OpenedName(name); {
		case slices.Contains(gitNames, name):
			return "Git would follow it, and check out something other than what was accepted"
		case slices.Contains(pluginNames, name):
			return "installers would take it for a plugin's or a marketplace's own file"
		case shortName.MatchString(name):
			return "Windows could take its name for the short name of another: rename it"
		}
	}
	return ""
}

// windowsProblem counts on every system: all get the same tree, and one such name would fail a whole clone there.
func windowsProblem(at string) string {
	if problem := layout.WindowsProblem(at); problem != "" {
		return "its path " + problem
	}
	return ""
}

// innerSkillProblem keeps a skill from bringing others: Codex loads each SKILL.md below a plugin's skills.
func innerSkillProblem(f install.Placed) string {
	if f.Kind == layout.Skill && path.Base(f.Path) == layout.SkillFile && path.Dir(f.Path) != f.Skill {
		return "Codex would load it as a second skill: move its folder out of this one, or rename it"
	}
	return ""
}

// isPlain spares most names the folding: all that placeProblem refuses have a tilde, or a dot before any letter.
func isPlain(name string) bool {
	first := name[0] | 0x20
	return 'a' <= first && first <= 'z' && !strings.Contains(name, "~")
}

// documentProblem says why a file that is no part of the plugin may not lie at its own path.
func documentProblem(project, at string) string {
	top, rest, nested := strings.Cut(at, "/")
	second, _, _ := strings.Cut(rest, "/")
	switch top = pathset.OpenedName(top); {
	case top == pluginsFolder && (!nested || pathset.OpenedName(second) == project):
		return "the plugin lies there, and only skills and what the rules install as subagents or commands are parts of it"
	case slices.Contains(topNames, top):
		return "installers would take it for a plugin's or a marketplace's own file"
	case top == pathset.OpenedName(LeftOutFile):
		return "that name is kept for the list of what is left out"
	case isSkillFile(at):
		return notASkill
	case layout.MayBeSettings(at):
		return cmp.Or(placeProblem(at), "it is hidden and could be a tool's settings")
	case layout.IsWorkflow(at):
		return "it is a CI system's workflow file"
	}
	return ""
}

func isSkillFile(at string) bool { return pathset.OpenedName(path.Base(at)) == "skill.md" }
