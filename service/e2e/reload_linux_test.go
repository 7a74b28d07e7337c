package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/testkit/gittest"
	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

const newcomer = "jo@example.test"

func listedMembers(more ...string) []st.Fields {
	all := []st.Fields{{"subject": st.Admin, "role": "admin"}, {"subject": st.Reader, "role": "reader"}}
	for _, subject := range more {
		all = append(all, st.Fields{"subject": subject, "role": "contributor"})
	}
	return all
}

// startConfined starts the real binary under Landlock.
func startConfined(t *testing.T, s *st.Service) *st.Service {
	s.Options.Binary = true
	s.Start()
	if d := st.Must(s.Client(s.HealthSecret).Diagnostics(t.Context()))(t); d.Confinement.ABI < 4 {
		needtest.Missing(t, "the kernel has no Landlock that knows ports")
	}
	return s
}

// runOnFiles writes the files as the options now stand, and runs a command that must end with status.
func runOnFiles(t *testing.T, s *st.Service, status int, args ...string) string {
	t.Helper()
	cmd := s.Command(args...)
	output, _ := cmd.CombinedOutput()
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%s", output)
	return string(output)
}

// replaceFile puts a new file in the place of one, as editors and secret stores do.
func replaceFile(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path+".new", []byte(content), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
	return path
}

func TestALeaverIsNoticedAndThenGone(t *testing.T) {
	t.Parallel()
	s := startConfined(t, st.Prepare(t, st.Options{Tenant: st.Fields{"members": listedMembers(st.Contributor)}}))
	leaver, ctx := s.Agent(st.Contributor), t.Context()
	require.Regexp(t, `Tenants file +It is what is running`, runOnFiles(t, s, 0, "status"))
	require.Regexp(t, `ok +tenants file`, runOnFiles(t, s, 0, "doctor"))

	s.Options.Tenant["members"] = listedMembers(newcomer)
	const removed = "acme: member " + st.Contributor + " removed"
	require.Regexp(t, `(?s)It differs from what is running. Run "anteroom reload".*`+removed, runOnFiles(t, s, 0, "status"))
	require.Regexp(t, `warning +tenants file +`+removed, runOnFiles(t, s, 0, "doctor"))
	probe := s.Do(s.HealthSecret, http.MethodGet, "/api/v1/diagnostics/isolation", "").Body
	require.Contains(t, probe, `"tenants_file":"differs"`)
	require.NotContains(t, probe, "example.test")
	st.Must(leaver.Get(ctx))(t)

	require.Equal(t, "Reloaded, with 2 changes:\n  "+removed+"\n  acme: member "+newcomer+" added (contributor)\n", runOnFiles(t, s, 0, "reload"))
	_, err := leaver.Get(ctx)
	require.Error(t, err)
	s.As(newcomer).Publish("docs", "First", st.Files{"docs/a.md": "a\n"})
	require.Equal(t, "Reloaded; nothing has changed.\n", runOnFiles(t, s, 0, "reload"))
	require.Contains(t, runOnFiles(t, s, 1, "reload", "--wait", "1ms"), "still has what is running")
	require.Contains(t, runOnFiles(t, s, 0, "status", "--json"), `"tenants_file":"current"`)

	require.Contains(t, s.Do(s.Token(st.Admin), http.MethodGet, "/api/v1/tenants/acme/repositories/handbook/audit", "").Body, "member "+st.Contributor+" removed; member")
	require.NotContains(t, s.Do(s.Token(st.Stranger), http.MethodGet, "/api/v1/tenants/rival/repositories/handbook/audit", "").Body, "reloaded")
	require.Contains(t, s.Do(s.HealthSecret, http.MethodGet, "/metrics", "").Body, `anteroom_reloads_total{outcome="applied"} 1`)
}

func TestARefusedFileChangesNothing(t *testing.T) {
	t.Parallel()
	s := startConfined(t, st.Prepare(t, st.WithExecution(st.Options{Remote: gittest.NewServer(t)})))
	elsewhere := st.RemoteFields(s.Options.Remote)
	elsewhere["credential"] = st.Fields{"token_file": replaceFile(t, filepath.Join(t.TempDir(), "token"), "a-token-elsewhere")}
	anotherPort := st.Fields{"remote": gittest.NewServer(t).URL}
	badCheck := st.Fields{"checks": []st.Fields{{"name": "lint", "command": []string{"sh"}, "backend": "nothing"}}}
	for want, c := range map[string]struct{ tenant, repository st.Fields }{
		`(?s)line \d+.*outside_changes.*did you mean limits`:                {st.Fields{"limit": 1}, st.Fields{"outside_changes": "never"}},
		`checks\[0\]\): could never run`:                                    {st.Fields{"runs": badCheck}, nil},
		`the remote of acme/handbook\): needs a restart: it is on port \d+`: {st.Fields{}, anotherPort},
		`token_file\): names a file that needs a restart`:                   {st.Fields{}, elsewhere},
	} {
		c.tenant["members"] = listedMembers(newcomer)
		s.Options.Tenant, s.Options.Repository = c.tenant, c.repository
		require.Regexp(t, want, runOnFiles(t, s, 2, "reload"))
		require.Regexp(t, want, runOnFiles(t, s, 0, "status"))
		st.Must(s.As(st.Contributor).Get(t.Context()))(t)
		st.Refused(s.As(newcomer).Get(t.Context()))(t, projection.NotFound)
	}
	operator := st.Must(s.Issuer.Operator())(t).Bearer
	require.Equal(t, projection.InvalidConfiguration, s.Do(operator, http.MethodPost, "/api/v1/reload", "").Problem.Code)
	require.Contains(t, s.Do(s.HealthSecret, http.MethodGet, "/metrics", "").Body, "anteroom_last_reload_refused 1")
}

func TestAHangupReloadsAndLogsItsFaults(t *testing.T) {
	t.Parallel()
	s := startConfined(t, st.Prepare(t, st.Options{}))
	hangUp := func(logged string) {
		s.Environ()
		require.NoError(t, syscall.Kill(s.Pid(), syscall.SIGHUP))
		st.Eventually(t, logged, func() bool { return strings.Contains(s.Log(), logged) })
	}
	s.Options.Tenant = st.Fields{"members": listedMembers(newcomer), "limit": 1}
	hangUp("did you mean limits")
	require.Regexp(t, `warning +tenants file +It differs`, runOnFiles(t, s, 2, "doctor"))
	st.Refused(s.As(newcomer).Get(t.Context()))(t, projection.NotFound)

	s.Options.Tenant = st.Fields{"members": listedMembers(newcomer)}
	s.Options.MoreRepositories = []st.Fields{{"id": "wiki"}}
	hangUp("the tenants file was reloaded")
	st.Must(s.As(newcomer).Client.Repository(st.Tenant, "wiki").Get(t.Context()))(t)
	require.Equal(t, 3, st.Must(s.Client(s.HealthSecret).Diagnostics(t.Context()))(t).Repositories[api.RepositoryReady])
}

func TestARotatedCredentialIsUsedAndHidden(t *testing.T) {
	t.Parallel()
	const expired = "an-expired-credential"
	forge := gittest.NewServer(t)
	replaceFile(t, forge.TokenFile, expired)
	s := startConfined(t, st.Prepare(t, st.Options{Remote: forge}))
	ada := s.As(st.Admin)
	_, err := ada.Refresh(t.Context())
	require.Error(t, err)

	replaceFile(t, forge.TokenFile, forge.Token)
	require.Contains(t, runOnFiles(t, s, 0, "reload"), "acme/handbook: credential changed")
	st.Must(ada.Refresh(t.Context()))(t)
	require.Equal(t, ada.Land("docs", st.Files{"docs/a.md": "a\n"}).Commit, forge.Refs()[gittest.Main])

	for _, secret := range []string{expired, forge.Token} {
		problem := st.Refused(ada.Propose(t.Context(), api.CreateProposal{Project: "docs", Title: "T", Files: st.Edits(st.Files{secret: "a"})}))(t, projection.OutOfScope)
		require.Contains(t, problem.Detail, "[redacted]")
		s.Options.Tenant = st.Fields{secret: 1}
		require.NotContains(t, runOnFiles(t, s, 2, "reload")+runOnFiles(t, s, 0, "status")+s.Log(), secret)
	}
}

func TestATenantsFileInAHomeIsNotReadAgain(t *testing.T) {
	t.Parallel()
	s := st.Prepare(t, st.Options{})
	s.Options.Env = map[string]string{"HOME": s.Dir}
	startConfined(t, s)
	require.Equal(t, []api.Readable{api.ReadsDataRoot}, st.Must(s.Client(s.HealthSecret).Diagnostics(t.Context()))(t).Readable)
	require.Regexp(t, `(?s)warning +reload +unavailable.*a home.*Move the file.*ok +tenants file`, runOnFiles(t, s, 0, "doctor"))

	s.Options.Tenant = st.Fields{"members": listedMembers(newcomer)}
	require.Regexp(t, `a home.*Move the file`, runOnFiles(t, s, 2, "reload"))
	require.Contains(t, runOnFiles(t, s, 0, "status"), "It differs from what is running. Restart the service.")
}

func TestAServiceThatReadsACopyIsFoundOut(t *testing.T) {
	t.Parallel()
	s := startConfined(t, st.Prepare(t, st.Options{}))
	edited := strings.Replace(string(st.Must(os.ReadFile(s.Config.TenantsFile))(t)), st.Reader, newcomer, 1)
	s.Options.Env = map[string]string{"ANTEROOM_TENANTS_FILE": replaceFile(t, filepath.Join(t.TempDir(), "tenants.yaml"), edited)}
	require.Contains(t, runOnFiles(t, s, 0, "status"), "reads another copy")
	require.Contains(t, runOnFiles(t, s, 0, "reload"), "reads another copy")
}

func TestACertificateIsRenewedBehindALinkInAHome(t *testing.T) {
	t.Parallel()
	s, home := st.Prepare(t, st.Options{TLS: true}), t.TempDir()
	s.Options.Env = map[string]string{"HOME": home}
	for variable, name := range map[string]string{"ANTEROOM_TLS_CERT_FILE": "cert.pem", "ANTEROOM_TLS_KEY_FILE": "key.pem"} {
		s.Options.Env[variable] = filepath.Join(home, name)
		require.NoError(t, os.Symlink(filepath.Join(s.Dir, "tls", name), filepath.Join(home, name)))
	}
	// The usual tenants file's folder has the certificate's below it.
	s.Environ()
	s.Options.Env["ANTEROOM_TENANTS_FILE"] = filepath.Join(home, "tenants.yaml")
	require.NoError(t, os.Rename(filepath.Join(s.Dir, "tenants.yaml"), filepath.Join(home, "tenants.yaml")))
	startConfined(t, s)

	s.HTTP = st.NewHTTPClient(s.RenewCertificate())
	st.Eventually(t, "the new certificate", func() bool { _, err := s.Client(s.HealthSecret).Diagnostics(t.Context()); return err == nil })
}

func TestACertificateInAHomeSaysThatItNeedsARestart(t *testing.T) {
	t.Parallel()
	s := st.Prepare(t, st.Options{TLS: true})
	s.Options.Env = map[string]string{"HOME": filepath.Dir(s.CAFile)}
	startConfined(t, s)
	s.RenewCertificate()
	st.Eventually(t, "the cause", func() bool {
		s.Do(s.HealthSecret, http.MethodGet, "/metrics", "") // it has the certificate's expiry
		return strings.Contains(s.Log(), "the certificate's file needs a restart")
	})
}
