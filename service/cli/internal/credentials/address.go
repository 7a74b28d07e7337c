package credentials

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"anteroom/service/client"
)

// maxLabel is what DNS allows between two dots. A token has longer parts, and so is never looked up.
const maxLabel = 63

// HasScheme reports whether an address that was typed says how to connect. A scheme
// that is mistyped counts, as it must not be taken for a host.
func HasScheme(typed string) bool {
	first, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(typed)), "/")
	return first == "https" || first == "http" || strings.HasSuffix(first, ":") && !strings.ContainsAny(first, "?#")
}

// Origin returns the origin of an address as people type or paste it: with any path, or
// with no scheme. Its errors never quote the address, which may be a misplaced token.
func Origin(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if !HasScheme(typed) {
		typed = "https://" + typed
	}
	u, err := url.Parse(typed)
	switch {
	case err != nil || slices.ContainsFunc(strings.Split(u.Hostname(), "."), func(label string) bool { return len(label) > maxLabel }):
		return "", errors.New("the service's address must look like https://anteroom.example.com")
	case u.User != nil:
		return "", errors.New("the service's address takes no name or password")
	}
	return client.Origin(u.Scheme + "://" + u.Host)
}
