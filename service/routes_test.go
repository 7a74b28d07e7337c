package service_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	st "anteroom/service/internal/testkit/servicetest"
)

var parameter = regexp.MustCompile(`\{(\w+)[.]*\}`)

// holdings starts a service whose first tenant has one of everything that a route can name.
func holdings(t *testing.T) (*st.Service, map[string]string) {
	s := st.Start(t, st.WithExecution(st.Options{}))
	ada, ctx := s.As(st.Admin), t.Context()
	cory, agent := s.As(st.Contributor), s.Agent(st.Contributor)
	decided := ada.Land("docs", st.Files{"docs/a.md": "accepted\n", "docs/bad.md": "recalled\n"}).Receipt.Proposal
	p := agent.Publish("docs", "Open", st.Files{"docs/a.md": "proposed\n"})
	for _, subject := range []string{"ci", "bot"} {
		st.Must(ada.Client.PutMember(ctx, st.Tenant, subject, api.PutMember{Role: "reader", Service: true}))(t)
	}
	return s, map[string]string{
		"subject": "ci", "recall": st.Must(ada.Recall(ctx, api.CreateRecall{Path: "docs/bad.md", Reason: "Wrong"}))(t).ID,
		"tenant": st.Tenant, "repository": st.Repository, "path": "docs/a.md", "proposal": p.ID, "decided": decided, "review": ada.Approve(p).ID, "asset": "x", "project": "docs",
		"run":     st.Must(agent.RequestRun(ctx, p.ID, api.CreateRun{Head: p.Head, Command: []string{"true"}}))(t).ID,
		"comment": st.Must(agent.Comment(ctx, p.ID, api.CreateComment{Body: "Ready."}))(t).ID,
		"token":   st.Must(cory.CreateToken(ctx, api.CreateToken{Name: "Laptop", Projects: []string{"docs"}}))(t).ID,
	}
}

func fill(pattern string, values map[string]string) string {
	return parameter.ReplaceAllStringFunc(pattern, func(p string) string { return values[strings.Trim(p, "{.}")] })
}

func ask(s *st.Service, row routeallow.Route, token string, values map[string]string) st.Answer {
	return s.Do(token, row.Method, fill(row.Pattern, values), "")
}

func TestNoRouteTakesAnInvalidCredential(t *testing.T) {
	t.Parallel()
	s, ours := holdings(t)
	past := identity.NewIssuer(s.Config)
	past.Now = func() time.Time { return time.Now().Add(-2 * time.Hour) }
	revoked := s.As(st.Admin)
	require.NoError(t, revoked.Client.RevokeOwnToken(t.Context()))
	s.Restart()
	_, link, _ := strings.Cut(st.Must(s.Issuer.Link(st.Admin, 0))(t).Bearer, "=")
	invalid := []string{"", "x", revoked.Token, st.Must(past.Human(st.Admin, 0))(t).Bearer, link, s.Config.HumanSecret.Reveal(), st.Start(t, st.Options{}).Token(st.Admin)}

	for _, row := range routeallow.Table() {
		if row.Audience.Has(routeallow.Anyone) {
			require.Regexp(t, `^/(sign-in|assets|\.well-known/oauth-|oauth/(register|device_authorization|token|revoke)$)`, row.Pattern, "nothing else is open to all")
			continue
		}
		for i, token := range invalid {
			require.Equal(t, http.StatusUnauthorized, ask(s, row, token, ours).Status, "%s with invalid token %d", row.Operation, i)
		}
	}
}

func TestAnotherTenantsIdsLookInvented(t *testing.T) {
	t.Parallel()
	s, ours := holdings(t)
	agent := st.Must(s.Issuer.Agent(identity.Grant{Subject: st.Stranger, Tenant: "rival", Repository: st.Repository, Projects: []string{"docs"}}))(t).Bearer
	formKey := regexp.MustCompile(`name="once" value="\w+"`)
	anonymous := func(a st.Answer) string {
		return formKey.ReplaceAllString(strings.ReplaceAll(a.Body, a.Header.Get("X-Request-Id"), ""), "")
	}
	tried := 0
	for _, row := range routeallow.Table() {
		for kind, token := range map[routeallow.Audience]string{routeallow.Human: s.Token(st.Stranger), routeallow.Agent: agent} {
			for _, tenant := range []string{st.Tenant, "rival"} {
				byID := regexp.MustCompile(`\{(proposal|review|run|token|path)`).MatchString(row.Pattern)
				if !row.Audience.Has(kind) || !byID && (tenant == "rival" || !strings.Contains(row.Pattern, "{tenant}")) {
					continue
				}
				genuine, invented := map[string]string{}, map[string]string{}
				for name, value := range ours {
					genuine[name], invented[name] = value, value[:len(value)-1]+"z"
				}
				if genuine["tenant"] = tenant; tenant == "rival" {
					invented["tenant"], invented["repository"] = tenant, st.Repository
				}
				got, control := ask(s, row, token, genuine), ask(s, row, token, invented)
				require.Equal(t, anonymous(control), anonymous(got), row.Operation)
				// In their own tenant, they may hear first that an empty body will not do.
				require.True(t, got.Status == http.StatusNotFound || tenant == "rival" && got.Status == http.StatusBadRequest, "%s: %d", row.Operation, got.Status)
				tried++
			}
		}
	}
	require.Greater(t, tried, 100)

	ada, sam := s.As(st.Admin), s.Client(agent).Repository("rival", st.Repository)
	file := st.Must(ada.Read(t.Context(), "docs/a.md", ""))(t)
	p := st.Must(ada.Proposal(t.Context(), ours["proposal"]))(t)
	for _, hash := range []string{file.Revision, file.Blob, p.Head} {
		st.Refused(sam.Read(t.Context(), "docs/a.md", hash))(t, projection.NotFound)
	}
	pending := st.Must(ada.Client.Review(ours["review"]).Get(t.Context()))(t).Files[0].After
	for _, hash := range []string{pending, p.Head} {
		st.Refused(s.Agent(st.Admin).Read(t.Context(), "docs/a.md", hash))(t, projection.NotFound)
	}
}

func TestARoleCapsItsAgentsAtOnce(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	agent := s.Agent(st.Contributor)
	agent.Publish("docs", "Allowed", st.Files{"docs/a.md": "a\n"})
	in := api.CreateProposal{Project: "docs", Title: "Refused", Files: st.Edits(st.Files{"docs/b.md": "b\n"})}

	s.Options.Tenant = st.Fields{"members": []st.Fields{{"subject": st.Contributor, "role": "reader"}, {"subject": st.OtherAdmin, "role": "admin"}}}
	s.Restart()
	st.Refused(agent.Propose(t.Context(), in))(t, projection.Forbidden)
	st.Refused(s.As(st.Admin).Get(t.Context()))(t, projection.NotFound) // the allowlist alone opens no tenant
}
