package consent

import (
	"net/url"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
)

// Scopes are the operations that a client can ask for.
func Scopes() []string { return []string{api.OperationRead, api.OperationPropose} }

// parseScope gives the most that a person is asked for. Clients add scopes of their own,
// such as offline_access, so one that names none of ours leaves the choice to the person.
func parseScope(scope string) []string {
	asked := slices.DeleteFunc(Scopes(), func(s string) bool { return !slices.Contains(strings.Fields(scope), s) })
	if len(asked) == 0 {
		return Scopes()
	}
	return asked
}

// resource returns the widest of those that are named, as RFC 8707 allows several, or "".
func (s *Service) resource(parameters url.Values) (widest string, onlyMCP bool, err error) {
	for _, named := range parameters["resource"] {
		narrow, err := s.grants.OnlyMCP(named)
		if err != nil {
			return "", false, inOAuthWords(err)
		}
		if named != "" && (widest == "" || !narrow) {
			widest, onlyMCP = strings.Clone(named), narrow
		}
	}
	return widest, onlyMCP, nil
}

// once refuses a parameter that is given twice, since two readers might each take another.
func once(parameters url.Values, names ...string) error {
	for _, name := range names {
		if len(parameters[name]) > 1 {
			return invalid("Give %s only once.", name)
		}
	}
	return nil
}

func required(parameters url.Values, names ...string) error {
	for _, name := range names {
		if parameters.Get(name) == "" {
			return invalid("The parameter %s is missing.", name)
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return projection.FailOAuth(projection.OAuthInvalidRequest, format, args...)
}
