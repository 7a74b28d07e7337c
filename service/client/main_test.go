package client_test

import (
	"context"
	"log"
	"os"
	"slices"
	"testing"

	st "anteroom/service/internal/testkit/servicetest"
)

// stage stands in for a test, since examples have none to start a service with.
type stage struct {
	testing.TB
	dir      string
	cleanups []func()
}

func (s *stage) Helper()                         {}
func (s *stage) Failed() bool                    { return false }
func (s *stage) TempDir() string                 { return s.dir }
func (s *stage) Context() context.Context        { return context.Background() }
func (s *stage) Cleanup(fn func())               { s.cleanups = append(s.cleanups, fn) }
func (s *stage) Fatal(args ...any)               { log.Fatal(args...) }
func (s *stage) Fatalf(text string, args ...any) { log.Fatalf(text, args...) }
func (s *stage) Errorf(text string, args ...any) { log.Fatalf(text, args...) }

// TestMain runs the examples against a real service.
func TestMain(m *testing.M) {
	t := &stage{}
	t.dir = st.Must(os.MkdirTemp("", "anteroom-examples-"))(t)
	defer os.RemoveAll(t.dir)
	s := st.Start(t, st.Options{})
	s.As(st.Admin).Land("docs", st.Files{"docs/releasing.md": "# Releasing\n\nWe release on Tuesdays.\n"})
	os.Setenv("ANTEROOM_URL", s.URL)
	os.Setenv("ANTEROOM_TOKEN", s.AgentToken(st.Contributor))
	m.Run()
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}
