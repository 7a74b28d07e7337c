// Package clients_test runs agents' own clients against the real service.
package clients_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	_ "anteroom/service/cli" // so that its modules are here before the network is gone
	"anteroom/service/internal/testkit/servicetest"
)

// TestMain starts again with only loopback, since the clients would call their makers.
func TestMain(m *testing.M) {
	offline := []string{"bwrap", "--unshare-net", "--dev-bind", "/", "/"}
	if !onlyLoopback() {
		if probe := exec.Command(offline[0], append(offline[1:], "true")...); os.Getenv("STARTED_AGAIN") == "" && probe.Run() == nil {
			err := syscall.Exec(probe.Path, slices.Concat(offline, []string{"--die-with-parent"}, os.Args), append(os.Environ(), "STARTED_AGAIN=true"))
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	servicetest.Main(m)
}

func onlyLoopback() bool {
	all, err := net.Interfaces()
	return err == nil && !slices.ContainsFunc(all, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	})
}
