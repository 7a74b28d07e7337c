package web

import (
	"net/http"
	"regexp"

	"anteroom/projection"
	"anteroom/service/internal/auth/signin"
)

// A sign-in link is opened in a tab of its own, which knows nothing of the consent that
// waits in another. This cookie takes it there. It grants nothing: the person is still asked.
const consentCookie = "anteroom-consent"

var consentAddress = regexp.MustCompile(`^/(oauth/authorize|device)(\?[\w.~%+&=-]*)?$`)

func (v *pageRequest) rememberConsent(address string) *http.Cookie {
	return v.SignIns.Cookie(consentCookie, address, int(signin.AttemptTTL.Seconds()))
}

// afterSignIn goes on to the page that was asked for, or else to a consent that waits.
func (v *pageRequest) afterSignIn(next string) answer {
	forget := v.SignIns.Cookie(consentCookie, "", -1)
	waiting, err := v.HTTP.Cookie(forget.Name)
	if err != nil {
		return projection.Redirect(destination(next))
	}
	if destination(next) == "/" {
		next = waiting.Value
	}
	return projection.Redirect(destination(next)).WithCookie(forget)
}
