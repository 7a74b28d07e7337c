package credentials

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"anteroom/service/client"
)

// scheme also matches one that is mistyped, which must not be taken for a host.
var scheme = regexp.MustCompile(`(?i)^\s*([a-z][a-z0-9+.-]*:/|https?/)`)

// HasScheme reports whether an address that was typed says how to connect.
func HasScheme(typed string) bool { return scheme.MatchString(typed) }

// hostName has no room for a token, whose parts are longer than DNS allows.
var hostName = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?$|^[0-9a-f.]*:[0-9a-f:.]+$`)

// Origin returns the origin of an address as people type or paste it: with any path, or
// with no scheme. Its errors never quote the address, which may be a misplaced token.
func Origin(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if !HasScheme(typed) {
		typed = "https://" + typed
	}
	u, err := url.Parse(typed)
	switch {
	case err != nil || !hostName.MatchString(strings.ToLower(u.Hostname())):
		return "", errors.New("the service's address must look like https://anteroom.example.com")
	case u.User != nil:
		return "", errors.New("the service's address takes no name or password")
	}
	return client.Origin(u.Scheme + "://" + u.Host)
}
