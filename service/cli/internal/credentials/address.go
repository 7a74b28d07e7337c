package credentials

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"anteroom/service/client"
)

// hostName has no room for an Anteroom token, which has an underscore and longer parts.
var hostName = regexp.MustCompile(`^([a-z0-9-]{1,63}\.)*[a-z0-9-]{1,63}\.?$|^[0-9a-f.]*:[0-9a-f:.]+$`)

// Origin returns the origin of an address as people type or paste it: with any path, or
// with no scheme. Its errors never quote the address, which may be a misplaced token.
func Origin(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	bare := !strings.Contains(typed, "://")
	if bare {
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
