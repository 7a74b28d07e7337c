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
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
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

// Tab is one tab of the browser.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

// Open gives a tab of a laptop's size, in a profile of its own.
func Open(t testing.TB) *Tab {
	t.Helper()
	needtest.Time(t)
	return open(t, chromium(t), chromedp.WithNewBrowserContext())
}

// Another opens a tab that shares this one's cookies and storage.
func (tab *Tab) Another() *Tab {
	tab.t.Helper()
	return open(tab.t, tab.ctx)
}

func open(t testing.TB, parent context.Context, options ...chromedp.ContextOption) *Tab { //nolint:revive // a test's helper takes t first
	t.Helper()
	ctx, closeTab := chromedp.NewContext(parent, options...)
	tab := &Tab{t: t, ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		tab.mu.Lock()
		defer tab.mu.Unlock()
		assert.Empty(t, tab.complaints, "the browser complained")
	})
	require.NoError(t, chromedp.Listen(ctx, tab.hear))
	// Otherwise only the window of one test would have the focus.
	call(tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	tab.Resize(Laptop)
	return tab
}

func call[Params, Result any](tab *Tab, command cdp.Command[Params, Result], params Params) Result {
	tab.t.Helper()
	result, err := chromedp.Call(tab.ctx, command, params)
	require.NoError(tab.t, err)
	return result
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

// Back goes one page back. What comes may be from a cache, so wait for what it should show.
func (tab *Tab) Back() {
	tab.t.Helper()
	history := Run(tab, chromedp.NavigationEntries())
	call(tab, page.NavigateToHistoryEntry, page.NavigateToHistoryEntryParams{EntryID: history.Entries[history.CurrentIndex-1].ID})
}

// Reload loads the page again, and sends its form again if it answered one.
func (tab *Tab) Reload() {
	tab.t.Helper()
	Run(tab, chromedp.Reload())
}

// Slow delays every answer from now on. Zero ends that.
func (tab *Tab) Slow(latency time.Duration) {
	tab.t.Helper()
	tab.setNetwork(network.Conditions{Latency: float64(latency.Milliseconds())})
}

// Offline cuts the network, or brings it back.
func (tab *Tab) Offline(offline bool) {
	tab.t.Helper()
	tab.setNetwork(network.Conditions{Offline: offline})
}

func (tab *Tab) setNetwork(c network.Conditions) {
	tab.t.Helper()
	c.DownloadThroughput, c.UploadThroughput = -1, -1
	call(tab, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{MatchedNetworkConditions: []*network.Conditions{&c}})
}

// DeleteCookie removes a cookie of a site.
func (tab *Tab) DeleteCookie(site, name string) {
	tab.t.Helper()
	call(tab, network.DeleteCookies, network.DeleteCookiesParams{Name: name, URL: site})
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

func all(selector string) string { return "[...document.querySelectorAll(" + quote(selector) + ")]" }

func visible(selector string) string { return all(selector) + ".find(e => e.checkVisibility())" }

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
