package settings

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// hook is the start-up hook. The team commits it, so it has no path and no address.
type hook struct {
	Client
	plan *Plan
}

func (h hook) keys() []string { return []string{"hooks", h.event} }

func (h hook) list() string {
	list := fmt.Sprintf(`[{"type":"command","command":%q}]`, "anteroom hook"+h.hookFlags)
	if h.grouped {
		return `[{"hooks":` + list + `}]`
	}
	return list
}

func (h hook) String() string {
	if h.grouped {
		return "{" + member(h.keys(), h.list()) + "}"
	}
	return `{"version":1,` + member(h.keys(), h.list()) + "}"
}

func (h hook) addTo(content []byte, settings table) (_ []byte, err error) {
	if version := settings["version"]; !h.grouped && version == nil {
		if content, err = addJSON(content, []string{"version"}, "1"); err != nil {
			return nil, err
		}
	} else if !h.grouped && fmt.Sprint(version) != "1" {
		return nil, errors.New("its version is not 1")
	}
	return addJSON(content, h.keys(), h.list())
}

var (
	// runsHook also knows the command as people write it by hand.
	runsHook = regexp.MustCompile(`\banteroom(\.exe)?["']?( +--env-file[ =]\S+)? +hook\b`)
	address  = regexp.MustCompile(`(?:--url[ =]+|ANTEROOM_URL=)["']?([^\s"']*)`)
)

func (h hook) isIn(settings table, change *Change) (found bool, _ error) {
	if settings["disableAllHooks"] == true {
		change.notef("disableAllHooks in %s keeps the hook from running", change.File)
	}
	commands := h.commandsIn(settings)
	if isTOML(h.serverFile) {
		// Codex takes hooks from there too. What is wrong with that file is said of the MCP entry.
		_, inline, _ := h.plan.read(h.serverFile)
		commands = append(commands, h.commandsIn(inline)...)
	}
	for _, command := range commands {
		// With --user, it does not sync the checkout.
		if !runsHook.MatchString(command) || slices.Contains(strings.Fields(command), "--user") {
			continue
		}
		switch given := address.FindStringSubmatch(command); {
		case strings.Contains(command, "ANTEROOM_TOKEN="):
			return false, errors.New("its anteroom hook sets a token; replace the hook, and revoke a pasted token on the Access page")
		case given != nil && strings.TrimSuffix(given[1], "/") != h.plan.request.Origin:
			return false, errors.New("its anteroom hook is for another address")
		case !strings.Contains(strings.ReplaceAll(command, "=", " "), h.hookFlags):
			return false, fmt.Errorf("its anteroom hook lacks%s", h.hookFlags)
		}
		found = true
	}
	return found, nil
}

// commandsIn lists what runs when a new session starts.
func (h hook) commandsIn(settings table) (commands []string) {
	items, _ := lookup(settings, h.keys()...).([]any)
	for _, item := range items {
		handlers := []any{item}
		if h.grouped {
			matcher, _ := lookup(item, "matcher").(string)
			if starts, _ := regexp.MatchString(matcher, "startup"); !starts && matcher != "*" {
				continue
			}
			handlers, _ = lookup(item, "hooks").([]any)
		}
		for _, handler := range handlers {
			command, _ := lookup(handler, "command").(string)
			commands = append(commands, command)
		}
	}
	return commands
}
