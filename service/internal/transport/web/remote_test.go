package web_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/browsertest"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAcceptingAgainstAFailingRemoteSaysWhyAndCanBeTriedAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil  func(*gittest.Server)
		shows  string
		toSend int // the clicks that it takes to try again
	}{
		"refuses": {
			func(remote *gittest.Server) { remote.Hook("pre-receive", "exit 1") },
			`The remote refused\s+A hook on the remote declined the push.*\s+This changed nothing`, 2,
		},
		"hangs": {
			func(remote *gittest.Server) {
				remote.Intercept(func(c *gittest.Call) gittest.Fault {
					return map[gittest.Step]gittest.Fault{gittest.Push: gittest.Hang}[c.Step]
				})
			},
			`has not confirmed whether it took the change.*\s+.*whole or not at all`, 1,
		},
		"is silent": {
			func(remote *gittest.Server) { remote.Always(gittest.Hang) },
			`did not answer in time\..*\s+This changed nothing`, 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			remote := gittest.NewServer(t)
			before := remote.Commit(gittest.Main, "Start", st.Files{"docs/first.md": "first\n"})
			s := st.Start(t, st.Options{Remote: remote})
			ada, p := s.As(st.Admin), s.Agent(st.Contributor).Publish("docs", "A change", st.Files{"docs/a.md": "a\n", "docs/b.md": "b\n"})
			review := ada.Approve(p, "docs/b.md")
			tab := signedIn(t, s, st.Admin)
			waitFor := func(timeout string) {
				if name != "refuses" {
					s.Options.Env = map[string]string{"ANTEROOM_REMOTE_TIMEOUT": timeout}
					s.Restart()
				}
			}
			waitFor("1s")
			tab.Go(p.ReviewURL + "/confirmation?action=accept")
			// A page that is about to leave answers no test.
			browsertest.Eval[chromedp.Void](tab, `addEventListener("submit", () => sessionStorage.said = sending.innerText)`)
			c.spoil(remote)
			tab.Click("button.primary")
			tab.WaitText("main", "The decisions on its files stay")
			// A busy machine may run out of time before it gets to the push.
			for tries := 0; name == "hangs" && tries < 10 && strings.Contains(tab.Text("#standing"), "changed nothing"); tries++ {
				browsertest.Eval[chromedp.Void](tab, "standing.remove()")
				tab.Click("main .primary")
			}
			require.Regexp(t, c.shows, tab.Text("main"))
			require.Contains(t, browsertest.Eval[string](tab, "sessionStorage.said"), "waits for its answer")
			if name == "hangs" {
				tab.Inspect("remote-hangs")
			}
			require.Equal(t, []string{before, before}, []string{ada.Revision(), remote.Git("rev-parse", "main")})
			now := st.Must(ada.Client.Review(review.ID).Get(t.Context()))(t)
			require.Equal(t, api.Published, now.Proposal.State)
			require.Equal(t, []api.Decision{api.Accept, api.Reject}, []api.Decision{now.Files[0].Decision, now.Files[1].Decision})

			remote.Heal()
			remote.Hook("pre-receive", "true")
			waitFor("1m")
			tab.Click("main .primary")
			if c.toSend == 2 {
				tab.Click("button.primary.accept")
			}
			tab.WaitText("main .badge", "accepted")
			require.Equal(t, before, remote.Git("rev-parse", "main^"))
			require.Equal(t, "docs/a.md\ndocs/first.md", remote.Git("ls-tree", "-r", "--name-only", "main"))
		})
	}
}
