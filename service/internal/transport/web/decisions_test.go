package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAnObjectionShowsAndStandsUntilItIsDismissed(t *testing.T) {
	s := handbook(t, st.Options{})
	p := s.Agent(st.Contributor).Publish("docs", "Release daily", st.Files{"docs/releasing.md": daily})
	s.As(st.Reviewer).Approve(p, "docs/releasing.md")

	tab := signedIn(t, s, st.Admin)
	tab.Go(p.ReviewURL)
	tab.WaitText("#f-1 .decided", st.Reviewer)
	require.Zero(t, tab.Count(".decide [aria-pressed=true]"), "the buttons show one's own decision")
	tab.Wait("#f-1.current")
	tab.Press("a")
	tab.Wait(".decide .accept[aria-pressed=true]")
	tab.WaitText("#finish", "0 of 1 decided")
	tab.Inspect("objection")
	tab.Press("A")
	tab.WaitText("#undecided", st.Reviewer+": reject")

	const reason = `Agreed in the <b>weekly</b> meeting`
	tab.Go(p.ReviewURL)
	tab.Fill("#f-1 [name=reason]", reason)
	tab.Click("#f-1 .decided button")
	tab.WaitText("#f-1 .decided", "dismissed by "+st.Admin+": "+reason)
	tab.Inspect("dismissed")
	tab.Click("#finish .accept")
	tab.WaitText("#landing", reason)
	tab.Inspect("confirmation-dismissed")
	tab.Click("button.primary")
	tab.Wait("#outcome")
	require.Contains(t, tab.Text("#f-1"), reason)
	require.Equal(t, []api.PersonDecision{
		{By: st.Reviewer, Decision: api.Reject, DismissedBy: st.Admin, Reason: reason}, {By: st.Admin, Decision: api.Accept},
	}, st.Must(s.As(st.Admin).Receipt(t.Context(), p.ID))(t).Files[0].Decisions)
}

func TestItIsNotTheTurnOfACoAuthorWhoWouldBeRefused(t *testing.T) {
	s := st.Start(t, st.Options{Tenant: st.Fields{"require_second_person": true}})
	p := s.Agent(st.Contributor).Publish("docs", "Release daily", st.Files{"docs/releasing.md": daily})
	st.Must(s.As(st.Admin).Update(t.Context(), p.ID, api.UpdateProposal{Head: p.Head, Title: new("Release every day")}))(t)

	require.Contains(t, s.Do(s.Token(st.Admin), http.MethodGet, "/", "").Body, "Nothing waits for you")
	require.Contains(t, s.Do(s.Token(st.OtherAdmin), http.MethodGet, "/", "").Body, "(1) Queue")
}
