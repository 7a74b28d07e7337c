package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"anteroom/config/textfile"
	"anteroom/projection"
	"anteroom/service/cli/internal/credentials"
	"anteroom/service/client"
)

var tokenPlaces = []string{string(credentials.InSystem), string(credentials.InFile)}

type loginRequest struct {
	connection
	device, status bool
	store          string
}

func (a *app) loginCommand() *cobra.Command {
	var r loginRequest
	command := &cobra.Command{
		Use:   "login [URL]",
		Short: "Sign in to your team's service, so that commands and Git need no token",
		Long: `Opens the service's consent page, where you tick repositories, projects and
operations. Later commands use that sign-in, unless they are given a token. It is
an agent's: it reads and proposes, and decides nothing.

Over SSH, or with no display, it prints a code to type in any browser instead.
$BROWSER names the browser to start.

The tokens go in the system's store, or in a private file where there is none.
Signing in again replaces the old sign-in, and ends it. URL defaults to
$ANTEROOM_URL, or to where you are signed in.`,
		Example:           "  anteroom login https://anteroom.example.com\n  anteroom login anteroom.example.com --device\n  anteroom login --status",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(r.takeAddress(args), oneOf("store", r.store, tokenPlaces)); err != nil {
				return err
			}
			if !r.status {
				return a.login(command.Context(), &r)
			}
			if r.device || r.store != "" {
				return misuse("--status signs nobody in, so --device and --store do not apply")
			}
			return a.loginStatus(command.Context(), &r.connection)
		},
	}
	r.addSignInFlags(command)
	flags := command.Flags()
	flags.Lookup("ca-file").Usage += "; the sign-in remembers them"
	flags.BoolVar(&r.device, "device", false, "print a code to type in any browser, and start none")
	flags.BoolVar(&r.status, "status", false, "only show where you are signed in, and to what; exit 1 unless all of it works")
	flags.StringVar(&r.store, "store", "", "keep the tokens in `PLACE` or fail: system or file (default: system, if there is one)")
	complete(command, "store", tokenPlaces)
	return command
}

// addSignInFlags is for the commands that take the address as an argument too.
func (c *connection) addSignInFlags(command *cobra.Command) {
	c.addAddressFlags(command)
	command.Flags().Lookup("url").Usage = "the same as the argument `URL`"
}

func (c *connection) takeAddress(args []string) error {
	if len(args) == 1 && c.url != "" {
		return misuse("give the address once, as the argument or as --url")
	} else if len(args) == 1 {
		c.url = args[0]
	}
	return nil
}

func (a *app) login(ctx context.Context, r *loginRequest) error {
	if a.signIns == nil {
		return misuse("a sign-in is kept in your home, and that is not known").withHint("Set HOME to the full path of your home folder.")
	}
	service, ca, err := a.findService(ctx, &r.connection)
	if err != nil {
		return err
	}
	if err := a.signIns.Check(ctx, service.URL(), credentials.Place(r.store)); err != nil {
		return err
	}
	grant, err := a.askConsent(ctx, service, r.device)
	if errors.Is(err, credentials.ErrNoAnswer) {
		return failed("%w", err).withHint("Run it again. If the browser is on another machine, add --device.")
	} else if err != nil {
		return err
	}
	var kept credentials.Kept
	me, err := service.WithToken(grant.Tokens.Access).Me(ctx)
	if err == nil {
		in := credentials.SignIn{Subject: me.Subject}
		for _, part := range me.Parts {
			in.Repositories = append(in.Repositories, part.Tenant+"/"+part.Repository)
		}
		kept, err = a.signIns.Keep(ctx, service, grant, in, ca, credentials.Place(r.store))
	}
	if err != nil {
		if err := grant.End(context.WithoutCancel(ctx), service); err != nil {
			a.warnf("the new grant could not be kept, nor ended: %s. %s", err, endByHand)
		}
		return err
	}
	if kept.NoSystem != nil {
		a.warnf("the system's store is not used: %s", kept.NoSystem)
	}
	if kept.Old.Grant != nil {
		a.warnf("the old sign-in is replaced, but its grant could not be ended: %s. %s", kept.Old.Grant, endByHand)
	}
	if kept.Old.Secret != nil {
		a.warnf("of the old sign-in, %s", kept.Old.Secret)
	}
	a.warnIfOverridden(service.URL())
	status := statusOf(kept.SignIn, me)
	return a.report(status, func() {
		a.printSignIn(status)
		a.printf("\nNext, in a checkout: anteroom setup\n")
	})
}

// findService returns a client for an address at which an Anteroom service offers a sign-in,
// and the certificates that it trusts instead of the system's.
func (a *app) findService(ctx context.Context, c *connection) (service *client.Client, ca []byte, _ error) {
	typed := a.address(c)
	if typed == "" {
		origins, err := a.signedInAt()
		if err != nil {
			return nil, nil, err
		} else if len(origins) != 1 {
			return nil, nil, misuse("give the service's address").withDetails(prefixed("anteroom login ", origins)...).
				withHint("It is the one at which you open Anteroom in the browser.")
		}
		typed = origins[0]
	}
	origin, err := credentials.Origin(typed)
	if err != nil {
		return nil, nil, misuse("%w", err)
	}
	caFile := c.caFile
	if old, err := a.signIns.Find(origin); err == nil && caFile == "" {
		caFile = old.CAFile
	}
	if service, err = a.dial(&connection{caFile: caFile}, origin, ""); err != nil {
		return nil, nil, err
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err = service.AuthorizationServer(limited)
	if plain, refusal := client.Origin("http" + strings.TrimPrefix(origin, "https")); refusal == nil &&
		errors.Is(err, http.ErrSchemeMismatch) && !credentials.HasScheme(typed) {
		// Only on loopback, where a demo has no certificate.
		return a.findService(ctx, &connection{url: plain, caFile: c.caFile})
	}
	if err != nil {
		return nil, nil, explainNoService(origin, err, caFile != c.caFile)
	}
	if caFile != "" {
		ca, err = textfile.Read(caFile)
	}
	return service, ca, err
}

func explainNoService(origin string, err error, rememberedCA bool) error {
	f := failed("no sign-in is offered at %s: %w", origin, err)
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case client.CodeOf(err) == projection.RouteUnavailable || client.CodeOf(err) == projection.Unauthenticated:
		return f.withHint("The service is older than this program. Make a token on its Access page, and set ANTEROOM_URL and ANTEROOM_TOKEN.")
	case untrusted && rememberedCA:
		return f.withHint(`The old sign-in's certificates were used. Name others with --ca-file, or run "anteroom logout" first to trust the system's.`)
	case errors.Is(err, http.ErrSchemeMismatch):
		return f.withHint("What answers there has no TLS. Check the port.")
	}
	return f
}

func (a *app) askConsent(ctx context.Context, service *client.Client, byDevice bool) (credentials.Grant, error) {
	browser := a.browser()
	if byDevice || browser == nil {
		return credentials.AskByDevice(ctx, service, func(address, code string) {
			fmt.Fprintf(a.stderr, "In any browser, open\n\n    %s\n\nand type the code\n\n    %s\n\n", escape(address), escape(code))
		})
	}
	return credentials.AskByBrowser(ctx, service, func(address string) {
		fmt.Fprintf(a.stderr, "Answer in your browser. If none opens, go to\n\n    %s\n\nFor a browser on another machine, run this again with --device.\n\n", escape(address))
		go func() {
			if err := browser.open(address); err != nil {
				a.warnf("the browser did not open: %s", err)
			}
		}()
	})
}
