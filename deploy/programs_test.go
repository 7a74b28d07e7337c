//go:build deploy

// These tests give the deployment files to the real programs. .ci/deploy
// installs those, and runs the tests beside a throwaway engine.
package deploy

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// image is the one under test. Asking for an engine by name keeps the tests off
// the one that a developer works with.
func image(t *testing.T) string {
	t.Helper()
	if os.Getenv("IMAGE") == "" || os.Getenv("DOCKER_HOST") == "" {
		t.Fatal("IMAGE and DOCKER_HOST must be set; run .ci/deploy")
	}
	return os.Getenv("IMAGE")
}

// try runs a program, and returns all that it printed.
func try(stdin string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func run(t *testing.T, argv ...string) string {
	t.Helper()
	output, err := try("", argv...)
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(argv, " "), err, output)
	}
	return output
}

// background keeps a server running until the test ends.
func background(t *testing.T, argv ...string) {
	t.Helper()
	var output strings.Builder
	command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	command.Stdout, command.Stderr, command.WaitDelay = &output, &output, time.Second
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Wait() // it was killed
		if text := output.String(); t.Failed() {
			t.Logf("%s said:\n%s", argv[0], text[max(0, len(text)-2000):])
		}
	})
}

// eventually repeats a command until it succeeds and prints want.
func eventually(t *testing.T, want string, argv ...string) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(300 * time.Millisecond) {
		output, err := try("", argv...)
		if err == nil && strings.Contains(output, want) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s never printed %q: %v\n%s", strings.Join(argv, " "), want, err, output)
		}
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	name = filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return name
}

func newSecret() string { return rand.Text() + rand.Text() }

const joinerAdded = "member joiner@example.test added (reader)"

// withJoiner adds a member to the first tenant of a tenants file.
func withJoiner(t *testing.T, tenants string) string {
	t.Helper()
	before, after, found := strings.Cut(tenants, "    members:\n")
	if !found {
		t.Fatalf("no members in %s", tenants)
	}
	return before + "    members:\n      - {subject: joiner@example.test, role: reader}\n" + after
}
