package web_test

import (
	"crypto/rand"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/browsertest"
	st "anteroom/service/internal/testkit/servicetest"
)

const newDocument = libraryHome + "/edit?folder=docs/"

func holds(tab *browsertest.Tab, text string) {
	tab.Until(`document.querySelector("[name=content]")?.value === "` + text + `"`)
}

func draftCount(tab *browsertest.Tab) int { return browsertest.Eval[int](tab, "localStorage.length") }

func TestADraftIsForgottenOnlyWhenTheServerHasIt(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	tab := signedIn(t, s, st.Contributor)
	tab.Go(s.URL + newDocument)
	tab.Fill("[name=content]", "First")
	tab.Fill("[name=path]", "docs/style.md")
	tab.Click("button[value=propose]")
	tab.WaitText("[role=alert]", "exists already")
	tab.Reload()
	holds(tab, "First")
	tab.Fill("[name=content]", "First, and more")
	tab.Fill("[name=path]", "docs/first.md")
	tab.Reload() // which sends the earlier text
	holds(tab, "First, and more")

	tab.DeleteCookie(s.URL, "anteroom") // as time does
	tab.Click("button[value=propose]")
	tab.WaitText("main", "This browser has kept what you typed")
	tab.Fill("[name=token]", st.Must(s.Issuer.Link(st.Contributor, 0))(t).Bearer)
	tab.Click("button.primary")
	holds(tab, "First, and more")

	tab.Offline(true)
	tab.Click("button[value=propose]")
	tab.Until(`!document.querySelector("#editor")`)
	tab.Offline(false)
	tab.Go(s.URL + "/?stray=1") // a redirect
	tab.WaitText("#unsent", "not saved")
	tab.Click("#unsent summary")
	require.Contains(t, tab.Text("#unsent textarea"), "First, and more")
	tab.Inspect("unsent")
	tab.Click("#unsent a")
	holds(tab, "First, and more")
	tab.Click("button[value=propose]")
	tab.WaitText("h1", "Add first.md")
	require.Zero(t, draftCount(tab))
}

func TestEachTabKeepsItsOwnDraftAndOrphansAreOfferedAgain(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	one := signedIn(t, s, st.Contributor)
	one.Go(s.URL + newDocument)
	one.Fill("[name=content]", "One")
	two := one.Another()
	two.Go(s.URL + newDocument)
	require.Empty(t, two.Text("[name=content]"))
	two.Fill("[name=content]", "Two")
	one.Reload()
	two.Reload()
	holds(one, "One")
	holds(two, "Two")

	two.Go(s.URL + "/access")
	one.Fill("[name=path]", "docs/one.md")
	one.Click("button[value=propose]")
	one.WaitText("h1", "Add one.md")
	one.Go(s.URL + newDocument)
	holds(one, "Two")
	one.Click("[data-restored] button")
	one.Until(`document.querySelector("[data-restored][hidden]")`)
	require.Zero(t, draftCount(one))

	browsertest.Eval[chromedp.Void](one, `for (let n = 1 << 23, i = 0; n >= 1; ) try { localStorage.setItem(i++, "x".repeat(n)) } catch { n /= 2 }`)
	one.Fill("[name=content]", "Three")
	one.WaitText("[role=alert]", "no room to keep what you type")
}

func TestAnUploadAndADeletionKeepTheirReasonsButNotTheirVersion(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada, tab := s.As(st.Admin), signedIn(t, s, st.Contributor)
	forms := []string{"/upload", "/delete"}
	for _, form := range forms {
		tab.Go(s.URL + libraryHome + form + "?path=docs/style.md")
		tab.Fill("[name=title]", "Title of "+form)
		tab.Fill("[name=description]", "Reason for "+form)
	}
	ada.Accept(s.Agent(st.Contributor).Publish("docs", "A change", st.Files{"docs/style.md": "Newer\n"}))
	for _, form := range forms {
		tab.Go(s.URL + libraryHome + form + "?path=docs/style.md")
		tab.Wait("[data-restored]:not([hidden])")
		require.Equal(t, []string{"Title of " + form, "Reason for " + form, ada.Revision()},
			browsertest.Eval[[]string](tab, `["title", "description", "base"].map((name) => document.querySelector("main [name=" + name + "]").value)`))
	}
	tab.Click("button[value=delete]")
	tab.WaitText("h1", "Title of /delete")
	require.Equal(t, 1, draftCount(tab))
}

func TestOnlyAFormThatTookEffectIsConfirmedToTheBrowser(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada, key := s.As(st.Admin), rand.Text()
	send := func(path, do string) string {
		return post(s, ada.Token, libraryHome+"/edit", "once", key, "draft", newDocument, "base", ada.Revision(), "path", path, "content", "a\n", "do", do).Header.Get("Set-Cookie")
	}
	require.Empty(t, send("docs/a.md", "preview"))
	require.Empty(t, send("docs/style.md", "propose"))
	for range 2 {
		require.Contains(t, send("docs/a.md", "propose"), "anteroom-saved="+key+";")
	}
}

func TestAReasonThatComesTooLateIsNotConfirmed(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada := s.As(st.Admin)
	p := s.Agent(st.Contributor).Publish("docs", "A change", st.Files{"docs/a.md": "a\n"})
	challenge := regexp.MustCompile(`name="challenge" value="(.+?)"`).FindStringSubmatch(s.Do(ada.Token, http.MethodGet, pathOf(s, p)+"/confirmation?action=reject", "").Body)[1]
	send := func(address, reason string, fields ...string) st.Answer {
		return post(s, ada.Token, address, append(fields, "once", rand.Text(), "draft", "/", "reason", reason)...)
	}
	for address, fields := range map[string][]string{
		libraryHome + "/recalls":     {"path", "docs/style.md", "revision", ada.Revision()},
		pathOf(s, p) + "/conclusion": {"action", "reject", "challenge", challenge},
	} {
		for range 2 {
			require.Contains(t, send(address, " The first ", fields...).Header.Get("Set-Cookie"), "anteroom-saved=", address)
		}
		late := send(address, "The second", fields...)
		require.Empty(t, late.Header.Get("Set-Cookie"), address)
		require.Contains(t, late.Body, "reason was not saved", address)
		require.Contains(t, late.Body, "The second", address)
	}
	require.Equal(t, http.StatusBadRequest, send("/rejections", "For no proposal").Status)
	require.NotEqual(t, http.StatusSeeOther, send(libraryHome+"/reverts?view=odd", "", "commit", ada.Revision(), "path", "docs/absent.md").Status)
}

func TestSigningOutLeavesNoUnsentCommentInTheBrowser(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	tab := signedIn(t, s, st.Admin)
	tab.Go(s.Agent(st.Contributor).Publish("docs", "A change", st.Files{"docs/a.md": "a\n"}).ReviewURL)
	tab.Click("#f-1 .composer summary")
	tab.Fill("#f-1 textarea", "Private")
	tab.Click(".who button:last-child")
	tab.WaitText("h1", "Sign in")
	require.NotContains(t, browsertest.Eval[string](tab, "JSON.stringify([localStorage, sessionStorage])"), "Private")
}

func TestAFormThatIsSentAgainShowsItsTextOnlyToItsSender(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada := s.As(st.Admin)
	p := ada.Publish("docs", "A change", st.Files{"docs/a.md": "a\n"})
	for _, address := range []string{libraryHome + "/edit", pathOf(s, p) + "/comments", "/reviews/00/comments"} {
		for token, status := range map[string]int{"": http.StatusUnauthorized, s.Token(st.OtherAdmin): http.StatusForbidden} {
			answer := post(s, token, address, "once", rand.Text(), "sender", st.Admin, "base", ada.Revision(), "path", "docs/private.md", "content", "Private", "body", "Private")
			require.Equal(t, status, answer.Status, address)
			require.NotContains(t, strings.ToLower(answer.Body), "private", address)
			require.NotContains(t, answer.Body, st.Admin, address)
		}
	}
	require.Empty(t, commentsOn(t, ada, p))
	require.Contains(t, post(s, ada.Token, "/reviews/00/comments", "sender", st.Admin, "body", "Private").Body, "Private")
}

func TestWithoutScriptASignInThatRanOutLosesNothing(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	tab := signedIn(t, s, st.Contributor)
	tab.DisableScripts()
	tab.Go(s.URL + newDocument)
	tab.Fill("[name=content]", "An hour's work")
	tab.Fill("[name=path]", "docs/work.md")
	tab.DeleteCookie(s.URL, "anteroom") // as time does
	tab.Click("button[value=propose]")
	tab.WaitText("main", "Keep this tab open")
	tab.Wait("form[target=_blank]")
	signInAs(t, s, tab.Another(), st.Contributor)
	tab.Reload()
	tab.WaitText("main", "An hour's work")
	require.Len(t, proposalsOf(t, s.As(st.Admin)), 2)
}

func TestAfterSignOutGoingBackShowsNothingPrivate(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	tab := signedIn(t, s, st.Admin)
	addresses := []string{st.Base + "/files/docs/style.md", libraryHome + "/files/docs/releasing.md", newDocument}
	for _, address := range append(addresses, st.Base+"/files/docs/pipeline.png") {
		require.Contains(t, s.Do(s.Token(st.Admin), http.MethodGet, address, "").Header.Get("Cache-Control"), "no-store")
	}
	for _, address := range addresses {
		require.Equal(t, http.StatusOK, tab.Go(s.URL+address))
	}
	tab.Fill("[name=content]", "Private")
	tab.Go(s.URL + "/")
	tab.Click(".who button:last-child")
	tab.WaitText("h1", "Sign in")
	require.Zero(t, draftCount(tab))
	tab.Back()
	tab.Until(`location.pathname === "/"`)
	for i := range addresses {
		address := addresses[len(addresses)-1-i]
		tab.Back()
		tab.Until(`location.href === "` + s.URL + address + `" && /sign in/i.test(document.body.innerText)`)
	}
}

func TestTheNextPersonDoesNotFindTheLastOnesTextByGoingBack(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	tab := signedIn(t, s, st.Admin)
	tab.DisableScripts() // so it is the browser that remembers
	tab.Go(s.URL + newDocument)
	tab.Fill("[name=content]", "Private")
	tab.Go(s.URL + "/")
	other := tab.Another()
	other.Go(s.URL + "/")
	other.Click(".who button:last-child")
	other.WaitText("h1", "Sign in")
	signInAs(t, s, other, st.Contributor)
	tab.Back()
	require.Empty(t, tab.Text("[name=content]"))
}
