package upstream

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"anteroom/service/internal/domain/layout"
)

// An Address names a repository. Printing one shows no credential.
type Address struct {
	// public may be recorded and printed. user is for git alone.
	public string
	user   *url.Userinfo
}

// ParseAddress reads an address as a person gives it to git. An error never quotes it.
func ParseAddress(typed string) (Address, error) {
	a := Address{public: typed}
	colon, slash := strings.IndexByte(typed, ':'), strings.IndexAny(typed, `/\`)
	switch {
	case typed == "" || typed[0] == '-':
	case colon < 0 || slash >= 0 && slash < colon || filepath.IsAbs(typed):
		name, err := filepath.Abs(typed)
		if err == nil {
			_, err = os.Stat(name)
		}
		if err != nil {
			return Address{}, errors.New("the url is neither an address, such as https://HOST/PATH, nor a folder on this machine")
		}
		a.public = filepath.ToSlash(name)
	default:
		if parsed, err := url.Parse(typed); err == nil && parsed.User != nil {
			// A name alone is a token, except over SSH.
			if a.user, parsed.User = parsed.User, nil; parsed.Scheme == "ssh" {
				parsed.User = url.User(a.user.Username())
				a.user = nil // ssh takes no password from an address
			}
			a.public = parsed.String()
		}
	}
	if err := layout.CheckOriginURL(a.public); err != nil {
		return Address{}, err
	}
	return a, nil
}

// String is the address without its credential.
func (a Address) String() string { return a.public }

// IsPlainText reports whether anybody on the way could change what is fetched.
func (a Address) IsPlainText() bool {
	return strings.HasPrefix(a.public, "http://") || strings.HasPrefix(a.public, "git://")
}

func (a Address) forGit() string {
	if a.user == nil {
		return a.public
	}
	return strings.Replace(a.public, "://", "://"+a.user.String()+"@", 1)
}

var userInURL = regexp.MustCompile(`://[^/\s]*@`)

// redact takes credentials out of what git said, those of the person's own configuration too.
func (a Address) redact(said string) string {
	said = userInURL.ReplaceAllString(said, "://")
	if a.user == nil {
		return said
	}
	secret, ok := a.user.Password()
	if !ok || secret == "" || secret == "x-oauth-basic" {
		secret = a.user.Username()
	}
	if secret == "" {
		return said
	}
	return strings.ReplaceAll(said, secret, "***")
}
