package web_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/browsertest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestNoOtherActionTakesAClickThatWasMeantForTheLast(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	tab := signedIn(t, s, st.Admin)
	// The page's clock stands still, so that the test decides what is hasty.
	const button = `window.now = 1e6, performance.now = () => now, window.clicks = [];
		document.querySelector("h1").outerHTML = "<button id=act>Approve</button>";
		act.style = "position: fixed; inset: 0; width: 100%; height: 100%";
		act.onclick = () => { clicks.push(act.textContent); act.textContent = act.textContent === "Approve" ? "Kill" : "Approve" }`
	click := func(count int) {
		browsertest.Run(tab, chromedp.MouseClickXY(680, 430, chromedp.ClickCount(count)))
	}
	clicks := func() []string { return browsertest.Eval[[]string](tab, "clicks") }
	wait := func() { browsertest.Eval[float64](tab, "now += 1000") }

	browsertest.Eval[chromedp.Void](tab, button)
	click(1)
	click(1)
	wait()
	click(2)
	require.Equal(t, []string{"Approve"}, clicks(), "neither an impatient click nor a double one")
	click(1)
	tab.Click("#act")
	require.Equal(t, []string{"Approve", "Kill", "Approve"}, clicks(), "having looked, or having moved the pointer")

	click(1)
	tab.Go(s.URL + "/access")
	browsertest.Eval[chromedp.Void](tab, button)
	click(1)
	click(2)
	require.Empty(t, clicks(), "nor on the next page")
	wait()
	click(1)
	require.Equal(t, []string{"Approve"}, clicks())

	tab.DisableScripts()
	tab.Go(s.URL + "/access")
	const covered = `(() => {
		document.body.hidden = true, document.body.offsetTop, document.body.hidden = false; // as when it was new
		const box = document.querySelector(".who button:last-child").getBoundingClientRect();
		return document.elementFromPoint(box.x + 5, box.y + 5) === document.body;
	})()`
	require.True(t, browsertest.Eval[bool](tab, covered), "without script, a new page takes no click at first")
	tab.Click(".who button:last-child")
	tab.WaitText("h1", "Sign in")
}
