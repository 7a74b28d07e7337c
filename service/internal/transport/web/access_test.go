package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestTheAccessPageListsAndEndsEveryKindOfToken(t *testing.T) {
	s, ctx := handbook(t, st.Options{MoreRepositories: []st.Fields{{"id": "wiki", "layout": st.PlainLayout()}}}), t.Context()
	agent, person := s.Agent(st.Reader), s.As(st.Reviewer)
	agent.Revision()
	person.Revision()
	st.Must(person.CreateToken(ctx, api.CreateToken{Name: "<b>Laptop</b>", Projects: []string{"docs", "skills"}}))(t)
	granted := s.With(s.Authorize(s.Register("<i>Claude Code</i>"), st.Admin, "", "repository=acme/handbook", "repository=acme/wiki").AccessToken)
	granted.Revision()

	tab := signedIn(t, s, st.Admin)
	tab.Go(s.URL + "/access")
	tab.WaitText("[aria-labelledby=tokens]", "<b>Laptop</b>")
	tab.WaitText("[aria-labelledby=others]", "Sign-in")
	for table, holder := range map[string]st.Member{"tokens": agent, "others": person} {
		tab.Click(`button[value="` + st.Must(s.Issuer.Parse(holder.Token))(t).TokenID + `"]`)
		tab.WaitText("[aria-labelledby="+table+"]", "revoked")
		st.Refused(holder.Get(ctx))(t, projection.Unauthenticated)
	}
	require.Equal(t, "claude mcp add --transport http anteroom "+s.URL+"/mcp", tab.Text(".snippet"))
	for _, shown := range []string{"<i>Claude Code</i>", "granted through " + st.Callback, "also opens acme/wiki"} {
		tab.WaitText("[aria-labelledby=tokens]", shown)
	}
	tab.Inspect("access-tokens")
	tab.Click(`button[aria-label*="Claude Code"]`)
	tab.WaitText("[aria-labelledby=tokens] tbody tr:first-child", "revoked")
	st.Refused(granted.Client.Me(ctx))(t, projection.Unauthenticated)
}

func TestAReaderIsNotOfferedPropose(t *testing.T) {
	s := handbook(t, st.Options{})
	require.Contains(t, s.Do(s.Token(st.Contributor), http.MethodGet, "/access", "").Body, `value="propose"`)
	require.NotContains(t, s.Do(s.Token(st.Reader), http.MethodGet, "/access", "").Body, `value="propose"`)
}
