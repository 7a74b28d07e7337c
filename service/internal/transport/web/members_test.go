package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/browsertest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAnAdminManagesMembers(t *testing.T) {
	t.Parallel()
	const (
		bo      = "bo+o'neil&co@example.test"
		person  = "[aria-labelledby=add-person] "
		service = "[aria-labelledby=add-service] "
		row     = `[data-member="` + bo + `"] `
	)
	s := st.Start(t, st.Options{})
	st.Must(s.As(st.Admin).Client.PutMember(t.Context(), st.Tenant, strings.Repeat("long", 50)+"@example.test", api.PutMember{Role: "reader"}))(t)
	require.NotContains(t, s.Do(s.Token(st.Reviewer), http.MethodGet, "/", "").Body, "/members/")
	tab := signedIn(t, s, st.Admin)
	tab.Click(`nav a[href="/members/acme"]`)
	tab.WaitText(`[data-member="`+st.Reader+`"]`, "Set in the tenants file")
	require.Zero(t, tab.Count(`[data-member="`+st.Reader+`"] form`))

	tab.Fill(person+"input", "Bo <"+bo+">")
	tab.Click(person + "button")
	tab.WaitText("[role=alert]", "one bare name")
	require.Equal(t, "Bo <"+bo+">", tab.Text(person+"input"))
	tab.Fill(person+"input", " "+bo+" ")
	tab.Click(person + "button")
	tab.WaitText(row, "Added by "+st.Admin)
	member := s.As(bo)

	tab.Click("#add-service")
	tab.Fill(service+"input[name=subject]", "ci")
	tab.Click(service + "button")
	tab.WaitText("[data-member=ci]", "service account")
	require.Equal(t, 2, browsertest.Eval[int](tab, `document.querySelector("[data-member=ci] select").length`))
	require.Equal(t, 1, tab.Count(`[data-member=ci] a[href^="/access?"]`))
	tab.Click("#add-service")
	tab.Inspect("members")

	browsertest.Eval[string](tab, "document.querySelector(`"+row+"select`).value = 'reviewer'")
	tab.Click(row + "button")
	tab.Until("document.querySelector(`" + row + "option[selected]`).value === 'reviewer'")
	require.Equal(t, "reviewer", st.Must(member.Client.Me(t.Context()))(t).Tenants[0].Role)

	tab.Click(row + "a.button")
	tab.WaitText("h1", "Remove "+bo+" from acme?")
	require.Equal(t, http.StatusOK, s.Do(member.Token, http.MethodGet, st.Base, "").Status)
	tab.Click("button.primary")
	tab.WaitText("h1", "Members of acme")
	require.Zero(t, tab.Count(row))
	require.Equal(t, http.StatusNotFound, s.Do(member.Token, http.MethodGet, st.Base, "").Status)

	stale := post(s, s.Token(st.OtherAdmin), "/members/acme", "subject", bo, "role", "reader", "do", "change")
	require.Equal(t, http.StatusNotFound, stale.Status, "saving a role on an old page adds nobody")
}
