package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/oidctest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestSigningInFollowsTheMembersAPI(t *testing.T) {
	const kim = "kim@example.test"
	s := withProvider(t, "email", oidctest.Object{"email": "Kim@example.test", "email_verified": true})
	change := func(admin, tenant, method, body string) {
		t.Helper()
		answer := s.Do(s.Token(admin), method, "/api/v1/tenants/"+tenant+"/members/"+kim, body, "Content-Type", "application/json")
		require.Less(t, answer.Status, 300, answer.Body)
	}
	link := func() string { return st.Must(s.Issuer.Link(kim, 0))(t).Bearer }
	bothWays := func(status int, says string) {
		t.Helper()
		for _, answer := range []st.Answer{throughProvider(t, s), post(s, "", "/sign-in", "token", link())} {
			require.Equal(t, status, answer.Status)
			require.Contains(t, answer.Body, says)
			require.Equal(t, status == http.StatusSeeOther, answer.Header.Get("Set-Cookie") != "")
		}
	}

	bothWays(http.StatusForbidden, "member of no team")
	change(st.Stranger, "rival", http.MethodPut, `{"role": "reader", "service": true}`)
	bothWays(http.StatusForbidden, "is a service account")
	change(st.Admin, st.Tenant, http.MethodPut, `{"role": "reader"}`)
	bothWays(http.StatusSeeOther, "")

	kept := link()
	change(st.Admin, st.Tenant, http.MethodDelete, "")
	bothWays(http.StatusForbidden, "is a service account")
	change(st.Admin, st.Tenant, http.MethodPut, `{"role": "reader"}`)
	require.Equal(t, http.StatusUnauthorized, post(s, "", "/sign-in", "token", kept).Status, "a link from before the removal")
	bothWays(http.StatusSeeOther, "")
}
