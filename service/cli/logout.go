package cli

import (
	"context"

	"github.com/spf13/cobra"

	"anteroom/service/cli/internal/credentials"
)

const endByHand = "Revoke it on the service's Access page."

func (a *app) logoutCommand() *cobra.Command {
	var c connection
	command := &cobra.Command{
		Use:   "logout [URL]",
		Short: "End your sign-in at the service, and forget it",
		Long: `Ends the grant at the service, and takes its tokens off this machine. If the service
cannot be told, it forgets the sign-in all the same, says so, and exits 1.

URL defaults to $ANTEROOM_URL, or to where you are signed in. Synced files stay, and so
do the sign-ins that agents' own MCP clients hold.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if err := c.takeAddress(args); err != nil {
				return err
			}
			return a.logout(command.Context(), &c)
		},
	}
	c.addSignInFlags(command)
	return command
}

func (a *app) logout(ctx context.Context, c *connection) error {
	origins, err := a.originsMeant(c)
	if err != nil {
		return err
	} else if len(origins) > 1 {
		return misuse("you are signed in to several services; choose one:").withDetails(prefixed("anteroom logout ", origins)...)
	}
	in, err := a.signIns.Find(origins[0])
	if err != nil {
		in = credentials.SignIn{URL: origins[0]} // a damaged one can be forgotten too
	}
	service, err := a.dialAsNobody(c, in)
	if err != nil {
		return err
	}
	left, err := a.signIns.Forget(ctx, service)
	if err != nil {
		return err
	}
	if left.Secret != nil {
		a.warnf("%s", left.Secret)
	}
	if left.Grant != nil {
		return failed("the sign-in to %s is forgotten here, but its grant could not be ended: %w", in.URL, left.Grant).withHint(endByHand)
	}
	return a.report(map[string]string{"signed_out": in.URL}, func() { a.printf("Signed out of %s. The grant has ended.\n", in.URL) })
}
