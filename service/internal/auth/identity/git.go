package identity

import (
	"net/http"
	"strings"

	"anteroom/projection"
)

// gitCredential finds a token as Git sends it: as the password, under any user name, or as a
// bearer. It never looks at a cookie.
func gitCredential(r *http.Request) (string, error) {
	if len(r.Header["Authorization"]) == 1 {
		if _, password, _ := r.BasicAuth(); password != "" {
			return strings.TrimSpace(password), nil
		}
		if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			return strings.TrimSpace(token), nil
		}
	}
	return "", projection.Fail(projection.Unauthenticated, "Git needs an agent token as its password, under any user name.")
}
