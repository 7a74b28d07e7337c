package e2e

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

const onlyRival = "tenants: [{id: rival, members: [{subject: " + st.Stranger + ", role: admin}], repositories: [{id: handbook}]}]"

func TestAStartThatCannotListenRemovesNobody(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{Binary: true})
	st.Must(s.As(st.Admin).Client.PutMember(t.Context(), st.Tenant, newcomer, api.PutMember{Role: "reader"}))(t)
	added, listed := s.As(newcomer), s.Agent(st.Contributor)
	s.Stop()

	taken := st.Must(net.Listen("tcp", st.Must(url.Parse(s.URL))(t).Host))(t)
	s.Options.TenantsFile = onlyRival
	require.Contains(t, runOnFiles(t, s, 1, "serve"), "ANTEROOM_LISTEN")
	require.NoError(t, taken.Close())

	s.Options.TenantsFile = ""
	s.Start()
	st.Must(added.Get(t.Context()))(t)
	st.Must(listed.Get(t.Context()))(t)
}

func TestAReloadSaysWhomItRemovesBeyondTheFile(t *testing.T) {
	t.Parallel()
	s := startConfined(t, st.Prepare(t, st.Options{Tenant: st.Fields{"members": listedMembers()}, Env: map[string]string{"ANTEROOM_LOG_LEVEL": "warn"}}))
	ada, ctx := s.As(st.Admin).Client, t.Context()
	for subject, service := range map[string]bool{newcomer: false, st.Contributor: false, "ci": true} {
		st.Must(ada.PutMember(ctx, st.Tenant, subject, api.PutMember{Role: "reader", Service: service}))(t)
	}
	jo, cory, ci := s.Agent(newcomer), s.Agent(st.Contributor), s.Agent("ci")

	s.Options.Tenant["members"] = listedMembers(newcomer, "ci")
	const account = "acme: service account ci removed"
	require.Contains(t, runOnFiles(t, s, 0, "status"), account)
	require.Contains(t, runOnFiles(t, s, 0, "reload"), account)
	st.Must(jo.Get(ctx))(t)
	st.Refused(ci.Get(ctx))(t, projection.Unauthenticated)

	s.Options.TenantsFile = onlyRival
	const tenant = "acme: tenant removed, and for good the members whom its admins added (1)"
	require.Contains(t, runOnFiles(t, s, 0, "status"), tenant)
	require.Contains(t, runOnFiles(t, s, 0, "reload"), tenant)
	st.Eventually(t, "a warning", func() bool { return strings.Contains(s.Log(), st.Contributor+": was reader") })

	s.Options.TenantsFile = ""
	runOnFiles(t, s, 0, "reload")
	st.Refused(jo.Get(ctx))(t, projection.Unauthenticated)
	st.Refused(cory.Get(ctx))(t, projection.Unauthenticated)
	st.Must(s.Agent(newcomer).Get(ctx))(t)
}

func TestAPushThatHangsKeepsNoLeaverIn(t *testing.T) {
	t.Parallel()
	forge, ctx := gittest.NewServer(t), t.Context()
	rotated := forge.AlsoAdmit()
	s := startConfined(t, st.Prepare(t, st.Options{
		Remote: forge, Tenant: st.Fields{"members": listedMembers(st.Contributor)}, Env: map[string]string{"ANTEROOM_REMOTE_TIMEOUT": "5m"},
	}))
	ada, leaver := s.As(st.Admin), s.Agent(st.Contributor)
	ada.Land("docs", st.Files{"docs/a.md": "a\n"})
	review := ada.Approve(ada.Publish("docs", "Slow", st.Files{"docs/b.md": "b\n"}))

	var work sync.WaitGroup
	defer work.Wait()
	pushing, answer := make(chan struct{}), make(chan struct{})
	defer close(answer)
	began := sync.OnceFunc(func() { close(pushing) })
	forge.Intercept(func(c *gittest.Call) gittest.Fault {
		if c.Step == gittest.Push {
			began()
			<-answer
		}
		return gittest.None
	})
	work.Go(func() { _, err := ada.TryConclude(ctx, review.ID, api.Accept); assert.NoError(t, err) })
	<-pushing

	replaceFile(t, forge.TokenFile, rotated)
	s.Options.Tenant["members"] = listedMembers(newcomer)
	reload := s.Command("reload")
	work.Go(func() { assert.NoError(t, reload.Run()) })
	st.Eventually(t, "the leaver is out", func() bool { _, err := leaver.Get(ctx); return err != nil })
	st.Refused(s.As(newcomer).Get(ctx))(t, projection.NotFound)
}

func TestRulesAndOpenReviewsFollowAReload(t *testing.T) {
	t.Parallel()
	o := st.WithExecution(st.Options{Tenant: st.Fields{"runs": st.Fields{"checks": []st.Fields{{"name": "lint", "command": []string{"true"}, "backend": "bubblewrap"}}}}})
	s, ctx := startConfined(t, st.Prepare(t, o)), t.Context()
	ada, cory := s.As(st.Admin), s.As(st.Contributor)
	ada.Land("docs", st.Files{"docs/web/A.md": "a\n", "docs/pay/B.md": "b\n"})
	ada.Land(api.RulesProject, st.Files{".anteroom/rules.yaml": `projects:
  web: {paths: [docs/], install: {docs/web/A.md: AGENTS.md, docs/pay/: .cursor/rules/}}
rules: [{paths: [skills/], checks: [lint]}]
`})
	agent := s.Agent(st.Reader, "web")
	plan := func() string {
		return s.Do(s.AgentToken(st.Reader, "web"), http.MethodGet, "/api/v1/tenants/acme/repositories/handbook/install?projects=web", "").Body
	}
	pay := ada.Approve(cory.Publish("web", "Pay", st.Files{"docs/pay/B.md": "B\n"}))
	skill := ada.Approve(cory.Publish("skills", "Skill", st.Files{"skills/a.md": "a\n"}))
	require.Contains(t, plan(), ".cursor/rules/B.md")

	s.Options.Tenant["runs"] = nil
	s.Options.Repository = st.Fields{"layout": st.Fields{"branch": "main", "projects": st.Fields{"docs": []string{"docs/web/"}, "skills": []string{"skills/"}}}}
	runOnFiles(t, s, 0, "reload")
	require.Contains(t, runOnFiles(t, s, 0, "status"), "1 asking for what the tenants file does not give")
	require.Regexp(t, `warning +rules .* 1 asking`, runOnFiles(t, s, 0, "doctor"))
	st.Refused(agent.Read(ctx, "docs/pay/B.md", ""))(t, projection.NotFound)
	require.Contains(t, plan(), "AGENTS.md")
	require.NotContains(t, plan(), "B.md")
	st.Refused(ada.TryConclude(ctx, pay.ID, api.Accept))(t, projection.OutOfScope)
	require.Contains(t, st.Refused(ada.TryConclude(ctx, skill.ID, api.Accept))(t, projection.ReviewIncomplete).Detail, "which this tenant does not have")

	s.Options.Repository = nil
	runOnFiles(t, s, 0, "reload")
	require.Contains(t, plan(), ".cursor/rules/B.md")
	st.Must(ada.TryConclude(ctx, pay.ID, api.Accept))(t)
	require.Equal(t, "B\n", agent.Text("docs/pay/B.md"))
}

func TestHangupsAndReloadsDoNotSpoilAShutdown(t *testing.T) {
	t.Parallel()
	s := startConfined(t, st.Prepare(t, st.Options{Remote: gittest.NewServer(t)}))
	operator, pid := s.Client(st.Must(s.Issuer.Operator())(t).Bearer), s.Pid()
	var reloads sync.WaitGroup
	for n := range 20 {
		s.Options.Repository = st.Fields{"outside_changes": []string{"serve", "review"}[n%2]}
		s.Options.MoreRepositories = []st.Fields{{"id": []string{"one", "two", "three"}[n%3]}}
		s.Environ()
		require.NoError(t, syscall.Kill(pid, syscall.SIGHUP))
		reloads.Go(func() { _, err := operator.Reload(t.Context()); assert.NoError(t, err) })
	}
	reloads.Wait()
	require.Equal(t, api.FileCurrent, st.Must(operator.PreviewReload(t.Context()))(t).State)

	s.Options.Repository, s.Options.MoreRepositories = nil, nil
	s.Environ()
	require.NoError(t, syscall.Kill(pid, syscall.SIGHUP))
	s.Stop()
}
