//go:build deploy

package deploy

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/deploy/evidence"
	"anteroom/deploy/evidence/receipt"
)

func TestComposeServesHTTPSWithOneCommand(t *testing.T) {
	t.Parallel()
	dir, publish := t.TempDir(), freeAddress(t)
	host := strings.Replace(publish, "127.0.0.1", "localhost", 1)
	// A copy, to be edited.
	require.NoError(t, os.CopyFS(filepath.Join(dir, "deploy", "compose"), os.DirFS("compose")))
	program := []string{
		"env", "IMAGE=" + image(t), "PUBLIC_HOST=" + host, "PUBLISH=" + publish,
		"docker-compose", "--file", filepath.Join(dir, "deploy", "compose", "compose.yaml"), "--project-name", "anteroom-test",
	}
	compose := func(args ...string) string {
		t.Helper()
		return run(t, slices.Concat(program, args)...)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(compose("logs", "--tail", "20"))
		}
		compose("down", "--volumes")
	})
	compose("up", "--wait")

	certFile, secretFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "health")
	compose("cp", "anteroom:/run/anteroom/tls/cert.pem", certFile)
	compose("cp", "anteroom:/run/anteroom/secrets/health", secretFile)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(t, certFile)))
	token := compose("exec", "-T", "anteroom", "anteroom", "token", "--kind", "human", "--subject", "admin@example.test")
	call := func(method, path, body string, want int) string {
		t.Helper()
		request, _ := http.NewRequest(method, "https://"+host+"/api/v1/tenants/team/repositories/handbook"+path, strings.NewReader(body))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if response.StatusCode != want {
			t.Fatalf("%s %s: %s, want %d", method, path, response.Status, want)
		}
		answer, _ := io.ReadAll(response.Body)
		return string(answer)
	}
	call(http.MethodPost, "/proposals", `{"project": "docs", "title": "First", "files": [{"path": "docs/a.md", "content": "Kept\n"}]}`, http.StatusCreated)
	call(http.MethodGet, "/files/docs/a.md", "", http.StatusNotFound)

	t.Run("Prometheus scrapes it", func(t *testing.T) { scrape(t, host, certFile, read(t, secretFile)) })
	t.Run("the read-only claims hold", func(t *testing.T) {
		live := evidence.Live{URL: &url.URL{Scheme: "https", Host: host}, HealthSecret: strings.TrimSpace(read(t, secretFile)), Roots: roots}
		for _, claim := range evidence.ExamineLive(t.Context(), live).Receipt.Claims {
			want := receipt.Unknown
			if claim.ID == receipt.Assets || claim.ID == receipt.LocalRoutes {
				want = receipt.Passed
			}
			if claim.State != want {
				t.Errorf("%s is %s, want %s: %v", claim.ID, claim.State, want, claim.Observed)
			}
		}
	})

	t.Run("a replaced tenants file is reloaded", func(t *testing.T) {
		name := filepath.Join(dir, "deploy", "compose", "tenants", "tenants.yaml")
		require.NoError(t, os.Rename(write(t, dir, "saved", withJoiner(t, read(t, name))), name))
		require.Contains(t, compose("exec", "-T", "anteroom", "anteroom", "status"), joinerAdded)
		require.Contains(t, compose("exec", "-T", "anteroom", "anteroom", "reload"), joinerAdded)
		require.NotContains(t, compose("exec", "-T", "anteroom", "anteroom", "status"), "own secrets")
	})

	// New containers keep the certificate, the secrets and the data.
	compose("down")
	compose("up", "--detach")
	eventually(t, "ok", "docker", "exec", "anteroom-test-anteroom-1", "anteroom", "health")
	if status := compose("exec", "-T", "anteroom", "anteroom", "doctor"); !regexp.MustCompile(`ok +confinement`).MatchString(status) {
		t.Errorf("doctor says: %s", status)
	}
	if list := call(http.MethodGet, "/proposals", "", http.StatusOK); !strings.Contains(list, `"First"`) {
		t.Errorf("the proposal is gone: %s", list)
	}

	// The manual's backup, and its restore onto an empty volume.
	backup := filepath.Join(dir, "backup.tar.gz")
	run(t, slices.Concat([]string{"sh", "-c", `"$@" exec -T anteroom anteroom backup - >"$0"`, backup}, program)...)
	compose("down")
	run(t, "docker", "volume", "rm", "anteroom-test_data")
	run(t, slices.Concat([]string{"sh", "-c", `"$@" run --rm -T anteroom restore - <"$0"`, backup}, program)...)
	compose("up", "--wait")
	call(http.MethodGet, "/proposals", "", http.StatusUnauthorized)
	token = compose("exec", "-T", "anteroom", "anteroom", "token", "--kind", "human", "--subject", "admin@example.test")
	if !strings.Contains(call(http.MethodGet, "/proposals?state=draft", "", http.StatusOK), `"First"`) {
		t.Error("the restore lost the proposal")
	}
}

func TestAMountOfTheFileAloneIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	dir, tenants := t.TempDir(), read(t, "compose/tenants/tenants.yaml")
	name := write(t, dir, "tenants.yaml", tenants)
	argv := []string{"docker", "run", "--detach", "--pull=never", "--network=none", "--volume", name + ":/etc/anteroom/tenants.yaml:ro"}
	for _, variable := range []string{
		"PROFILE=hosted", "PUBLIC_HOST=localhost:8443", "LISTEN=127.0.0.1:8443", "ADMIN_SUBJECTS=admin@example.test", "TENANTS_FILE=/etc/anteroom/tenants.yaml",
		"HUMAN_SECRET=" + newSecret(), "AGENT_SECRET=" + newSecret(), "HEALTH_SECRET=" + newSecret(),
	} {
		argv = append(argv, "--env", "ANTEROOM_"+variable)
	}
	id := run(t, append(argv, image(t))...)
	t.Cleanup(func() { run(t, "docker", "rm", "--force", id) })
	eventually(t, "nothing has changed", "docker", "exec", id, "anteroom", "reload")

	require.NoError(t, os.Rename(write(t, dir, "saved", withJoiner(t, tenants)), name))
	output, err := try("", "docker", "exec", id, "anteroom", "reload")
	require.EqualError(t, err, "exit status 2")
	require.Contains(t, output, "mount its folder instead")
}
