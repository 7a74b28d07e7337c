//go:build unix

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/directory"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/tokens"
)

const checkTimeout = 10 * time.Second

// checkNames refuses a token with a mistyped name. The tenants file does not show the members
// that admins added or the projects that rules define, so it asks the service about those.
// A grant without a tenant is a person's.
func (a *app) checkNames(ctx context.Context, c *connection, cfg *config.Config, issuer *identity.Issuer, g identity.Grant) (warning string, err error) {
	var unknown string
	if members := issuer.Directory.Load(); g.Tenant != "" {
		if unknown, err = unknownName(members, g); err != nil {
			return "", err
		} else if unknown == "" {
			return tokens.CheckOperations(members.Member(g.Tenant, g.Subject), g.Operations)
		}
	} else if isMember(cfg, g.Subject) {
		return "", nil
	}
	check, err := a.askAboutNames(ctx, c, cfg, g)
	problem, _ := errors.AsType[*api.Problem](err)
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return check.Warning, err
	case problem != nil && problem.Code == projection.InvalidRequest:
		return "", misuse("%s", problem.Detail)
	case g.Tenant == "":
		// A person's token may be made before they are added, and opens nothing for a service account.
		return fmt.Sprintf("%s is a member of no tenant in the tenants file, so this may open nothing; the service could not be asked: %v", g.Subject, err), nil
	}
	return "", misuse("%s in the tenants file, and the running service could not be asked: %w", unknown, err).
		withHint("Check the spelling. If an admin or the repository's rules added it, start the service, or give its address with --url.")
}

func isMember(cfg *config.Config, subject string) bool {
	return len(directory.New(cfg.Tenants).TenantsOf(subject)) > 0
}

// unknownName says which name in an agent's token the tenants file lacks. It is an error
// for one that nothing else can add.
func unknownName(members *directory.Directory, g identity.Grant) (string, error) {
	tenant := members.Tenant(g.Tenant)
	if tenant == nil {
		return "", misuse("There is no tenant %q.", g.Tenant)
	}
	at := slices.IndexFunc(tenant.Repositories, func(r config.Repository) bool { return r.ID == g.Repository })
	if at < 0 {
		return "", misuse("Tenant %s has no repository %q.", g.Tenant, g.Repository)
	}
	if members.Role(g.Tenant, g.Subject) == 0 {
		return fmt.Sprintf("%q is not a member of %s", g.Subject, g.Tenant), nil
	}
	// A Shared repository's projects are in its catalog, and one may be about to be proposed.
	for _, project := range g.Projects {
		if plain := tenant.Repositories[at].Layout; plain != nil && plain.Projects[project] == nil {
			return fmt.Sprintf("Repository %s has no project %q", g.Repository, project), nil
		}
	}
	return "", nil
}

func (a *app) askAboutNames(ctx context.Context, c *connection, cfg *config.Config, g identity.Grant) (api.TokenCheck, error) {
	service, err := a.operatorClient(c, cfg)
	if err != nil {
		return api.TokenCheck{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return service.CheckToken(ctx, api.CheckToken{Subject: g.Subject, Tenant: g.Tenant, Repository: g.Repository, Projects: g.Projects, Operations: g.Operations})
}
