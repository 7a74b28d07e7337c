package browsertest

import (
	"fmt"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// Click clicks the middle of the first visible match, so whatever covers it gets the click.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	Run(tab, chromedp.MouseClickXY(tab.middle(selector)))
}

// DoubleClick clicks twice on one spot, whatever has come under the pointer in between.
func (tab *Tab) DoubleClick(selector string) {
	tab.t.Helper()
	const between = 150 * time.Millisecond
	x, y := tab.middle(selector)
	Run(tab, chromedp.MouseClickXY(x, y))
	time.Sleep(between)
	Run(tab, chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

// middle brings the pointer near a control, once the page takes clicks. A page tells a
// click that is meant from a hasty one by that.
func (tab *Tab) middle(selector string) (x, y float64) {
	tab.t.Helper()
	tab.Until(visible(selector) + ` && !document.getAnimations().some(a => a.animationName === "settle")`)
	at := Eval[[2]float64](tab, fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(%s)`, visible(selector)))
	call(tab, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseMoved", X: at[0] + 6, Y: at[1]})
	return at[0], at[1]
}

// Press sends keys, one a rune; chromedp's kb package names the special ones.
func (tab *Tab) Press(keys string, modifiers ...chromedp.Modifier) {
	tab.t.Helper()
	Run(tab, chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

// Fill replaces the text of a field.
func (tab *Tab) Fill(selector, text string) {
	tab.t.Helper()
	tab.Wait(selector)
	Eval[chromedp.Void](tab, fmt.Sprintf("(e => { e.focus(); e.select() })(%s)", visible(selector)))
	call(tab, input.InsertText, input.InsertTextParams{Text: text})
}

// Upload chooses a file in a file field.
func (tab *Tab) Upload(selector, file string) {
	tab.t.Helper()
	tab.Wait(selector)
	Run(tab, chromedp.SetUploadFiles(chromedp.CSS(selector), []string{file}))
}

// Select selects the first occurrence of a text from the first visible match on.
func (tab *Tab) Select(selector, text string) {
	tab.t.Helper()
	tab.Wait(selector)
	found := Eval[bool](tab, fmt.Sprintf("getSelection().collapse(%s, 0), window.find(%s, true)", visible(selector), quote(text)))
	require.True(tab.t, found, "%s does not show %q", selector, text)
}
