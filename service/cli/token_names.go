//go:build unix

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/tokens"
)

const (
	checkTimeout = 10 * time.Second
	// glanceTimeout is for a question that the token does not depend on.
	glanceTimeout = 2 * time.Second
)

// checkNames refuses a token with a mistyped name. The tenants file does not show the members
// that admins added or the projects that rules define, so it asks the service about those.
// A grant without a tenant is a person's.
func (a *app) checkNames(ctx context.Context, c *connection, cfg *config.Config, issuer *identity.Issuer, g identity.Grant) (warning string, err error) {
	var unknown string
	if g.Tenant != "" {
		if unknown, err = unknownName(issuer, g); err != nil {
			return "", err
		} else if unknown == "" {
			if warning, err = tokens.CheckOperations(issuer.Member(g.Tenant, g.Subject), g.Operations); err != nil {
				return "", err
			}
			return cmp.Or(a.awaitsReload(ctx, c, cfg, g), warning), nil
		}
	} else if isMember(cfg, g.Subject) {
		return a.awaitsReload(ctx, c, cfg, g), nil
	}
	check, err := a.askAboutNames(ctx, c, cfg, g, checkTimeout)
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

// awaitsReload warns about somebody whom the tenants file lists and the running service lacks.
// With no service to ask, it says nothing.
func (a *app) awaitsReload(ctx context.Context, c *connection, cfg *config.Config, g identity.Grant) (warning string) {
	// ANTEROOM_URL may be another service's, which must not get the operator's token unasked.
	if address := a.address(c); c.url == "" && address != "" && address != cfg.PublicURL() {
		return ""
	}
	check, err := a.askAboutNames(ctx, c, cfg, identity.Grant{Subject: g.Subject, Tenant: g.Tenant, Repository: g.Repository}, glanceTimeout)
	if problem, ok := errors.AsType[*api.Problem](err); check.Warning == "" && (!ok || problem.Field != "subject") {
		return ""
	}
	return fmt.Sprintf(`the running service does not have %s as a member yet; run "anteroom reload". `+
		"If they were ever removed, only a token that is made after that will work", g.Subject)
}

func isMember(cfg *config.Config, subject string) bool {
	listed, _ := identity.NewIssuer(cfg).Standing(subject)
	return listed
}

// unknownName says which name in an agent's token the tenants file lacks. It is an error
// for one that nothing else can add.
func unknownName(issuer *identity.Issuer, g identity.Grant) (string, error) {
	tenant := issuer.Directory.Load().Tenant(g.Tenant)
	if tenant == nil {
		return "", misuse("There is no tenant %q.", g.Tenant)
	}
	at := slices.IndexFunc(tenant.Repositories, func(r config.Repository) bool { return r.ID == g.Repository })
	if at < 0 {
		return "", misuse("Tenant %s has no repository %q.", g.Tenant, g.Repository)
	}
	if issuer.Member(g.Tenant, g.Subject).Role == 0 {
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

func (a *app) askAboutNames(ctx context.Context, c *connection, cfg *config.Config, g identity.Grant, timeout time.Duration) (api.TokenCheck, error) {
	service, err := a.operatorClient(c, cfg)
	if err != nil {
		return api.TokenCheck{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return service.CheckToken(ctx, api.CheckToken{Subject: g.Subject, Tenant: g.Tenant, Repository: g.Repository, Projects: g.Projects, Operations: g.Operations})
}
