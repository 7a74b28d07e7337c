package identity

import (
	"net/http"
	"strings"

	"anteroom/projection"
)

// Peek returns the person that a sign-in link's token is for, and spends nothing.
func (a *Authority) Peek(linkToken string) (*Caller, error) {
	caller, err := a.Verify(linkToken)
	if err != nil || caller.Kind != link {
		return nil, errLink()
	}
	return caller, nil
}

// Spend uses up a sign-in link's token and returns its subject. Of any number
// of calls, one succeeds.
func (a *Authority) Spend(linkToken string) (string, error) {
	caller, err := a.Peek(linkToken)
	if err != nil {
		return "", err
	}
	first, err := a.revoke(caller.TokenID, caller.ExpiresAt)
	switch {
	case err != nil:
		return "", err
	case !first:
		return "", errLink()
	}
	return caller.Subject, nil
}

func errLink() error {
	return projection.Fail(projection.Unauthenticated, "This sign-in link has been used, has expired, or is not ours. Ask for a new one.")
}

// SignIn returns the cookie for a person whose identity has just been proved.
func (a *Authority) SignIn(subject string) (*http.Cookie, error) {
	token, err := a.Human(subject, SignInTTL)
	return a.Cookie("anteroom", token.Bearer, int(SignInTTL.Seconds())), err
}

// SignOut ends the caller's sign-in on the server, and returns the cookie that
// ends it in the browser.
func (a *Authority) SignOut(c *Caller) (*http.Cookie, error) {
	return a.Cookie("anteroom", "", -1), a.Revoke(c.TokenID, c.ExpiresAt)
}

// Cookie makes a cookie that only this host can set and no script can read.
// It is Lax so that a review's link works from a chat; writes check Origin.
func (a *Authority) Cookie(name, value string, maxAge int) *http.Cookie {
	secure := strings.HasPrefix(a.config.PublicURL(), "https:")
	if secure {
		name = "__Host-" + name
	}
	return &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode}
}
