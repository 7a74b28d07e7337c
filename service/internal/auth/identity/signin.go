package identity

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"anteroom/projection"
)

// CheckLink returns the person that a sign-in link's token is for, without using it up.
func (a *Authority) CheckLink(linkToken string) (*Caller, error) {
	caller, err := a.Verify(linkToken)
	if err != nil || caller.Kind != link {
		return nil, errLink()
	}
	if _, err := a.person(caller.Subject, caller.IssuedAt); err != nil {
		return nil, err
	}
	return caller, nil
}

// UseLink uses up a sign-in link's token and returns its person's cookie. Of any number
// of calls, one succeeds.
func (a *Authority) UseLink(linkToken string) (*http.Cookie, error) {
	caller, err := a.CheckLink(linkToken)
	if err != nil {
		return nil, err
	}
	first, err := a.RevokeFirst(Revocation{ID: caller.TokenID, Until: caller.ExpiresAt})
	switch {
	case err != nil:
		return nil, err
	case !first:
		return nil, errLink()
	}
	return a.signIn(caller.Subject, caller.IssuedAt)
}

func errLink() error {
	return projection.Fail(projection.Unauthenticated, "This sign-in link has been used, has expired, or is not ours. Ask for a new one.")
}

// SignIn returns the cookie for a person whose identity has just been proved.
// It refuses anybody who is a member nowhere, or only as a service account.
func (a *Authority) SignIn(subject string) (*http.Cookie, error) {
	return a.signIn(subject, time.Time{})
}

func (a *Authority) signIn(subject string, linkedAt time.Time) (*http.Cookie, error) {
	subject, err := a.person(subject, cmp.Or(linkedAt, a.Now()))
	if err != nil {
		return nil, err
	}
	token, err := a.sign("human", subject, SignInTTL, claims{MadeBy: subject, LinkedAt: linkedAt})
	if err != nil {
		return nil, err
	}
	a.SignedIn(&token.Caller)
	return a.Cookie("anteroom", token.Bearer, int(SignInTTL.Seconds())), nil
}

// SignedOut returns the cookie that ends a sign-in in the browser.
func (a *Authority) SignedOut() *http.Cookie { return a.Cookie("anteroom", "", -1) }

// Cookie makes a cookie that only this host can set and no script can read.
// It is Lax so that a review's link works from a chat; writes check Origin.
func (a *Authority) Cookie(name, value string, maxAge int) *http.Cookie {
	secure := strings.HasPrefix(a.config.PublicURL(), "https:")
	if secure {
		name = "__Host-" + name
	}
	return &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode}
}
