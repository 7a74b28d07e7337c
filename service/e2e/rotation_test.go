//go:build linux || darwin

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestEverySecretIsRotatedWithoutStoppingAnybody(t *testing.T) {
	t.Parallel()
	s, ctx := st.Prepare(t, st.Options{Binary: true, Env: map[string]string{}}), t.Context()
	kinds := []string{"HUMAN", "AGENT", "HEALTH", "RUNNER"}
	replaceSecrets := func() {
		for _, kind := range kinds {
			name, file := "ANTEROOM_"+kind+"_SECRET", filepath.Join(s.Dir, rand.Text())
			require.NoError(t, os.WriteFile(file, []byte(rand.Text()+rand.Text()+"\r\n"), 0o600))
			s.Options.Env[name+"_FILE"], s.Options.Env[name+"_PREVIOUS_FILE"] = file, s.Options.Env[name+"_FILE"]
		}
	}
	token := func(flags string) string {
		out, _ := operate(t, s, 0, strings.Fields("token "+flags)...)
		return strings.TrimSpace(out)
	}
	signIn := func(link string) string {
		answer := s.Do("", http.MethodPost, "/sign-in", "token="+url.QueryEscape(link), "Content-Type", "application/x-www-form-urlencoded", "Origin", s.URL)
		return st.Must(http.ParseSetCookie(answer.Header.Get("Set-Cookie")))(t).Value
	}
	issue := func() map[string]string {
		return map[string]string{
			"human":   token("--kind human --subject " + st.Admin),
			"agent":   token("--kind agent --subject " + st.Contributor + " --tenant acme --repository handbook --project docs"),
			"runner":  token("--kind runner --subject builder --tenant acme"),
			"sign-in": signIn(token("--link --subject " + st.Reader)),
			"page":    st.Must(s.As(st.Reviewer).CreateToken(ctx, api.CreateToken{Name: "Laptop", Projects: []string{"docs"}}))(t).Bearer,
			"health":  s.Config.HealthSecret.Reveal(),
		}
	}
	requireAccepted := func(want bool, all map[string]string) {
		for kind, bearer := range all {
			path := map[bool]string{true: "/api/health", false: "/api/v1/me"}[kind == "health"]
			require.Equal(t, want, s.Do(bearer, http.MethodGet, path, "").Status != http.StatusUnauthorized, kind)
		}
	}
	states := func() map[string]int {
		var list api.TokenList
		require.NoError(t, json.Unmarshal([]byte(token("--list --json")), &list))
		counts := map[string]int{}
		for _, token := range list.Tokens {
			counts[string(token.State)+map[bool]string{true: " on previous"}[token.PreviousSecret]]++
		}
		return counts
	}
	const each = 7 // issue's five tokens, the person's that made the one from the page, and one more in each round

	replaceSecrets()
	s.Start()
	old, link, ada := issue(), token("--link --subject "+st.Reader), s.As(st.Admin)
	requireAccepted(true, old)
	review := ada.Client.Review(ada.Approve(s.With(old["agent"]).Publish("docs", "Under way", st.Files{"docs/a.md": "a\n"})).ID)
	challenge, oldEnviron := st.Must(review.Challenge(ctx, api.Accept))(t), s.Environ()

	s.Stop()
	replaceSecrets()
	s.Start()
	require.Equal(t, map[string]int{"active on previous": each}, states())
	require.False(t, st.Must(ada.Tokens(ctx, api.Page{}))(t).Tokens[1].LastUsedAt.IsZero())
	requireAccepted(true, old)
	st.Must(review.Accept(ctx, challenge.Challenge))(t)
	verify := s.Command("verify")
	verify.Env = oldEnviron
	require.NoError(t, verify.Run(), "an operator whose shell has the old secrets")
	fresh := issue()
	fresh["the old link's sign-in"] = signIn(link)
	requireAccepted(true, fresh)
	_, warning := operate(t, s, 0, "token", "--list")
	require.Contains(t, warning, "would end 7 active tokens")

	for _, kind := range kinds {
		delete(s.Options.Env, "ANTEROOM_"+kind+"_SECRET_PREVIOUS_FILE")
	}
	s.Restart()
	requireAccepted(false, old)
	requireAccepted(true, fresh)
	require.Equal(t, map[string]int{"secret_dropped": each, "active": each}, states())
}

func TestLastUseIsStoredAtShutdown(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{Binary: true})
	agent, ada := s.Agent(st.Contributor), s.As(st.Admin)
	listed := func() api.Token { return st.Must(ada.Tokens(t.Context(), api.Page{}))(t).Tokens[0] }
	agent.Revision()
	first := listed()
	st.Eventually(t, "a later use", func() bool { agent.Revision(); return listed().LastUsedAt.After(first.LastUsedAt) })
	last := listed()
	s.Restart()
	require.Equal(t, last, listed())
}
