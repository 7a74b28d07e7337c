package web_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/testkit/browsertest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestEveryFormThatPostsHasAKey(t *testing.T) {
	posting, forms := regexp.MustCompile(`(?s)<form [^>]*method="post".*?</form>`), 0
	for _, name := range st.Must(filepath.Glob("templates/*.html"))(t) {
		for _, form := range posting.FindAllString(string(st.Must(os.ReadFile(name))(t)), -1) {
			forms++
			require.Equal(t, 1, strings.Count(form, `template "once"`), "%s: %s", name, form)
		}
	}
	require.Greater(t, forms, 20)
}

var keyField, agentToken = regexp.MustCompile(`name="once" value="(\w+)"`), regexp.MustCompile(`ANTEROOM_TOKEN=(\S+)`)

func keyOf(t *testing.T, page st.Answer) string {
	found := keyField.FindStringSubmatch(page.Body)
	require.NotNil(t, found, page.Body)
	return found[1]
}

func commentsOn(t *testing.T, m st.Member, p api.Proposal) (bodies []string) {
	for _, c := range st.Must(m.Comments(t.Context(), p.ID, api.Page{}))(t).Comments {
		bodies = append(bodies, c.Body)
	}
	return bodies
}

func proposalsOf(t *testing.T, m st.Member) []api.Proposal {
	return st.Must(m.Proposals(t.Context(), client.ProposalFilter{}, api.Page{}))(t).Proposals
}

func TestTheSameFormTakesEffectOnceAndAnotherIsNotSwallowed(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, p := s.As(st.Admin), s.Agent(st.Contributor).Publish("docs", "A change", st.Files{"docs/a.md": "a\n"})
	page := func() string { return keyOf(t, s.Do(ada.Token, http.MethodGet, pathOf(s, p), "")) }
	comment := func(token, key, body string) st.Answer {
		return post(s, token, pathOf(s, p)+"/comments", "once", key, "body", body)
	}
	key := page()
	var places [8]string
	var all sync.WaitGroup
	for i := range places {
		all.Go(func() { places[i] = comment(ada.Token, key, "One").Header.Get("Location") })
	}
	all.Wait()
	for _, place := range places {
		require.Equal(t, places[0], place)
		require.Contains(t, place, pathOf(s, p))
	}
	comment(ada.Token, key, "Two")
	comment(s.Token(st.Reviewer), key, "Two")
	comment(ada.Token, page(), "One")
	require.Equal(t, http.StatusBadRequest, comment(ada.Token, "short", "Three").Status)
	require.Equal(t, []string{"One", "Two", "Two", "One"}, commentsOn(t, ada, p))
}

func TestAFormGoesOnWithoutItsConnectionAndItsRepeatGetsTheOutcome(t *testing.T) {
	t.Parallel()
	remote := gittest.NewServer(t)
	remote.Commit(gittest.Main, "Start", st.Files{"docs/first.md": "first\n"})
	s := st.Start(t, st.Options{Remote: remote})
	ada := s.As(st.Admin)
	fields := []string{"once", rand.Text(), "base", ada.Revision(), "path", "docs/a.md", "content", "a\n"}
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	first, drop := context.WithCancel(t.Context())
	release := make(chan struct{})
	remote.Intercept(func(c *gittest.Call) gittest.Fault {
		if c.Step == gittest.Push {
			drop()
			<-release
		}
		return gittest.None
	})
	r := st.Must(http.NewRequestWithContext(first, http.MethodPost, s.URL+libraryHome+"/edit", strings.NewReader(form.Encode())))(t)
	r.Header = http.Header{"Authorization": {"Bearer " + ada.Token}, "Content-Type": {"application/x-www-form-urlencoded"}}
	_, err := s.HTTP.Do(r) //nolint:bodyclose // there is no answer
	require.ErrorIs(t, err, context.Canceled)

	second := make(chan st.Answer)
	go func() { second <- post(s, ada.Token, libraryHome+"/edit", fields...) }()
	close(release)
	place, all := (<-second).Header.Get("Location"), proposalsOf(t, ada)
	require.Len(t, all, 1)
	require.Equal(t, pathOf(s, all[0]), place)

	s.Restart()
	require.Equal(t, place, post(s, ada.Token, libraryHome+"/edit", fields...).Header.Get("Location"))
	require.Len(t, proposalsOf(t, ada), 1)
}

func TestOnlyThePageThatUsedALinkGetsItsSignInAgain(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	link := st.Must(s.Issuer.Link(st.Admin, 0))(t).Bearer
	page := func() string { return keyOf(t, s.Do("", http.MethodGet, strings.TrimPrefix(link, s.URL), "")) }
	own, anothers := page(), page()
	jar := cookieOf(t, post(s, "", "/sign-in", "once", own, "token", link))
	for _, key := range []string{anothers, ""} {
		refused := post(s, "", "/sign-in", "once", key, "token", link)
		require.Equal(t, http.StatusUnauthorized, refused.Status)
		require.Empty(t, refused.Header.Get("Set-Cookie"))
	}
	require.Equal(t, jar, cookieOf(t, post(s, "", "/sign-in", "once", own, "token", link)))

	for range 2 { // the browser may hear only the second answer
		out := s.Do("", http.MethodPost, "/sign-out", "", "Cookie", jar, "Origin", s.URL)
		require.Equal(t, []string{"/sign-in", "anteroom=", `"cache", "storage"`}, []string{out.Header.Get("Location"), cookieOf(t, out), out.Header.Get("Clear-Site-Data")})
	}
	jar = cookieOf(t, post(s, "", "/sign-in", "once", own, "token", link))
	require.Equal(t, http.StatusUnauthorized, s.Do("", http.MethodGet, "/", "", "Cookie", jar).Status, "a repeat does not undo signing out")
}

func TestSigningOutFromTheSamePageEndsEachSignIn(t *testing.T) {
	t.Parallel()
	s, key := st.Start(t, st.Options{}), rand.Text()
	for range 2 {
		jar := cookieOf(t, post(s, "", "/sign-in", "token", st.Must(s.Issuer.Link(st.Admin, 0))(t).Bearer))
		s.Do("", http.MethodPost, "/sign-out", "once="+key, "Cookie", jar, "Origin", s.URL, "Content-Type", "application/x-www-form-urlencoded")
		require.Equal(t, http.StatusUnauthorized, s.Do("", http.MethodGet, "/", "", "Cookie", jar).Status)
	}
}

func TestAnUploadOrARevertMakesOneProposalAcrossARestart(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada, key := s.As(st.Admin), rand.Text()
	before := len(proposalsOf(t, ada))
	send := func() (places []string) {
		for _, answer := range []st.Answer{
			upload(t, s, ada.Token, "a.md", "one\n", "once", key, "path", "docs/"),
			upload(t, s, ada.Token, "a.md", "one\n", "once", key, "path", "docs/"), // with another boundary
			upload(t, s, ada.Token, "a.md", "two\n", "once", key, "path", "docs/"),
			upload(t, s, ada.Token, "b.md", "two\n", "once", key, "path", "docs/"),
			post(s, ada.Token, libraryHome+"/reverts", "once", key, "commit", ada.Revision(), "path", "docs/style.md"),
		} {
			require.Equal(t, http.StatusSeeOther, answer.Status, answer.Body)
			places = append(places, answer.Header.Get("Location"))
		}
		require.Len(t, proposalsOf(t, ada), before+4)
		return places
	}
	first := send()
	require.Equal(t, first[0], first[1])
	s.Restart()
	require.Equal(t, first, send())
}

func TestConsentIsGivenOnce(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	token, tool := s.Token(st.Admin), s.Register("A tool")
	allow := func(page st.Answer) url.Values {
		form := st.Ticked(page.Body)
		form["do"], form["once"] = []string{"allow"}, []string{keyOf(t, page)}
		return form
	}
	address := strings.TrimPrefix(tool.AuthCodeURL("state", oauth2.S256ChallengeOption(oauth2.GenerateVerifier())), s.URL)
	form := allow(s.Do(token, http.MethodGet, address, ""))
	back := s.PostForm(token, address, form).Header.Get("Location")
	require.Contains(t, back, "code=")
	require.Equal(t, back, s.PostForm(token, address, form).Header.Get("Location"))

	device := st.Must(tool.DeviceAuth(s.OAuthContext()))(t)
	form = allow(s.PostForm(token, "/device", url.Values{"user_code": {device.UserCode}}))
	form.Set("user_code", device.UserCode)
	for range 2 {
		require.Contains(t, s.PostForm(token, "/device", form).Body, "Access allowed")
	}
}

func TestAFormMakesOneTokenWhoseSecretIsNotStored(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada, key := s.As(st.Admin), rand.Text()
	create := func(token string) st.Answer {
		return post(s, token, "/access/acme/handbook/tokens", "once", key, "name", "Nightly", "days", "30", "project", "docs")
	}
	first := create(ada.Token)
	secret := agentToken.FindStringSubmatch(first.Body)[1]
	require.NotEqual(t, key, keyOf(t, first), "the next form is a new one")
	require.Contains(t, create(ada.Token).Body, secret)
	anotherSignIn := create(s.Token(st.Admin))
	s.Restart()
	for _, later := range []st.Answer{anotherSignIn, create(ada.Token)} {
		require.Contains(t, later.Body, "makes no second token")
		require.NotRegexp(t, agentToken, later.Body)
	}
	require.Len(t, st.Must(ada.Tokens(t.Context(), api.Page{}))(t).Tokens, 1)
	s.With(secret).Revision()
	require.NoError(t, filepath.WalkDir(s.DataRoot, func(name string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			require.NotContains(t, string(st.Must(os.ReadFile(name))(t)), secret)
		}
		return err
	}))
}

func TestAReloadDoesNotOfferATokenThatWasRevoked(t *testing.T) {
	t.Parallel()
	s := handbook(t, st.Options{})
	ada, key := s.As(st.Admin), rand.Text()
	create := func() string {
		return post(s, ada.Token, "/access/acme/handbook/tokens", "once", key, "name", "Nightly", "days", "30", "project", "docs").Body
	}
	require.Regexp(t, agentToken, create())
	post(s, ada.Token, "/access/acme/handbook/revocations", "token", st.Must(ada.Tokens(t.Context(), api.Page{}))(t).Tokens[0].ID)
	again := create()
	require.Contains(t, again, "no longer works:</strong> revoked")
	require.NotRegexp(t, agentToken, again)
}

func TestADoubleClickOnASlowNetworkActsOnce(t *testing.T) {
	t.Parallel()
	for _, scripts := range []bool{true, false} {
		s, tab := st.Start(t, st.Options{}), browsertest.Open(t)
		if !scripts {
			tab.DisableScripts()
		}
		twice := func(button, then string) {
			tab.Slow(300 * time.Millisecond)
			tab.DoubleClick(button)
			tab.Slow(0)
			tab.WaitText("main", then)
		}
		tab.Go(st.Must(s.Issuer.Link(st.Admin, 0))(t).Bearer)
		twice("button.primary", "Queue")
		tab.Go(s.URL + libraryHome + "/edit?folder=docs/a.md")
		tab.Fill("[name=content]", "# Once\n")
		twice("button[value=propose]", "Add a.md")
		tab.Wait("#review")
		require.Len(t, proposalsOf(t, s.As(st.Admin)), 1)
		for _, operation := range []string{"form.sign_in", "form.editor"} {
			require.GreaterOrEqual(t, strings.Count(s.Log(), operation), 2, "%s was sent twice", operation)
		}
	}
}
