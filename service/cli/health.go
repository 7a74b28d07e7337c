package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"anteroom/projection"
	"anteroom/service/client"
)

func (a *app) healthCommand() *cobra.Command {
	var (
		c       connection
		timeout time.Duration
	)
	command := &cobra.Command{
		Use:   "health",
		Short: "Ask a running service whether it is healthy",
		Long: `Exits 0 if the service answers that it is healthy, and 1 otherwise.

With the service's own environment it calls ANTEROOM_LISTEN, which suits a
container's health check. From elsewhere, set ANTEROOM_URL. The health secret
comes from ANTEROOM_HEALTH_SECRET_FILE, ANTEROOM_HEALTH_SECRET or ANTEROOM_TOKEN.`,
		Example: "  anteroom health --env-file /etc/anteroom/anteroom.env",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			service, err := a.healthClient(&c)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(command.Context(), timeout)
			defer cancel()
			health, err := service.Health(ctx)
			if code := client.CodeOf(err); code == projection.Unauthenticated || code == projection.Forbidden {
				return failed("%w", err).withHint("This takes the service's health secret, not a member's token.")
			}
			if err != nil {
				return err
			}
			if !health.OK {
				return failed("the service says that it is not healthy").withHint(`Run "anteroom doctor" on its machine.`)
			}
			return a.report(health, func() { a.printf("ok: anteroom %s (%s)\n", health.Version, health.Revision) })
		},
	}
	c.addAddressFlags(command)
	command.Flags().DurationVar(&timeout, "timeout", 5*time.Second, "how long to wait for the answer")
	return command
}

// healthClient holds the health secret. It reads no other configuration, so it
// works where the service's other secrets are absent.
func (a *app) healthClient(c *connection) (*client.Client, error) {
	secret, err := a.healthSecret()
	if err != nil {
		return nil, err
	}
	if a.address(c) != "" || a.getenv("ANTEROOM_LISTEN") == "" {
		return a.dial(c, a.address(c), secret)
	}
	if c.caFile != "" {
		return nil, misuse("--ca-file needs --url: the listener is recognized by its own certificate")
	}
	return a.dialListener("localhost", secret) // health routes answer under any host
}

func (a *app) healthSecret() (string, error) {
	if path := a.getenv("ANTEROOM_HEALTH_SECRET_FILE"); path != "" {
		return readSecret("ANTEROOM_HEALTH_SECRET_FILE", path)
	}
	for _, name := range []string{"ANTEROOM_HEALTH_SECRET", "ANTEROOM_TOKEN"} {
		if secret := a.getenv(name); secret != "" {
			return secret, nil
		}
	}
	return "", misuse("there is no health secret").withHint(`Set ANTEROOM_HEALTH_SECRET_FILE, or give the service's --env-file. For your own sign-in, run "anteroom login --status".`)
}
