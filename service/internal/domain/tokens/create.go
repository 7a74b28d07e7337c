package tokens

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/directory"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
)

// The limits of the tokens that members make for one owner in one repository.
const (
	MaxName   = 100
	MaxTokens = 200
)

// Choices are what the caller can ask of Create.
type Choices struct {
	MayPropose      bool
	ServiceAccounts []string
}

// Choices says for whom, and for what, the caller may make tokens.
func (s *Service) Choices(h *repository.Handle) Choices {
	c := Choices{MayPropose: h.May(access.Propose, access.Target{})}
	if h.May(access.ManageAllTokens, access.Target{}) {
		for _, m := range s.authority.Directory.Load().Members(repository.Of(h).TenantID) {
			if m.Service {
				c.ServiceAccounts = append(c.ServiceAccounts, m.Subject)
			}
		}
	}
	return c
}

// Create makes an agent token in the caller's name, or an admin's for a service account.
func (s *Service) Create(h *repository.Handle, in api.CreateToken) (api.IssuedToken, error) {
	return s.CreateOnce(h, in, "")
}

// CreateOnce is Create, unless a request with that digest has made a token already. It then returns
// that token without its secret, which is not stored.
func (s *Service) CreateOnce(h *repository.Handle, in api.CreateToken, request string) (issued api.IssuedToken, err error) {
	defer h.RecordRefusal(&err)
	r, name := repository.Of(h), strings.TrimSpace(in.Name)
	owner, err := s.ownerFor(h, in.Subject)
	if err != nil {
		return issued, err
	}
	if name == "" || utf8.RuneCountInString(name) > MaxName || strings.ContainsFunc(name, unicode.IsControl) {
		return issued, invalid("name", "A token's name is one line of 1 to %d characters.", MaxName)
	}
	token, err := s.authority.Agent(identity.Grant{
		Subject: owner.Subject, MadeBy: h.Caller.Subject, Tenant: r.TenantID, Repository: r.ID,
		Projects: in.Projects, Operations: in.Operations, TTL: identity.Seconds(in.TTLSeconds),
	})
	if err != nil {
		return issued, err
	}
	if _, err := CheckOperations(owner, in.Operations); err != nil {
		return issued, err
	}
	if err := checkProjects(r, h.Job, in.Projects); err != nil {
		return issued, err
	}
	t := recordOf(&token.Caller)
	t.Name, t.Request = name, request
	err = r.Store.Update(func(tx *gitstore.Tx) error {
		// A removal may have come first, and the token must not be younger than that.
		if err := h.Check(access.ManageOwnTokens, access.Target{}); err != nil {
			return err
		}
		own, err := read(tx, agentRecords, t.Subject)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(own, func(t *record) bool { return t.Request == request }); request != "" && at >= 0 {
			t, token.Bearer = own[at], ""
			return nil
		}
		active, err := s.add(tx, placeOf(r), t)
		if err != nil {
			return err
		}
		if len(slices.DeleteFunc(active, func(t *record) bool { return t.byOperator() || t.Grant != "" })) >= MaxTokens {
			return projection.Fail(projection.TooLarge, "A member has at most %d tokens in a repository. Revoke some.", MaxTokens)
		}
		return r.Record(tx, t.entry(created, h.Actor()))
	})
	if err != nil {
		return issued, err
	}
	return api.IssuedToken{Token: s.describe(listed{t, placeOf(r)}), Bearer: token.Bearer}, nil
}

func (s *Service) ownerFor(h *repository.Handle, subject string) (owner directory.Member, err error) {
	subject = cmp.Or(subject, h.Caller.Subject)
	action, own := access.ManageAllTokens, s.authority.SameSubject(subject, h.Caller.Subject)
	if own {
		action = access.ManageOwnTokens
	}
	if err := h.Check(action, access.Target{}); err != nil {
		return owner, err
	}
	switch owner = s.authority.Member(repository.Of(h).TenantID, subject); {
	case owner.Role == 0:
		err = invalid("subject", "There is no service account %.80q here.", subject)
	case !own && !owner.Service:
		err = access.Refuse(action, access.Target{},
			projection.Fail(projection.Forbidden, "%s is a person, and people make their own tokens.", owner.Subject).In("subject"))
	}
	return owner, err
}

// CheckOperations refuses an operation that was asked for and that the owner's role lacks.
// For a person, asking for all is the same as the default, and only draws a warning: the
// token follows their role as it changes.
func CheckOperations(owner directory.Member, asked []string) (warning string, err error) {
	allowed := access.Operations(owner, asked)
	at := slices.IndexFunc(asked, func(operation string) bool { return !slices.Contains(allowed, operation) })
	switch {
	case at < 0:
		return "", nil
	case len(allowed) == 0 || owner.Service:
		return "", invalid("operations", "%s is a %s, so no token of theirs can %s.", owner.Subject, owner.Role, asked[at])
	}
	return fmt.Sprintf("%s is a %s, so this token cannot %s until that changes", owner.Subject, owner.Role, asked[at]), nil
}

// checkProjects passes any name in a Shared repository, where a project may be about to be proposed.
func checkProjects(r *repository.Repository, job *budget.Job, projects []string) error {
	if r.Config().Layout == nil {
		return nil
	}
	return r.Store.For(job).Stage(func(tx *gitstore.Tx) error {
		accepted, err := r.Snapshot(tx)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(projects, func(p string) bool { return !accepted.Layout.Has(p) }); at >= 0 {
			return invalid("projects", "Repository %s has no project %.80q.", r.ID, projects[at])
		}
		return nil
	})
}

// Check tells the operator whether the names in a token exist. The tenants file does
// not show the members that admins added, or the projects that rules define.
func (s *Service) Check(ctx context.Context, operator *identity.Caller, in api.CheckToken) (check api.TokenCheck, err error) {
	if err := access.CheckOperator(operator); err != nil {
		return check, err
	}
	if in.Tenant == "" {
		if in.Repository != "" || in.Projects != nil || in.Operations != nil {
			return check, invalid("tenant", "An agent's token names a tenant.")
		}
		switch person, service := s.authority.Standing(in.Subject); {
		case person:
		case service:
			return check, invalid("subject", "%s is a service account: it holds agent tokens, and never signs in.", in.Subject)
		default:
			check.Warning = fmt.Sprintf("%.254s is a member of no tenant, so this opens nothing yet", in.Subject)
		}
		return check, nil
	}
	r, owner := s.registry.Find(in.Tenant, in.Repository), s.authority.Member(in.Tenant, in.Subject)
	switch {
	case r == nil:
		return check, invalid("repository", "The running service has no repository %.80q of %.80q.", in.Repository, in.Tenant)
	case owner.Role == 0:
		return check, invalid("subject", "%.254q is not a member of %s; an agent acts for a member.", in.Subject, in.Tenant)
	}
	if check.Warning, err = CheckOperations(owner, in.Operations); err != nil {
		return check, err
	}
	return check, checkProjects(r, r.Job(ctx), in.Projects)
}

func invalid(field, format string, args ...any) error {
	return projection.Fail(projection.InvalidRequest, format, args...).In(field)
}
