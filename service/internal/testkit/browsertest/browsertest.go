// Package browsertest drives a real Chromium for tests.
//
// A [Tab] acts as a person would, with mouse and keys, and waits for whatever it
// is asked to act on. When the test ends, it fails if a page threw an exception,
// raised a prompt, broke its content security policy, or asked any host but
// loopback for anything.
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/needtest"
)

// patience is for a machine that is very busy; nothing waits this long otherwise.
const patience = 90 * time.Second

// Tab is the one tab of a browser with a profile of its own.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

// Open starts Chromium with a window of a laptop's size.
func Open(t testing.TB) *Tab {
	t.Helper()
	needtest.Time(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(needtest.Program(t, "chromium")),
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium does not start as root otherwise
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		// Headless Chromium claims to have no mouse.
		chromedp.Flag("blink-settings", "primaryHoverType=2,primaryPointerType=4"),
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	tab := &Tab{t: t, ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		stop()
		tab.mu.Lock()
		defer tab.mu.Unlock()
		assert.Empty(t, tab.complaints, "the browser complained")
	})
	require.NoError(t, chromedp.Listen(ctx, tab.hear))
	tab.Resize(Laptop)
	return tab
}

func (tab *Tab) hear(event any) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		details, _ := json.Marshal(e.ExceptionDetails)
		tab.complaints = append(tab.complaints, "exception: "+string(details))
	case *page.EventJavascriptDialogOpening:
		tab.complaints = append(tab.complaints, fmt.Sprintf("prompt: %s %s", e.Type, e.Message))
		// The page stands still until it has an answer.
		go func() {
			_, _ = chromedp.Call(tab.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		}()
	case *log.EventEntryAdded:
		if e.Entry.Source == log.EntrySourceSecurity {
			tab.complaints = append(tab.complaints, e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		u, err := url.Parse(e.Request.URL)
		if err != nil || u.Host != "" && u.Hostname() != "127.0.0.1" && u.Hostname() != "localhost" {
			tab.complaints = append(tab.complaints, "outside request: "+e.Request.URL)
		}
	}
}

// Run performs any chromedp action.
func Run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(tab.t, err)
	return result
}

// Eval returns the value of a JavaScript expression, or of the promise that it makes.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return Run(tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Go loads a page and returns its status.
func (tab *Tab) Go(address string) int {
	tab.t.Helper()
	return int(Run(tab, chromedp.NavigateResponse(address)).Status)
}

// URL is the address that the tab shows.
func (tab *Tab) URL() string {
	tab.t.Helper()
	return Eval[string](tab, "location.href")
}

// Until waits, across navigations, for a loaded page on which the expression is true.
func (tab *Tab) Until(expression string) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		// An error means that one page is giving way to the next.
		if ok, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+expression+`)`)); ok {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	require.FailNow(tab.t, "never true: "+expression, "%s shows:\n%s", tab.URL(), Eval[string](tab, "document.body.innerText"))
}

// Wait waits for a visible element.
func (tab *Tab) Wait(selector string) {
	tab.t.Helper()
	tab.Until(visible(selector))
}

// WaitText waits for a visible element that shows the text.
func (tab *Tab) WaitText(selector, text string) {
	tab.t.Helper()
	tab.Until(fmt.Sprintf("%s.some(e => e.checkVisibility() && e.innerText.includes(%s))", all(selector), quote(text)))
}

// Text is what the first visible match shows, or holds if it is a field.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	tab.Wait(selector)
	return Eval[string](tab, fmt.Sprintf(`(e => e.matches("input, textarea, select") ? e.value : e.innerText)(%s)`, visible(selector)))
}

// Count is the number of visible matches now.
func (tab *Tab) Count(selector string) int {
	tab.t.Helper()
	return Eval[int](tab, all(selector)+".filter(e => e.checkVisibility()).length")
}

// Click clicks the middle of the first visible match, so whatever covers it gets the click.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.Wait(selector)
	at := Eval[[2]float64](tab, fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(%s)`, visible(selector)))
	Run(tab, chromedp.MouseClickXY(at[0], at[1]))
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
	_, err := chromedp.Call(tab.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(tab.t, err)
}

func all(selector string) string { return "[...document.querySelectorAll(" + quote(selector) + ")]" }

func visible(selector string) string { return all(selector) + ".find(e => e.checkVisibility())" }

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
