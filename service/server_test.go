package service_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/api"
	"anteroom/service/internal/host/posture"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestARenewedCertificateIsServedWithoutARestart(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{TLS: true})
	trusted := func(ca []byte) bool {
		response, err := st.NewHTTPClient(ca).Get(s.URL + "/api/health")
		return err == nil && response.Body.Close() == nil
	}
	require.True(t, trusted(s.CA))
	renewed := s.RenewCertificate()
	st.Eventually(t, "the new certificate", func() bool { return trusted(renewed) })

	require.NoError(t, os.WriteFile(s.CAFile, []byte("half a renewal"), 0o600))
	st.Eventually(t, "a warning", func() bool { require.True(t, trusted(renewed)); return strings.Contains(s.Log(), "last good one") })

	_, err := tls.Dial("tcp", s.Config.Listen, &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11, InsecureSkipVerify: true})
	require.ErrorContains(t, err, "protocol version")
}

func TestShutdownFinishesWhatHasBegun(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{Remote: gittest.NewServer(t)})
	ada := s.As(st.Admin)
	review := ada.Approve(ada.Publish("docs", "Slow", st.Files{"docs/a.md": "a\n"}))
	begun := s.Dir + "/begun"
	s.Options.Remote.Hook("pre-receive", "touch "+begun+"; sleep 1")
	accepted, waited := make(chan error), make(chan error)
	go func() {
		_, err := ada.Events(context.Background(), api.Page{Cursor: "now"}, 50*time.Second)
		waited <- err
	}()
	go func() { _, err := ada.TryConclude(context.Background(), review.ID, api.Accept); accepted <- err }()
	st.Eventually(t, "the push", func() bool { _, err := os.Stat(begun); return err == nil })
	s.Stop()
	require.NoError(t, <-accepted)
	require.NoError(t, <-waited)
	require.Equal(t, "a", s.Options.Remote.Git("show", "main:docs/a.md"))
}

func TestASilentClientIsDroppedAndALargeBodyRefusedUnread(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	converse := func(request string) string {
		c := st.Must(net.Dial("tcp", s.Config.Listen))(t)
		defer c.Close()
		require.NoError(t, c.SetDeadline(time.Now().Add(30*time.Second)))
		st.Must(io.WriteString(c, request))(t)
		return string(st.Must(io.ReadAll(c))(t))
	}
	post := "POST " + st.Base + "/proposals HTTP/1.1\r\nHost: " + s.Config.PublicHost + "\r\n"
	require.Contains(t, converse(post+"Content-Length: 1000000000\r\nAuthorization: Bearer "+s.Token(st.Admin)+"\r\n\r\n"), "at most 33554432 bytes")
	require.Contains(t, converse(post+"Content-Length: 100\r\n\r\n"), "unauthenticated")
	require.NotContains(t, converse(post), "200 OK")
}

func TestHealthMetricsAndDiagnosticsHoldNoUsersText(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada := s.As(st.Admin)
	ada.Accept(ada.Publish("docs", "marked title", st.Files{"docs/marked.md": "marked\n"}))
	ada.Text("docs/marked.md")
	s.Do("marked", http.MethodGet, "/marked", "")
	get := func(path string) string {
		return s.Do(s.HealthSecret, http.MethodGet, path, "", "Host", "10.0.0.7").Body
	}
	require.JSONEq(t, `{"ok": true, "version": "test", "revision": "test"}`, get("/api/health"))
	require.Contains(t, get("/metrics"), `anteroom_http_requests_total{code="200",operation="files.get"} 1`)
	for _, text := range []string{"marked", st.Admin, s.DataRoot} {
		require.NotContains(t, get("/metrics")+get("/api/v1/diagnostics/isolation")+s.Log(), text)
	}
	require.NotContains(t, get("/metrics"), st.Tenant)
}

func TestOneVocabularyDescribesEveryFamily(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	d := st.Must(s.Client(s.HealthSecret).Diagnostics(t.Context()))(t)
	require.Len(t, d.Execution.Probes, len(api.Probes()))
	reasons := map[string]api.Reason{}
	for i, family := range api.Families() {
		require.Equal(t, family, d.Families[i].Family)
		reasons[string(family)] = d.Families[i].Reason
	}
	require.Equal(t, api.Reason(s.Do("", http.MethodGet, "/api/settings", "").Problem.Code), reasons[string(api.FamilyLocalAction)])
	require.Len(t, routeallow.ExecutionFamilies(), len(reasons)-1)
	for _, family := range routeallow.ExecutionFamilies() {
		problem := s.Do("", http.MethodPost, "/api/v1/execution/"+family, "").Problem
		require.Equal(t, []any{projection.ExecutionUnavailable, reasons[family]}, []any{problem.Code, api.Reason(problem.Reason)})
	}
	works := []api.Capability{{Probe: api.ProbeBubblewrap, State: api.Available}, {Probe: api.ProbePTY, State: api.Available}}
	for _, execution := range []api.Execution{{}, {Enabled: true}, {Enabled: true, Runners: 1}, {Enabled: true, Runners: 1, Probes: works}} {
		for _, f := range posture.Families(execution) {
			require.NotEmpty(t, f.Reason.Explain(), f.Family)
			require.Equal(t, f.State == api.Guarded, execution.Probes != nil && (f.Family == api.FamilyTerminal || f.Family == api.FamilyContainer), f.Family)
		}
	}
}
