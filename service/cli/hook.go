package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
)

const (
	// hookSyncTimeout is when a hook's sync is told to stop, and hookTimeout when the hook
	// ends even if it has not, which leaves room for a start within two seconds.
	hookSyncTimeout = 1400 * time.Millisecond
	hookTimeout     = 1600 * time.Millisecond
)

func (a *app) hookCommand() *cobra.Command {
	var (
		r       syncRequest
		verbose bool
	)
	command := &cobra.Command{
		Use:   "hook",
		Short: "Sync quietly, from a coding agent's start-up hook",
		Long: `Syncs the current folder, ends within two seconds, prints nothing, and exits 0
whatever the service does. What it has no time for, the next one finishes.

It does not read its standard input, where agents describe the session. It sends
no prompt, command or local path, and starts nothing.`,
		Example: "  anteroom hook\n  anteroom hook --verbose",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.syncInTime(command.Context(), &r); err != nil && verbose {
				a.finish(command, err)
			}
			return nil
		},
	}
	r.addFlags(command)
	command.Flags().BoolVar(&verbose, "verbose", false, "say on standard error what went wrong, if anything did")
	return command
}

func (a *app) syncInTime(ctx context.Context, r *syncRequest) error {
	ctx, cancel := context.WithTimeout(ctx, hookSyncTimeout)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		result, err := a.sync(ctx, r, func(int, int) {})
		if err == nil {
			err = result.driftError(r)
		}
		done <- err
	}()
	select {
	case err := <-done:
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	case <-time.After(hookTimeout):
	}
	return failed("the sync did not finish in time").withHint(`"anteroom sync" has no time limit.`)
}
