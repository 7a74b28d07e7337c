package consent

import (
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"

	"anteroom/projection"
)

// MaxRedirectBytes bounds one redirect address.
const MaxRedirectBytes = 512

// notAnApp matches the schemes that a browser or the system handles itself, or passes on to the network.
var notAnApp = regexp.MustCompile(`^(javascript|vbscript|livescript|data|file|blob|about|filesystem|view-source|jar|res|resource|content|intent|android-app|` +
	`wss?|s?ftps?|smb|nfs|afp|dav|webdavs?|ssh|telnet|ldaps?|gopher|git|svn|webcals?|feed|mailto|tel|sms|shell|search|search-ms|` +
	`(ms-|microsoft-edge|chrome|googlechrome|firefox|moz-|opera|brave|edge|x-safari|itms|web\+).*)$`)

// answerParameters are those that the service adds to a redirect address.
var answerParameters = []string{"code", "state", "iss", "error", "error_description"}

// A Redirect is an address that a person's browser may be sent to with a code.
type Redirect struct{ url url.URL }

// ParseRedirect takes HTTPS, HTTP on loopback, and an app's own scheme.
func ParseRedirect(text string) (Redirect, error) {
	refuse := func(why string) (Redirect, error) {
		return Redirect{}, projection.FailOAuth(projection.InvalidRedirectURI, "The redirect address %+.100q %s.", text, why)
	}
	if len(text) > MaxRedirectBytes {
		return Redirect{}, projection.FailOAuth(projection.InvalidRedirectURI, "A redirect address has at most %d bytes.", MaxRedirectBytes)
	}
	// Browsers and net/url disagree about where the host of such an address is.
	if strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || r == '\\' || !unicode.IsPrint(r) }) {
		return refuse("has a space, a backslash or an invisible character")
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme == "" || u.Opaque != "" || u.Host == "" && u.Path == "":
		return refuse("is not of the form scheme://host/path")
	case strings.Contains(text, "#"):
		return refuse("has a fragment")
	case u.User != nil:
		return refuse("has a user name or a password")
	case slices.ContainsFunc(answerParameters, u.Query().Has):
		return refuse("has a parameter that the answer needs")
	case notAnApp.MatchString(u.Scheme):
		return refuse("is not https, http on loopback, or an app's own scheme")
	}
	r := Redirect{*u}
	if r.App() != "" {
		return r, nil
	}
	var ok bool
	if r.url.Host, ok = asciiHost(u); !ok {
		return refuse("has no valid host")
	}
	if u.Scheme == "http" && !r.Loopback() {
		return refuse("needs https, as it is not on localhost, 127.0.0.1 or [::1]")
	}
	return r, nil
}

// asciiHost spells a host in punycode, in which one that only looks like another differs from it.
func asciiHost(u *url.URL) (string, bool) {
	if address, err := netip.ParseAddr(u.Hostname()); err == nil {
		return u.Host, address.Zone() == ""
	}
	host, err := idna.Lookup.ToASCII(u.Hostname())
	valid := err == nil && host != ""
	if u.Port() != "" {
		host = net.JoinHostPort(host, u.Port())
	}
	return host, valid
}

// App is the scheme of an address that opens an app, and otherwise "".
func (r Redirect) App() string {
	if r.url.Scheme == "https" || r.url.Scheme == "http" {
		return ""
	}
	return r.url.Scheme
}

// Loopback reports whether the address is that of a program on the person's own computer.
func (r Redirect) Loopback() bool {
	address, _ := netip.ParseAddr(r.url.Hostname()) // the zero address is not loopback
	return r.App() == "" && (address.IsLoopback() || r.url.Hostname() == "localhost")
}

// Host is in ASCII, unless the address opens an app.
func (r Redirect) Host() string { return r.url.Host }

func (r Redirect) String() string { return r.url.String() }

// matches is exact, but for the port of loopback HTTP: a program takes whichever is free.
func (r Redirect) matches(other Redirect) bool {
	if r.url.Scheme == "http" {
		r.url.Host, other.url.Host = r.url.Hostname(), other.url.Hostname()
	}
	return r.String() == other.String()
}

func (r Redirect) with(answer url.Values) string {
	if r.url.RawQuery != "" {
		r.url.RawQuery += "&"
	}
	r.url.RawQuery += answer.Encode()
	return r.String()
}
