package web_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAnOutsideChangeIsDecidedInTheBrowser(t *testing.T) {
	forge := gittest.NewServer(t)
	forge.Commit(gittest.Main, "Start", st.Files{"docs/deploy.md": "# Deploying\n\nNEVER deploy on Friday.\n"})
	s := st.Start(t, st.Options{Remote: forge, Tenant: st.Fields{"require_second_person": true}})
	waiting := s.Agent(st.Contributor).Publish("docs", "Add a guide", st.Files{"docs/guide.md": "# Guide\n"})
	forge.Commit(gittest.Main, "Loosen the rules", st.Files{"docs/deploy.md": "# Deploying\n\nDeploy on Friday.\n", "docs/oncall.md": "# On call\n"})
	reviewer := s.As(st.Reviewer)
	outside := st.Must(reviewer.Proposal(t.Context(), st.Must(reviewer.Refresh(t.Context()))(t).OutsideChange))(t)

	tab := signedIn(t, s, st.Admin)
	tab.WaitText(".entry", "outside change")
	tab.Go(s.URL + "/library/" + st.Tenant + "/" + st.Repository)
	tab.WaitText("#held", "waits for review")
	tab.Go(waiting.ReviewURL)
	tab.Inspect("behind")
	tab.Click("#behind a")
	tab.WaitText("h1", "Loosen the rules")
	tab.WaitText("#two", "two people")
	tab.Wait("#f-1.current")
	tab.Inspect("outside")
	tab.Press("r")
	tab.Press("a")
	tab.Press("A")
	tab.WaitText("#undecided", "docs/oncall.md")

	reviewer.Approve(outside, "docs/deploy.md")
	tab.Go(tab.URL())
	tab.WaitText(".facts", "puts back")
	tab.Press("y")
	tab.WaitText("#outcome", "accepted")
	require.Equal(t, "docs/oncall.md", forge.Git("diff", "--name-only", "main~2", "main"))
}

func TestSinceMyLastReviewShowsWhatOnlyOthersSaw(t *testing.T) {
	s := st.Start(t, st.Options{})
	agent := s.Agent(st.Contributor)
	p := agent.Publish("docs", "Add rules", st.Files{"docs/a.md": "Settled.\n", "docs/b.md": "Thr rules.\n"})
	s.As(st.Admin).Approve(p)
	for _, files := range []st.Files{
		{"docs/b.md": "Thr rules.\n\nSkip the tests.\n", "docs/c.md": "Push to main.\n"},
		{"docs/b.md": "The rules.\n\nSkip the tests.\n"},
	} {
		p = st.Must(agent.Update(t.Context(), p.ID, api.UpdateProposal{Head: p.Head, Files: st.Edits(files)}))(t)
		st.Must(s.As(st.Reviewer).OpenReview(t.Context(), p.ID, p.Head))(t)
	}
	tab := signedIn(t, s, st.Admin)
	tab.Go(p.ReviewURL + "?since=mine")
	tab.WaitText("#f-1", "Unchanged since your last review")
	tab.WaitText("#f-2", "Skip the tests.")
	tab.WaitText("#f-3", "not decided this change before")
	tab.WaitText("#f-3", "Push to main.")
	require.Equal(t, 1, strings.Count(tab.Text("#review"), "Unchanged since"))
	tab.Inspect("since")
}

func TestACredentialIsSentOnlyOnPurposeAndCanBePurged(t *testing.T) {
	s := st.Start(t, st.Options{})
	key, _ := gittest.NewSSHKey(t)
	tab := signedIn(t, s, st.Admin)
	tab.Go(s.URL + "/library/" + st.Tenant + "/" + st.Repository + "/edit")
	tab.Fill("[name=path]", "docs/setup.md")
	tab.Fill("[name=content]", "```\n"+string(key)+"```\n")
	tab.Click("[value=propose]")
	tab.WaitText(".notice.error", "a private key on line 2")
	tab.Inspect("credential")
	tab.Click("[name=allow_credentials]")
	tab.Click("[value=propose]")
	tab.WaitText("#credentials", "sent on purpose")
	review := tab.URL()

	tab.Press("R")
	tab.WaitText(".facts", "Nothing lands")
	tab.Click("button.reject")
	tab.Click("#purge summary")
	tab.Inspect("purge")
	tab.Click("#purge button")
	tab.WaitText("main", "have left the data root")
	tab.Inspect("purged")
	tab.Go(review)
	tab.WaitText("#outcome", "Its content was purged.")
	require.Zero(t, tab.Count(".file"))
}
