package clients_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

// A laptop is one person's machine: an empty home, a checkout, and the clients.
type laptop struct {
	t              *testing.T
	service        *st.Service
	home, checkout string
	environ        []string

	model *httptest.Server
	told  output
}

// newLaptop also starts the service.
func newLaptop(t *testing.T) *laptop {
	t.Helper()
	if !onlyLoopback() {
		needtest.Missing(t, "bwrap is not on PATH, or cannot make a network with only loopback")
	}
	clients := st.Must(filepath.Abs("../../../.ci/clients/node_modules/.bin"))(t)
	if _, err := os.Stat(clients); err != nil {
		needtest.Missing(t, "claude, codex and skills are not installed: run npm ci --prefix .ci/clients")
	}
	l := &laptop{t: t, service: st.Start(t, st.Options{Binary: true}), home: t.TempDir(), checkout: t.TempDir()}
	// The model only listens. Refusing ends the client's turn.
	l.model = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(&l.told, r.Body)
		http.Error(w, `{"type":"error","error":{"type":"invalid_request_error","message":"There is no model."}}`, http.StatusBadRequest)
	}))
	t.Cleanup(l.model.Close)
	// The browser only notes the address, for the test to open.
	browser := filepath.Join(l.home, "browser")
	require.NoError(t, os.WriteFile(browser, []byte("#!/bin/sh\necho \"$1\" >\"$HOME/opened\"\n"), 0o700))
	l.environ = []string{
		"HOME=" + l.home, "TMPDIR=" + t.TempDir(), "BROWSER=" + browser, "DISPLAY=:0", "TERM=xterm",
		"PATH=" + clients + ":" + filepath.Dir(st.Program(t, "anteroom")) + ":" + os.Getenv("PATH"),
		"ANTHROPIC_BASE_URL=" + l.model.URL, "ANTHROPIC_API_KEY=none",
	}
	l.run("git", "init", "--quiet")
	return l
}

func (l *laptop) command(argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(l.t.Context(), 2*time.Minute)
	l.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "env", argv...) // env looks in the laptop's PATH
	cmd.Dir, cmd.Env, cmd.WaitDelay = l.checkout, l.environ, time.Second
	return cmd
}

func (l *laptop) run(argv ...string) string {
	l.t.Helper()
	said, err := l.command(argv...).CombinedOutput()
	require.NoError(l.t, err, "%q: %s", argv, said)
	return string(said)
}

// signIn runs a command in a terminal, and consents on the page that it opens.
func (l *laptop) signIn(argv ...string) {
	l.t.Helper()
	opened := filepath.Join(l.home, "opened")
	require.NoError(l.t, os.RemoveAll(opened))
	cmd, said := l.command(argv...), &output{}
	terminal := st.Must(pty.Start(cmd))(l.t)
	defer terminal.Close()
	go func() { _, _ = io.Copy(said, terminal) }()
	defer func() {
		if l.t.Failed() {
			l.t.Logf("%q said: %s", argv, said.take())
		}
	}()
	var address []byte
	st.Eventually(l.t, "the browser is opened", func() bool {
		address, _ = os.ReadFile(opened)
		return strings.HasSuffix(string(address), "\n")
	})
	l.consent(strings.TrimSpace(string(address)))
	require.NoError(l.t, cmd.Wait())
}

// prompt starts an agent, and returns all that it told the model.
func (l *laptop) prompt(agent string) string {
	l.t.Helper()
	argv := map[string][]string{
		"claude": {"claude", "--print", "Hello"},
		"codex": {
			"codex", "exec", "--model", "stand-in", "-c", "model_provider=stand-in",
			"-c", `model_providers.stand-in={name="stand-in",base_url="` + l.model.URL + `"}`,
			"Hello, use $release or $skills:release", // Codex shows a skill's text only once it is named
		},
	}[agent]
	said, _ := l.command(argv...).CombinedOutput() // it fails, as the model refuses
	told := l.told.take()
	require.Contains(l.t, told, "Hello", "%s said: %s", agent, said)
	return told
}

// output is text that one goroutine writes and another takes.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) take() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.text.Reset()
	return o.text.String()
}
