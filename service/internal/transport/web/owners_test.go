package web_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/testkit/browsertest"
	st "anteroom/service/internal/testkit/servicetest"
)

// The payments team are only contributors.
const (
	lin, omar = "lin@example.test", "omar@example.test"

	paymentRules = `groups:
  payments: [lin@example.test, omar@example.test]
rules:
  - paths: [docs/payments/]
    owners: ["group:payments"]
    approvals: 2
`
)

func teamOptions() st.Options {
	var members []st.Fields
	for _, m := range [][2]string{
		{st.Admin, "admin"}, {st.OtherAdmin, "admin"}, {st.Reviewer, "reviewer"}, {st.Contributor, "contributor"}, {lin, "contributor"}, {omar, "contributor"}, {st.Reader, "reader"},
	} {
		members = append(members, st.Fields{"subject": m[0], "role": m[1]})
	}
	return st.Options{Tenant: st.Fields{"members": members}}
}

// withTeams is a handbook with a folder for payments, and no rules yet.
func withTeams(t *testing.T) *st.Service {
	s := handbook(t, teamOptions())
	s.As(st.Admin).Land("docs", st.Files{"docs/payments/refunds.md": "# Refunds\n\nAsk above 500 euros.\n"})
	return s
}

// requireQueue looks at a person's queue, which holds one proposal.
func requireQueue(t *testing.T, s *st.Service, tab *browsertest.Tab, subject, heading, awaited string) {
	t.Helper()
	signInAs(t, s, tab, subject)
	require.Equal(t, "waits for "+awaited, tab.Text(".awaited"), subject)
	require.Contains(t, browsertest.Eval[string](tab, `document.querySelector("section:has(.entry) h2").textContent`), heading, subject)
}

func TestAChangeGoesFromAContributorThroughTwoOwnersToAcceptance(t *testing.T) {
	const mine, others = "Your turn", "Waiting for others"
	s := withTeams(t)
	s.As(st.Admin).Land(api.RulesProject, st.Files{layout.RulesFile: paymentRules})
	const raised = "# Refunds\n\nAsk above 2,000 euros.\n"

	tab := signedIn(t, s, st.Contributor)
	tab.Go(s.URL + libraryHome + "/edit?path=docs/payments/refunds.md")
	tab.Fill("[name=content]", raised)
	tab.Click("[value=propose]")
	tab.WaitText("#waiting", "This waits for "+lin+", "+omar)
	tab.WaitText("#waiting", "An admin, or somebody who owns every file,")
	tab.WaitText("#f-1 .owners", "Owned by group:payments")
	require.Zero(t, tab.Count(".decide, #finish"))
	tab.Inspect("owned-author")
	for _, subject := range []string{st.Contributor, st.Reviewer, st.Admin} {
		requireQueue(t, s, tab, subject, others, lin+", "+omar)
	}
	requireQueue(t, s, tab, omar, mine, "you, "+lin)

	requireQueue(t, s, tab, lin, mine, "you, "+omar)
	tab.Click(".entry a")
	tab.WaitText("#f-1 .need", "Still needs 2 accepts from group:payments: "+lin+", "+omar)
	tab.WaitText("#waiting", "1 file waits for you")
	tab.Wait("#f-1.current")
	tab.Inspect("owned")
	tab.Press("a")
	tab.WaitText("#f-1 .need", "Still needs 1 accept from group:payments: "+omar)
	tab.WaitText("#waiting", "This waits for "+omar)
	require.Zero(t, tab.Count(".turn"))
	tab.Press("A")
	tab.WaitText("#undecided", "Still needs 1 accept")
	require.Zero(t, tab.Count("button.primary"), "one owner is not enough")
	tab.Inspect("owned-too-early")
	requireQueue(t, s, tab, lin, others, omar)

	requireQueue(t, s, tab, omar, mine, "you")
	tab.Click(".entry a")
	tab.WaitText("#f-1 .decided", lin)
	tab.Click("#f-1 .decide .accept")
	tab.WaitText("#f-1 .standing", "Has all the accepts")
	tab.Click("#finish .accept")
	tab.WaitText("#landing", lin+": accept")
	tab.Click("button.primary")
	tab.WaitText("#outcome", "accepted by "+omar)

	reader := s.As(st.Reader)
	require.Equal(t, raised, reader.Text("docs/payments/refunds.md"))
	receipt := st.Must(reader.Receipt(t.Context(), newest(t, reader).ID))(t)
	require.Equal(t, omar, receipt.DecidedBy)
	require.Equal(t, []api.PersonDecision{{By: lin, Decision: api.Accept}, {By: omar, Decision: api.Accept}}, receipt.Files[0].Decisions)
	signInAs(t, s, tab, lin)
	tab.WaitText("#queue", "Nothing waits for you")
	require.Zero(t, tab.Count(".entry"))
}

func TestAnOwnerDecidesOnlyTheirOwnFiles(t *testing.T) {
	s := withTeams(t)
	s.As(st.Admin).Land(api.RulesProject, st.Files{layout.RulesFile: paymentRules})
	p := s.Agent(st.Contributor).Publish("docs", "Touch two teams", st.Files{"docs/payments/a.md": "a\n", "docs/payments/z.md": "z\n", "docs/payments.md": "p\n"})

	tab := signedIn(t, s, st.Reviewer)
	tab.Go(p.ReviewURL)
	tab.Click("#f-2 .decide .accept")
	tab.WaitText("#f-2 .ignored", "not an owner of this file, so this does not count")

	signInAs(t, s, tab, lin)
	require.Zero(t, tab.Count(".pick input"), "only an owner of every file rejects a proposal")
	tab.Go(p.ReviewURL)
	tab.WaitText("#f-2 .decided", st.Reviewer+" · not an owner of this file")
	tab.WaitText("#finish", "An admin makes the final decision")
	require.Zero(t, tab.Count("#f-1 .decide, #f-1 .turn, #finish button"))
	tab.Wait("#f-1.current")
	tab.Inspect("owned-partly")
	tab.Press("a") // on a file that is not hers
	tab.Click("#waiting a")
	tab.Wait("#f-2.current")
	tab.Press("aa")
	tab.WaitText("#f-3 .need", "Still needs 1 accept")
	var deciders []int
	for _, f := range st.Must(s.As(lin).OpenReview(t.Context(), p.ID, p.Head))(t).Files {
		deciders = append(deciders, len(f.Decisions))
	}
	require.Equal(t, []int{0, 2, 1}, deciders)

	s.Agent(st.Contributor).Publish("docs", "Only payments", st.Files{"docs/payments/b.md": "b\n"})
	tab.Go(s.URL)
	tab.Click(".pick input")
	tab.Click(".selection button")
	tab.WaitText("h1", "Reject 1 proposal?")
	tab.Click("button.primary")
	tab.WaitText("h1", "Queue")
	require.Equal(t, api.Rejected, newest(t, s.As(lin)).State)
}

func TestAReviewShowsHowARequiredCheckStands(t *testing.T) {
	o := teamOptions()
	o.Tenant["runs"] = st.Fields{"checks": []st.Fields{{"name": "lint", "backend": "bubblewrap", "command": []string{"true"}}}}
	s := st.Start(t, st.WithExecution(o))
	s.As(st.Admin).Land(api.RulesProject, st.Files{layout.RulesFile: "rules: [{paths: [docs/], checks: [lint]}]\n"})
	p := s.Agent(st.Contributor).Publish("docs", "Add a guide", st.Files{"docs/a.md": "a\n"})
	page := s.Do(s.Token(st.Reader), http.MethodGet, pathOf(s, p), "").Body
	require.Regexp(t, `Required checks:</span><span>lint <span class="badge check-(missing|running)">`, page)
}

func TestAnOwnersTurnIsFoundBehindNewerProposals(t *testing.T) {
	s := withTeams(t)
	s.As(st.Admin).Land(api.RulesProject, st.Files{layout.RulesFile: paymentRules})
	author := s.As(st.Contributor)
	author.Publish("docs", "The oldest", st.Files{"docs/payments/limits.md": "# Limits\n"})
	for i := range 101 {
		author.Publish("docs", "A newer one", st.Files{fmt.Sprintf("docs/%d.md", i): "# Other\n"})
	}
	tab := signedIn(t, s, lin)
	tab.Go(s.URL + "/")
	require.Equal(t, 1, tab.Count("section:first-of-type .entry"))
	require.Equal(t, "The oldest", tab.Text("section:first-of-type .entry h3"))
}
