package service_test

import (
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAGrantIsNarrowedToThePartThatAnAddressNames(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{MoreRepositories: []st.Fields{{"id": "wiki", "layout": st.PlainLayout()}, {"id": "secrets", "layout": st.PlainLayout()}}})
	ada, ctx, laptop := s.As(st.Admin), t.Context(), s.Register("Laptop")
	review := ada.Approve(ada.Publish("docs", "Guide", st.Files{"docs/guide.md": "# Guide\n"}))
	ticked := []string{"repository=acme/handbook", "repository=acme/wiki", "project=acme/handbook/docs", "project=acme/wiki/skills"}
	token := s.Authorize(laptop, st.Admin, "", ticked...).AccessToken
	const at = "/api/v1/tenants/acme/repositories/"
	status := func(method, path string) int { return s.Do(token, method, path, "").Status }

	require.Len(t, st.Must(s.Client(token).Me(ctx))(t).Parts, 2)
	require.Equal(t, http.StatusNotFound, status(http.MethodGet, at+"secrets"))
	require.Equal(t, http.StatusOK, status(http.MethodGet, at+"wiki"))
	require.Equal(t, http.StatusNotFound, status(http.MethodGet, at+"wiki/files?project=docs"))
	require.NotContains(t, s.Do(ada.Token, http.MethodGet, at+"handbook/tokens", "").Body, "last_used_at")
	require.Contains(t, s.Do(ada.Token, http.MethodGet, at+"wiki/tokens", "").Body, "last_used_at")

	require.Equal(t, http.StatusForbidden, status(http.MethodPost, "/api/v1/reviews/"+review.ID+"/accept"))
	require.Contains(t, s.Do(ada.Token, http.MethodGet, at+"handbook/audit", "").Body, "reviews.accept")
	require.NotContains(t, s.Do(ada.Token, http.MethodGet, at+"wiki/audit", "").Body, "reviews.accept")

	clone := func(token, project string) int {
		basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("x:"+token))
		return s.Do("", http.MethodGet, "/git/acme/"+project+".git/info/refs?service=git-upload-pack", "", "Authorization", basic).Status
	}
	require.Equal(t, http.StatusOK, clone(token, "wiki/skills"))
	require.Equal(t, http.StatusNotFound, clone(token, "wiki/docs"))
	require.Equal(t, http.StatusUnauthorized, clone(s.Authorize(laptop, st.Admin, s.URL+"/mcp", ticked...).AccessToken, "wiki/skills"))

	require.Less(t, status(http.MethodDelete, "/api/v1/me/token"), 300)
	require.Equal(t, http.StatusUnauthorized, status(http.MethodGet, at+"wiki"))
	require.Contains(t, s.Do(ada.Token, http.MethodGet, at+"handbook/tokens", "").Body, `"state":"`+string(api.TokenRevoked))
}
