package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/browsertest"
	st "anteroom/service/internal/testkit/servicetest"
)

const pressed = ".decide [aria-pressed=true]"

func run(tab *browsertest.Tab, script string) {
	browsertest.Eval[chromedp.Void](tab, "{"+script+"}; undefined")
}

func TestAKeyDecidesOnlyAFileInSight(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.WithExecution(st.Options{}))
	p := st.Must(s.Agent(st.Contributor).Propose(t.Context(), api.CreateProposal{
		Project: "docs", Title: "Add a page", Description: strings.Repeat("Why.\n", 60), Publish: true, Files: st.Edits(st.Files{"docs/a.md": guide}),
	}))(t)
	tab := signedIn(t, s, st.Admin)
	tab.Go(p.ReviewURL)
	for _, key := range []string{"a", "r", "n", kb.Enter} {
		run(tab, `document.querySelector(".decide .accept").focus(); scrollTo(0, 0)`)
		tab.Press(key)
		require.Zero(t, tab.Count(pressed), key)
		require.Positive(t, browsertest.Eval[float64](tab, "scrollY"), "%q shows the file instead", key)
	}
	for key, dialog := range map[string]string{"?": "#help", "t": "#drawer"} {
		tab.Press(key)
		tab.Wait(dialog)
		run(tab, "document.activeElement.blur()")
		tab.Press("ar")
		require.Zero(t, tab.Count(pressed), dialog)
		tab.Press(kb.Escape)
		tab.Until(`!document.querySelector("dialog[open]")`)
	}
	run(tab, `document.querySelector(".file").scrollIntoView()`)
	tab.Press("a")
	tab.Wait("#finish .accept.primary")
}

func TestAFailedDecisionStaysInTheWayUntilItsFileIsDecided(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	long := "docs/" + strings.Repeat("averylongfoldername", 5) + "/" + strings.Repeat("averylongfilename", 5)
	agent := s.Agent(st.Contributor)
	p := agent.Publish("docs", "Add "+long[:120], st.Files{long + "1.md": "1\n", long + "2.md": "2\n", long + "3.sh": "3\n"})
	tab := signedIn(t, s, st.Admin)
	tab.Go(p.ReviewURL)
	require.Zero(t, tab.Count("#finish .primary"), "no acceptance would go through yet")
	st.Must(agent.Comment(t.Context(), p.ID, api.CreateComment{Body: "Ready."}))(t)
	tab.Wait("#news")
	tab.Click("#f-1 .decide .accept")
	tab.WaitText("#f-1 .standing", "Has all the accepts")

	tab.Offline(true)
	tab.Click("#f-1 .decide .reject")
	tab.WaitText("#f-1 .unsaved", "Your “reject” was not saved. The service could not be reached.")
	tab.Click("#f-2 .decide .accept")
	tab.Wait("#f-2 .unsaved")
	tab.Offline(false)
	tab.Click("#f-3 .decide .accept")
	tab.WaitText("#f-3 .standing", "Has all the accepts")
	require.Equal(t, []int{2, 2}, []int{tab.Count(".unsaved"), tab.Count("#problem li")})

	tab.Inspect("unsaved")
	tab.Resize(browsertest.Phone)
	assert.True(t, browsertest.Eval[bool](tab, `[...document.querySelectorAll("#finish button, #news a")].every(e => {
		const box = e.getBoundingClientRect();
		return box.left >= 0 && box.right <= innerWidth && box.top >= 0 && box.bottom <= innerHeight;
	})`), "the bar is on a phone's screen")
	tab.Resize(browsertest.Laptop)

	tab.Click("#f-2 .decide .accept")
	tab.WaitText("#f-2 .standing", "Has all the accepts")
	tab.Reload()
	require.Contains(t, tab.Text("#problem"), "1.md Your “reject” was not saved")
	require.Equal(t, []int{1, 2}, []int{tab.Count("#f-1 .unsaved"), tab.Count("#finish button:disabled")})

	// A decision fails while a later one on the same file waits its turn.
	run(tab, `
		const send = fetch;
		window.fetch = (address, options) => options?.method !== "PUT" ? send(address, options) : (window.fetch = send, Promise.reject());
		for (const name of ["accept", "reject"]) document.querySelector("#f-1 .decide").requestSubmit(document.querySelector("#f-1 .decide ." + name))`)
	tab.WaitText("#f-1 .standing", "Rejected")
	require.Equal(t, 1, tab.Count("#f-1 .reject[aria-pressed=true]"))
	require.Zero(t, tab.Count("#problem, .unsaved"))
	tab.Press("A")
	tab.WaitText("#dropped", "1.md")
}

func TestTheBarHasNoAcceptThatIsCertainToBeRefused(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada := s.As(st.Admin)
	p := s.Agent(st.Contributor).Publish("docs", "Release daily", st.Files{"docs/releasing.md": daily})
	page := func() string { return s.Do(ada.Token, http.MethodGet, pathOf(s, p), "").Body }
	ada.Approve(p)
	assert.Contains(t, page(), `class="accept primary">Accept…`)

	ada.Land("docs", st.Files{"docs/releasing.md": strings.Replace(guide, "on Tuesdays", "on Mondays", 1)})
	p = ada.Approve(p).Proposal
	assert.NotContains(t, page(), "Accept…")
	assert.Contains(t, page(), "Cannot be accepted now")
	assert.Contains(t, page(), "Reject…")
}
