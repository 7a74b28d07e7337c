//go:build linux || darwin

package config_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/dataroot"
)

const withTLS = "TLS_CERT_FILE=$D/cert.pem;TLS_KEY_FILE=$D/key.pem;"

func TestEachVariableIsRefusedByNameAndItsTwinPasses(t *testing.T) {
	for _, c := range []struct{ bad, good, where, problem string }{
		{"PROFILE=", "PROFILE=hosted", "PROFILE", "is required"},
		{"PROFILE=local", "PROFILE= hosted\r", "PROFILE", "set it to hosted"},
		{"PUBLIC_HOST=", "PUBLIC_HOST=localhost", "PUBLIC_HOST", "is required"},
		{"PUBLIC_HOST=http://localhost", "PUBLIC_HOST=[::1]:8080", "PUBLIC_HOST", "no scheme"},
		{"PUBLIC_HOST=localhost/x", "PUBLIC_HOST=[::1]", "PUBLIC_HOST", "exact"},
		{"PUBLIC_HOST=localhost:0", "PUBLIC_HOST=localhost:1", "PUBLIC_HOST", "exact"},
		{"PUBLIC_HOST=localhost:65536", "PUBLIC_HOST=localhost:65535", "PUBLIC_HOST", "exact"},
		{"PUBLIC_HOST=localhost:080", "PUBLIC_HOST=localhost:80", "PUBLIC_HOST", "exact"},
		{"PUBLIC_HOST=localhost:", "PUBLIC_HOST=127.0.0.2", "PUBLIC_HOST", "exact"},
		{withTLS + "PUBLIC_HOST=*.example.test", withTLS + "PUBLIC_HOST=a.example.test", "PUBLIC_HOST", "wildcard"},
		{withTLS + "PUBLIC_HOST=a.test,b.test", withTLS + "PUBLIC_HOST=a.test", "PUBLIC_HOST", "one exact"},
		{withTLS + "PUBLIC_HOST=u:" + marker + "@a.test", withTLS + "PUBLIC_HOST=a.test:8443", "PUBLIC_HOST", "one exact"},
		{withTLS + "PUBLIC_HOST=0.0.0.0:8443", withTLS + "PUBLIC_HOST=192.0.2.1:8443", "PUBLIC_HOST", "to listen on"},
		{"PUBLIC_HOST=a.test", "PUBLIC_HOST=a.test;TRUSTED_PROXIES=10.0.0.0/8", "PUBLIC_HOST", "expose tokens"},
		{"PUBLIC_HOST=localhost.example.test", "PUBLIC_HOST=LOCALHOST", "PUBLIC_HOST", "not loopback"},
		{"LISTEN=", "LISTEN=localhost:0", "LISTEN", "is required"},
		{"LISTEN=8080", "LISTEN=[::1]:8080", "LISTEN", "address and a port"},
		{withTLS + "LISTEN=a.test:1", withTLS + "LISTEN=192.0.2.1:1", "LISTEN", "IP address"},
		{"LISTEN=:8080", withTLS + "LISTEN=:8080", "LISTEN", "expose tokens"},
		{"LISTEN=0.0.0.0:8080", "LISTEN=0.0.0.0:8080;TRUSTED_PROXIES=10.0.0.1", "LISTEN", "expose tokens"},
		{"TLS_CERT_FILE=$D/cert.pem", withTLS, "TLS_KEY_FILE", "set both"},
		{"TLS_KEY_FILE=$D/key.pem", withTLS, "TLS_CERT_FILE", "set both"},
		{withTLS + "TLS_KEY_FILE=$D/other.pem", withTLS, "TLS_CERT_FILE", "does not match"},
		{withTLS + "TLS_KEY_FILE=$D/human", withTLS, "TLS_CERT_FILE", "not a PEM certificate"},
		{"TRUSTED_PROXIES=10.0.0.0/8, proxy", "TRUSTED_PROXIES=10.0.0.0/8, fd00::/64,", "TRUSTED_PROXIES", "entry 2 is not a CIDR"},
		{"TRUSTED_PROXIES=0.0.0.0/0", "TRUSTED_PROXIES=10.0.0.0/24", "TRUSTED_PROXIES", "every peer"},
		{"TRUSTED_PROXIES=::/0", "TRUSTED_PROXIES=::1", "TRUSTED_PROXIES", "every peer"},
		{"ADMIN_SUBJECTS=ada@example.test,*", "ADMIN_SUBJECTS=ada@example.test , bo", "ADMIN_SUBJECTS", "entry 2 has a wildcard"},
		{"ADMIN_SUBJECTS=ada@example.test,b\u200bo", "ADMIN_SUBJECTS=ada@example.test,zoë", "ADMIN_SUBJECTS", "invisible"},
		{"ADMIN_SUBJECTS=ada@example.test,zoe\u0308", "ADMIN_SUBJECTS=ada@example.test,zo\u00eb", "ADMIN_SUBJECTS", "NFC"},
		{"ADMIN_SUBJECTS=abe@example.test", "ADMIN_SUBJECTS=Ada@Example.TEST", "line 4", "is not in ANTEROOM_ADMIN_SUBJECTS"},
		{"HUMAN_SECRET_FILE=", "HUMAN_SECRET_FILE=;HUMAN_SECRET=" + humanSecret, "HUMAN_SECRET_FILE", "is required"},
		{"AGENT_SECRET_FILE=", "AGENT_SECRET_FILE=;AGENT_SECRET=" + agentSecret, "AGENT_SECRET_FILE", "is required"},
		{"HEALTH_SECRET_FILE=", "HEALTH_SECRET_FILE=;HEALTH_SECRET=" + healthSecret, "HEALTH_SECRET_FILE", "is required"},
		{"HUMAN_SECRET=" + humanSecret, "HUMAN_SECRET=", "HUMAN_SECRET_FILE", "both set"},
		{"HUMAN_SECRET_FILE=$D/short", "HUMAN_SECRET_FILE=$D/exact", "HUMAN_SECRET_FILE", "shorter than 32"},
		{"HUMAN_SECRET_FILE=$D/blank", "", "HUMAN_SECRET_FILE", "empty file"},
		{"HUMAN_SECRET_FILE=" + humanSecret, "", "HUMAN_SECRET_FILE", "does not exist"},
		{"HUMAN_SECRET_FILE=$D/human/" + marker, "", "HUMAN_SECRET_FILE", "not a directory"},
		{"HUMAN_SECRET_FILE=$D", "", "HUMAN_SECRET_FILE", "regular file"},
		{"HUMAN_SECRET_FILE=/dev/null", "", "HUMAN_SECRET_FILE", "regular file"},
		{"HUMAN_SECRET_FILE=$D/data/human", "DATA_ROOT=$D/hum", "HUMAN_SECRET_FILE", "keep it outside"},
		{"AGENT_SECRET_FILE=$D/human", "AGENT_SECRET_FILE=$D/runner", "AGENT_SECRET_FILE", "same secret as ANTEROOM_HUMAN_SECRET_FILE"},
		{"RUNNER_SECRET= " + healthSecret + "\n", "RUNNER_SECRET=" + runnerSecret, "RUNNER_SECRET", "same secret as ANTEROOM_HEALTH"},
		{"RUNNER_SECRET_FILE=$D/short", "RUNNER_SECRET_FILE=$D/runner", "RUNNER_SECRET_FILE", "shorter"},
		{"AGENT_SECRET_PREVIOUS_FILE=$D/short", "AGENT_SECRET_PREVIOUS_FILE=$D/exact", "AGENT_SECRET_PREVIOUS_FILE", "shorter than 32"},
		{"AGENT_SECRET_PREVIOUS_FILE=$D/agent", "AGENT_SECRET_PREVIOUS_FILE=$D/runner", "AGENT_SECRET_PREVIOUS_FILE", "same secret as ANTEROOM_AGENT_SECRET_FILE"},
		{"AGENT_SECRET_PREVIOUS=" + humanSecret, "AGENT_SECRET_PREVIOUS=" + runnerSecret, "AGENT_SECRET_PREVIOUS", "same secret as ANTEROOM_HUMAN"},
		{"HUMAN_SECRET_PREVIOUS_FILE=$D/runner;HUMAN_SECRET_PREVIOUS=" + runnerSecret, "HUMAN_SECRET_PREVIOUS_FILE=", "HUMAN_SECRET_PREVIOUS_FILE", "both set"},
		{"RUNNER_SECRET_PREVIOUS_FILE=$D/runner", "RUNNER_SECRET_PREVIOUS_FILE=$D/runner;RUNNER_SECRET_FILE=$D/exact", "RUNNER_SECRET_PREVIOUS_FILE", "without the secret that replaces it"},
		{"HEALTH_SECRET_PREVIOUS_FILE=$D/lines", "HUMAN_SECRET_PREVIOUS_FILE=$D/lines", "HEALTH_SECRET_PREVIOUS_FILE", "one line"},
		{"HEALTH_SECRET_FILE=$D/lines", "HUMAN_SECRET_FILE=$D/lines", "HEALTH_SECRET_FILE", "one line"},
		{"DATA_ROOT=", "DATA_ROOT=$D/a/b/", "DATA_ROOT", "is required"},
		{"DATA_ROOT=data", "DATA_ROOT=$D//data", "DATA_ROOT", "absolute"},
		{"DATA_ROOT=$D/a/../data", "DATA_ROOT=$D/a..b", "DATA_ROOT", `".."`},
		{"DATA_ROOT=/", "", "DATA_ROOT", "of its own"},
		{"DATA_ROOT=/home/ada", "", "DATA_ROOT", "a home"},
		{"DATA_ROOT=$D/.claude/anteroom", "DATA_ROOT=$D/.claude-not/anteroom", "DATA_ROOT", "tool's home"},
		{"DATA_ROOT=$D/.local/share", "DATA_ROOT=$D/.local/share/anteroom", "DATA_ROOT", "tool's home"},
		{"DATA_ROOT=$D/token", "", "DATA_ROOT", "is a file"},
		{"TENANTS_FILE=", "", "TENANTS_FILE", "is required"},
		{"TENANTS_FILE=$D/absent", "", "TENANTS_FILE", "does not exist"},
		{"TENANTS_FILE=$D/blank", "", "TENANTS_FILE", "empty file"},
		{"TENANTS_FILE=$D/token", "", "TENANTS_FILE line 1", "keys with values"},
		{"POLL_INTERVAL=30", "POLL_INTERVAL=30s", "POLL_INTERVAL", "its unit"},
		{"REMOTE_TIMEOUT=9ms", "REMOTE_TIMEOUT=10ms", "REMOTE_TIMEOUT", "10ms or more"},
		{"DRAFT_TTL=14d", "DRAFT_TTL=336h", "DRAFT_TTL", "336h"},
		{"LOG_LEVEL=loud", "LOG_LEVEL=WARN", "LOG_LEVEL", "use debug"},
		{"MEMORY_LIMIT=512", "MEMORY_LIMIT=512MiB", "MEMORY_LIMIT", "with its unit"},
		{"MEMORY_LIMIT=127MiB", "MEMORY_LIMIT=128 Mi", "MEMORY_LIMIT", "128MiB or more"},
		{"MEMORY_LIMIT=1,5GiB", "MEMORY_LIMIT=1.5GiB", "MEMORY_LIMIT", "1.5GiB"},
		{"MEMORY_LIMIT=lots", "MEMORY_LIMIT=2gb", "MEMORY_LIMIT", "must be a size"},
		{"CONFINEMENT=off", "CONFINEMENT=required", "CONFINEMENT", "not a mode"},
		{"PUBLICHOST=x", "URL=x;TOKEN=" + marker, "PUBLICHOST", "did you mean ANTEROOM_PUBLIC_HOST?"},
		{"HUMAN_SECRETS=" + marker, "", "HUMAN_SECRETS", "did you mean ANTEROOM_HUMAN_SECRET?"},
		{"SERVICE_HOST=10.0.0.1", "", "SERVICE_HOST", "enableServiceLinks"},
	} {
		t.Run(c.where, func(t *testing.T) {
			t.Log(c.bad)
			newSetup(t).set(c.bad).refused(c.where, c.problem)
			newSetup(t).set(c.good).valid()
		})
	}
}

func TestEveryFaultIsListedAtOnce(t *testing.T) {
	_, err := config.Load(nil)
	var faults config.Faults
	require.ErrorAs(t, err, &faults)
	var places []string
	for _, fault := range faults {
		places = append(places, fault.Where)
	}
	var required []string
	for name := range newSetup(t).env {
		required = append(required, "ANTEROOM_"+name)
	}
	require.ElementsMatch(t, required, places)
	require.ErrorContains(t, err, "the configuration has 9 faults:\n  ANTEROOM_PROFILE: is required")
}

func TestValuesAndDefaults(t *testing.T) {
	c := newSetup(t).valid()
	require.Equal(t, "http://localhost:8080", c.PublicURL())
	require.Equal(t, []time.Duration{30 * time.Second, 20 * time.Second, 14 * 24 * time.Hour},
		[]time.Duration{c.PollInterval, c.RemoteTimeout, c.DraftTTL})
	require.False(t, c.RunnerSecret.IsSet())
	require.Subset(t, c.Sensitive(), []string{humanSecret, agentSecret, healthSecret, c.DataRoot})

	c = newSetup(t).set("PUBLIC_HOST=Docs.Example.Test:443;TRUSTED_PROXIES=10.1.2.3/8, ::1;LOG_LEVEL=debug;POLL_INTERVAL=;MEMORY_LIMIT=512MiB").valid()
	require.EqualValues(t, 512<<20, c.MemoryLimit)
	require.Equal(t, "https://docs.example.test", c.PublicURL())
	require.Equal(t, []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")}, c.TrustedProxies)
	require.Equal(t, slog.LevelDebug, c.LogLevel)
	require.Equal(t, 30*time.Second, c.PollInterval)
}

func TestAPreviousSecretIsHiddenLikeTheOthers(t *testing.T) {
	c := newSetup(t).set("AGENT_SECRET_PREVIOUS= " + runnerSecret + "\r").valid()
	require.Equal(t, runnerSecret, c.Previous.Agent.Reveal())
	require.Contains(t, c.Sensitive(), runnerSecret)
	require.NotContains(t, fmt.Sprintf("%+v", *c), runnerSecret)
}

func TestNoFormatterPrintsASecret(t *testing.T) {
	c := newSetup(t).set("RUNNER_SECRET=" + runnerSecret).tenants(repositoryWith(httpsRemote + tokenCredential)).valid()
	require.Equal(t, forgeToken, c.Tenants[0].Repositories[0].Remote.Token.Reveal())
	var out bytes.Buffer
	for _, v := range []any{c, *c, c.HumanSecret, *c.Tenants[0].Repositories[0].Remote, struct{ hidden config.Secret }{c.AgentSecret}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
			fmt.Fprintf(&out, verb, v)
		}
		require.NoError(t, json.NewEncoder(&out).Encode(v))
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", v)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", v)
	}
	require.Contains(t, out.String(), "[redacted]")
	require.NotContains(t, out.String(), marker)
}

func TestSecretFilesMayBeLinksButNotPipesNorInsideTheRoot(t *testing.T) {
	s := newSetup(t)
	require.NoError(t, os.Symlink("human", s.path("mounted")))
	require.Equal(t, humanSecret, s.set("HUMAN_SECRET_FILE=$D/mounted").valid().HumanSecret.Reveal())

	require.NoError(t, syscall.Mkfifo(s.path("pipe"), 0o600))
	s.set("HUMAN_SECRET_FILE=$D/pipe").refused("HUMAN_SECRET_FILE", "pipe")

	s.write("big", "")
	require.NoError(t, os.Truncate(s.path("big"), 16<<20+1))
	s.set("HUMAN_SECRET_FILE=$D/big").refused("HUMAN_SECRET_FILE", "larger than 16 MiB")

	s.write("data/lost+found/human", humanSecret)
	require.NoError(t, os.Symlink("data/lost+found/human", s.path("inward")))
	s.set("HUMAN_SECRET_FILE=$D/inward").refused("HUMAN_SECRET_FILE", "keep it outside")
}

func TestTheDataRootMustBeDedicated(t *testing.T) {
	s := newSetup(t).set("DATA_ROOT=$D/home")
	s.refused("DATA_ROOT", "a home", "HOME=$D/home")
	s.refused("DATA_ROOT", "a home", "HOME=$D/home/ada")
	s.refused("DATA_ROOT", "tool's home", "CODEX_HOME=$D")
	s.valid("HOME=$D", "CODEX_HOME=$D/home-2")

	s.write("home/notes.txt", "mine").refused("DATA_ROOT", `holds "notes.txt"`)
	_, err := config.LoadWithoutDataRoot(s.environ())
	require.NoError(t, err, "token and health never open the root")

	root, err := dataroot.Open(s.path("ours"))
	require.NoError(t, err)
	s.set("DATA_ROOT=$D/ours").valid()
	require.NoError(t, root.Close())
	s.valid()

	require.NoError(t, os.Symlink("ours", s.path("link")))
	s.set("DATA_ROOT=$D/link").refused("DATA_ROOT", "symbolic link")
}
