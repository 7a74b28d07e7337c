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
	s, ctx := handbook(t, st.Options{}), t.Context()
	agent, person := s.Agent(st.Reader), s.As(st.Reviewer)
	agent.Revision()
	person.Revision()
	st.Must(person.CreateToken(ctx, api.CreateToken{Name: "<b>Laptop</b>", Projects: []string{"docs", "skills"}}))(t)

	tab := signedIn(t, s, st.Admin)
	tab.Go(s.URL + "/access")
	tab.WaitText("[aria-labelledby=tokens]", "<b>Laptop</b>")
	tab.WaitText("[aria-labelledby=others]", "Sign-in")
	for table, holder := range map[string]st.Member{"tokens": agent, "others": person} {
		tab.Click(`button[value="` + st.Must(s.Issuer.Parse(holder.Token))(t).TokenID + `"]`)
		tab.WaitText("[aria-labelledby="+table+"]", "revoked")
		st.Refused(holder.Get(ctx))(t, projection.Unauthenticated)
	}
	tab.Inspect("access-tokens")
}

func TestAReaderIsNotOfferedPropose(t *testing.T) {
	s := handbook(t, st.Options{})
	require.Contains(t, s.Do(s.Token(st.Contributor), http.MethodGet, "/access", "").Body, `value="propose"`)
	require.NotContains(t, s.Do(s.Token(st.Reader), http.MethodGet, "/access", "").Body, `value="propose"`)
}
