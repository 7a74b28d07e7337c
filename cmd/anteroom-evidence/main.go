// Command anteroom-evidence proves the isolation of one image of the service,
// and verifies the signed receipt that it writes.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"anteroom/deploy/evidence/receipt"
)

// runError is an error that is not the caller's wrong usage.
type runError struct{ error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	command := examineCommand()
	command.AddCommand(verifyCommand())
	err := command.ExecuteContext(ctx)
	stop()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "anteroom-evidence:", err)
	if errors.As(err, new(runError)) {
		os.Exit(1)
	}
	os.Exit(2)
}

// requireAllPassed fails unless all nine claims passed.
func requireAllPassed(r *receipt.Receipt) error {
	if r.State() == receipt.Passed {
		return nil
	}
	return runError{fmt.Errorf("%d of %d claims passed: %d failed and %d are unknown",
		r.Count(receipt.Passed), len(receipt.ClaimIDs()), r.Count(receipt.Failed), r.Count(receipt.Unknown))}
}
