package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
	"anteroom/service/client"
)

// patience is how long a call waits on a rate limit or an overload before it gives up.
const patience = 30 * time.Second

// connection is the flags that say where the service is. A token is never the
// value of a flag, where other users of the machine could read it.
type connection struct {
	url, caFile, tokenFile string
	tenant, repository     string
}

func (c *connection) addAddressFlags(command *cobra.Command) {
	command.Flags().StringVar(&c.url, "url", "", "the service's `URL` (default $ANTEROOM_URL)")
	command.Flags().StringVar(&c.caFile, "ca-file", "", "trust the PEM certificates in `FILE` instead of the system's")
}

func (c *connection) addTenantFlags(command *cobra.Command) {
	c.addAddressFlags(command)
	command.Flags().StringVar(&c.tokenFile, "token-file", "", "read the token from `FILE` (default: the value of $ANTEROOM_TOKEN)")
	command.Flags().StringVar(&c.tenant, "tenant", "", "the tenant's `ID`, if the token reaches several")
}

// addFlags adds all that a command for teams needs.
func (c *connection) addFlags(command *cobra.Command) {
	c.addTenantFlags(command)
	command.Flags().StringVar(&c.repository, "repository", "", "the repository's `ID`, if the token reaches several")
}

func (a *app) address(c *connection) string { return cmp.Or(c.url, a.getenv("ANTEROOM_URL")) }

func (a *app) token(c *connection) (string, error) {
	if c.tokenFile != "" {
		token, err := readSecret("--token-file", c.tokenFile)
		if err != nil {
			return "", misuse("%w", err).withNotice("No token can be read from the file of --token-file.")
		}
		return token, nil
	}
	if token := a.getenv("ANTEROOM_TOKEN"); token != "" {
		return token, nil
	}
	return "", misuse("there is no token").
		withHint(`Set ANTEROOM_TOKEN, or give --token-file. Make a token in the browser, or with "anteroom token".`).
		withNotice("There is no token. Set ANTEROOM_TOKEN where your agent starts.")
}

// dial makes a client for an address that the user gave.
func (a *app) dial(c *connection, address, token string) (*client.Client, error) {
	if address == "" {
		return nil, misuse("the service's address is not known").withHint("Set ANTEROOM_URL, or give --url.").
			withNotice("The service's address is not known. Set ANTEROOM_URL where your agent starts.")
	}
	options := a.clientOptions()
	if c.caFile != "" {
		var err error
		if options.CA, err = os.ReadFile(c.caFile); err != nil {
			return nil, misuse("--ca-file: %w", err).withNotice("The file of --ca-file cannot be read.")
		}
	}
	service, err := client.New(address, token, options)
	if err != nil {
		return nil, misuse("%w", err).withNotice("The service's address, its certificate or the token is malformed.")
	}
	return service, nil
}

func (a *app) clientOptions() client.Options {
	return client.Options{UserAgent: "anteroom/" + a.version, Patience: patience}
}

// session is one repository, reached with a member's token.
type session struct {
	client.Repository
	service *client.Client
	me      api.Me
}

// open asks the service what the token reaches, and picks the repository.
func (a *app) open(ctx context.Context, c *connection) (*session, error) {
	token, err := a.token(c)
	if err != nil {
		return nil, err
	}
	s := &session{}
	if s.service, err = a.dial(c, a.address(c), token); err != nil {
		return nil, err
	}
	if s.me, err = s.service.Me(ctx); err != nil {
		return nil, err
	}
	var all, matching []string
	for _, tenant := range s.me.Tenants {
		for _, id := range tenant.Repositories {
			choice := "--tenant " + tenant.ID + " --repository " + id
			all = append(all, choice)
			if cmp.Or(c.tenant, tenant.ID) == tenant.ID && cmp.Or(c.repository, id) == id {
				matching = append(matching, choice)
				s.Repository = s.service.Repository(tenant.ID, id)
			}
		}
	}
	switch {
	case len(all) == 0:
		return nil, failed("%s is not a member of any tenant with a repository", s.me.Subject).
			withHint(`A tenant's admin adds members on the Members page, or with "anteroom members add".`)
	case len(matching) == 0:
		return nil, failed("the token does not reach that repository; it reaches:").withDetails(all...).
			withNotice("The token is for another repository.")
	case len(matching) > 1:
		return nil, misuse("the token reaches several repositories; choose one:").withDetails(matching...)
	}
	return s, nil
}

// knows reports whether a revision is in the accepted history.
func (s *session) knows(ctx context.Context, revision string) (bool, error) {
	_, err := s.Files(ctx, client.FileFilter{Revision: revision}, api.Page{Limit: 1})
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code == projection.NotFound && problem.Field == "revision" {
		return false, nil
	}
	return err == nil, err
}

// fetch returns an accepted file's content.
func (s *session) fetch(ctx context.Context, path, revision string) ([]byte, error) {
	document, err := s.Read(ctx, path, revision)
	return document.Content, err
}

func (s *session) source() checkout.Source {
	outline := func(ctx context.Context, revision string, projects ...string) (api.InstallOutline, error) {
		return s.InstallOutline(ctx, client.InstallQuery{Revision: revision, Projects: projects})
	}
	return checkout.Source{Tenant: s.Tenant, Repository: s.ID, Outline: outline, Parts: s.InstallParts, Download: s.Download, Knows: s.knows}
}
