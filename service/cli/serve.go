//go:build unix

package cli

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"anteroom/config"
	"anteroom/dataroot"
	"anteroom/service"
)

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: `Checks the whole configuration, confines itself to its data root, and serves until
it gets SIGTERM or SIGINT. It logs JSON lines to standard error. SIGHUP has it read
the tenants file again, as "anteroom reload" does.

A bad configuration exits 2 with every fault, before anything is written, dialled
or listened on. "anteroom init" writes a good one.`,
		Example: "  anteroom serve --env-file /etc/anteroom/anteroom.env",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// From the first moment, or a signal during a long start would end the process.
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP)
			cfg, err := config.Load(a.environ)
			if err != nil {
				return err
			}
			err = service.Run(command.Context(), cfg, service.Options{Version: a.version, Revision: a.revision, Log: a.stderr, Confine: true, Reload: hangups})
			if errors.Is(err, dataroot.ErrUnsafe) || errors.Is(err, dataroot.ErrDamaged) {
				return config.Faults{{Where: "ANTEROOM_DATA_ROOT", Problem: err.Error()}}
			}
			return err
		},
	}
}
