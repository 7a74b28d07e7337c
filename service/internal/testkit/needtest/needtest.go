// Package needtest finds the real programs and files that tests run against.
package needtest

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of a program on PATH. Without it the test is
// skipped, or fails when CI=true, so that CI cannot go green by omission.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not on PATH")
	}
	return path
}

// Missing ends a test that lacks something which CI installs.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Time skips a long test under -short, and so in CI's second run, under the race detector.
func Time(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves this out")
	}
}
