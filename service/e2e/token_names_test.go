//go:build linux || darwin

package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestTokensForWhatTheTenantsFileDoesNotShow(t *testing.T) {
	t.Parallel()
	s, ctx := st.Start(t, st.Options{Binary: true}), t.Context()
	ada := s.As(st.Admin)
	st.Must(ada.Client.PutMember(ctx, st.Tenant, "ci", api.PutMember{Role: "reader", Service: true}))(t)
	st.Must(ada.Client.PutMember(ctx, st.Tenant, "bo@example.test", api.PutMember{Role: "contributor"}))(t)
	ada.Land("docs", st.Files{"docs/web/a.md": "a\n"})
	in := api.CreateToken{Name: "Build", Subject: "ci", Projects: []string{"web"}}
	require.Equal(t, "projects", st.Refused(ada.CreateToken(ctx, in))(t, projection.InvalidRequest).Field)
	ada.Land(api.RulesProject, st.Files{".anteroom/rules.yaml": "projects:\n  web:\n    paths: [docs/web/]\n"})

	const agentOf = "token --kind agent --tenant acme --repository handbook --project web --subject "
	for _, subject := range []string{"ci", "bo@example.test", st.Contributor} {
		token, warning := operate(t, s, 0, strings.Fields(agentOf+subject)...)
		require.Empty(t, warning)
		require.Equal(t, "a\n", s.With(token).Text("docs/web/a.md"))
	}
	_, warning := operate(t, s, 0, "token", "--link", "--subject", "bo@example.test")
	require.Empty(t, warning)
	for command, want := range map[string]string{
		"token --link --subject ci": "never signs in", "token --kind human --subject ci": "never signs in", agentOf + "ci --operations read,propose": "can propose",
	} {
		token, refusal := operate(t, s, 2, strings.Fields(command)...)
		require.Empty(t, token)
		require.Contains(t, refusal, want)
	}
	form := func(token, path string, values url.Values) st.Answer {
		return s.Do(token, http.MethodPost, path, values.Encode(), "Content-Type", "application/x-www-form-urlencoded", "Origin", s.URL)
	}
	unchecked := form("", "/sign-in", url.Values{"token": {st.Must(s.Issuer.Link("ci", 0))(t).Bearer}})
	require.Empty(t, unchecked.Header.Get("Set-Cookie"))
	require.Contains(t, unchecked.Body, "never signs in")

	st.Refused(s.As(st.Reviewer).CreateToken(ctx, in))(t, projection.Forbidden)
	issued := st.Must(ada.CreateToken(ctx, in))(t)
	require.Equal(t, []any{"ci", st.Admin, []string{"read"}}, []any{issued.Subject, issued.CreatedBy, issued.Operations})
	require.Equal(t, "a\n", s.With(issued.Bearer).Text("docs/web/a.md"))
	require.NoError(t, s.As(st.OtherAdmin).RevokeToken(ctx, issued.ID))
	st.Refused(s.With(issued.Bearer).Get(ctx))(t, projection.Unauthenticated)

	page := form(ada.Token, "/access/acme/handbook/tokens", url.Values{"name": {"Deploy"}, "subject": {"ci"}, "may": {"read"}, "days": {"1"}, "project": {"web"}})
	require.Equal(t, http.StatusCreated, page.Status)
	require.Contains(t, page.Body, `<option value="ci"`)
	require.NoError(t, ada.Client.RemoveMember(ctx, st.Tenant, "ci"))
	st.Must(ada.Client.PutMember(ctx, st.Tenant, "ci", api.PutMember{Role: "reader", Service: true}))(t)
	newest := st.Must(ada.Tokens(ctx, api.Page{}))(t).Tokens[0]
	require.Equal(t, []any{"Deploy", "ci", api.TokenOwnerRemoved}, []any{newest.Name, newest.Subject, newest.State})
}

func TestATokenBeforeTheReloadThatAddsItsOwnerDrawsAWarning(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{Binary: true})
	s.Options.Tenant = st.Fields{"members": []st.Fields{{"subject": st.Admin, "role": "admin"}, {"subject": "bo@example.test", "role": "reader"}}}
	for _, kind := range []string{"--link", "--kind agent --tenant acme --repository handbook --project docs --operations read"} {
		_, warning := operate(t, s, 0, strings.Fields("token --subject bo@example.test "+kind)...)
		require.Contains(t, warning, "anteroom reload")
		_, warning = operate(t, s, 0, strings.Fields("token --subject "+st.Admin+" "+kind)...)
		require.Empty(t, warning)
	}
}
