package settings

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"anteroom/config/textfile"
)

const serverName = "anteroom"

// server is the MCP entry. It holds no credential: each client signs in by itself.
type server struct {
	Client
	plan *Plan
}

func (s server) url() string { return s.plan.request.Origin + "/mcp" }

func (s server) keys() []string { return []string{s.serversKey, serverName} }

func (s server) entry() string {
	if s.serverType == "" {
		return fmt.Sprintf(`{"url":%q}`, s.url())
	}
	return fmt.Sprintf(`{"type":%q,"url":%q}`, s.serverType, s.url())
}

func (s server) String() string {
	if isTOML(s.serverFile) {
		return fmt.Sprintf("[%s]\nurl = %q", strings.Join(s.keys(), "."), s.url())
	}
	return "{" + member(s.keys(), s.entry()) + "}"
}

func (s server) addTo(content []byte, _ table) ([]byte, error) {
	if isTOML(s.serverFile) {
		return appendTOML(content, s.String())
	}
	return addJSON(content, s.keys(), s.entry())
}

func (s server) isIn(settings table, change *Change) (bool, error) {
	if err := s.checkPersonal(change); err != nil {
		return false, err
	}
	entry := lookup(settings, s.keys()...)
	pasted, named := tokenIn(entry)
	switch {
	case entry == nil:
		return false, nil
	case pasted:
		return false, errors.New("its entry anteroom holds a pasted token; replace the entry, and revoke the token on the Access page")
	case !s.isOurs(entry):
		return false, errors.New("its entry anteroom is for another address or program")
	case s.serverType != "" && lookup(entry, "type") != s.serverType && lookup(entry, "type") != "streamable-http":
		return false, fmt.Errorf("its entry anteroom is not of the type %s", s.serverType)
	case lookup(entry, "enabled") == false || lookup(entry, "disabled") == true:
		change.notef("the entry anteroom in %s is turned off", change.File)
	case named:
		change.notef("the entry anteroom in %s asks for a token; without that, %s signs in by itself", change.File, s.Name)
	}
	return true, nil
}

func (s server) isOurs(entry any) bool { return lookup(entry, "url") == s.url() }

// checkPersonal looks at the person's own entries, which it never changes. A file
// that cannot be read is the client's to complain of.
func (s server) checkPersonal(change *Change) error {
	name := s.plan.request.personalFile(s.Client)
	content, _ := textfile.Read(name)
	settings, _ := decode(name, content)
	// Claude Code keeps what "claude mcp add" adds by folder, and prefers it to the checkout's.
	for _, scope := range []any{settings, lookup(settings, "projects", filepath.ToSlash(s.plan.root.Name()))} {
		entry := lookup(scope, s.keys()...)
		switch pasted, named := tokenIn(entry); {
		case entry == nil:
		case !s.isOurs(entry) && s.merges:
			return fmt.Errorf("%s has an entry anteroom for another address or program, and %s would mix the two, credentials included; remove or rename that one", name, s.Name)
		case pasted || named:
			change.notef("%s has an entry anteroom with a token, which %s may use in place of a sign-in; remove the entry, and revoke the token on the Access page", name, s.Name)
		case !s.isOurs(entry):
			change.notef("%s has an entry anteroom for another address or program, which %s may prefer", name, s.Name)
		}
	}
	return nil
}

// placeholder is a header whose token the client fills in.
var placeholder = regexp.MustCompile(`^(\w+ )?\$(\w+|\{(env:|input:)?[\w.-]+\})$`)

// tokenIn reports whether an entry holds a token, and whether it names one that is elsewhere.
func tokenIn(entry any) (pasted, named bool) {
	pasted, named = lookup(entry, "bearer_token") != nil, lookup(entry, "bearer_token_env_var") != nil
	for _, key := range []string{"headers", "http_headers", "env_http_headers"} {
		headers, _ := lookup(entry, key).(table)
		for name, value := range headers {
			if strings.EqualFold(name, "Authorization") {
				elsewhere := key == "env_http_headers" || placeholder.MatchString(fmt.Sprint(value))
				pasted, named = pasted || !elsewhere, named || elsewhere
			}
		}
	}
	return pasted, named
}
