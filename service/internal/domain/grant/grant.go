// Package grant lets members see what their credential opens, and make and
// revoke their agents' tokens. A token itself is shown once and never stored.
package grant

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

const tokens gitstore.Table[api.Token] = "grant.tokens" // subject, id

// The limits of a member's tokens in one repository.
const (
	MaxName   = 100
	MaxTokens = 200
)

// Me describes the caller and what they can reach.
func Me(set *repository.Set, caller *identity.Caller) api.Me {
	me := api.Me{Actor: caller.Actor(), ExpiresAt: caller.ExpiresAt, Tenants: []api.Membership{}, Projects: caller.Projects, Operations: caller.Operations}
	for _, a := range set.Reachable(caller) {
		if n := len(me.Tenants); n == 0 || me.Tenants[n-1].ID != a.Repo.Tenant.ID {
			me.Tenants = append(me.Tenants, api.Membership{ID: a.Repo.Tenant.ID, Role: a.Role.String()})
		}
		last := &me.Tenants[len(me.Tenants)-1]
		last.Repositories = append(last.Repositories, a.Repo.ID)
	}
	return me
}

// Create makes an agent token in a person's name.
func Create(a *repository.Access, in api.CreateToken) (issued api.IssuedToken, err error) {
	r, name := a.Repo, strings.TrimSpace(in.Name)
	if err := a.NeedPerson(config.Reader); err != nil {
		return issued, err
	}
	if name == "" || utf8.RuneCountInString(name) > MaxName || strings.ContainsFunc(name, unicode.IsControl) {
		return issued, projection.Fail(projection.InvalidRequest, "A token's name is one line of 1 to %d characters.", MaxName).In("name")
	}
	token, err := r.Set.Authority.Agent(identity.Grant{
		Subject: a.Caller.Subject, Tenant: r.Tenant.ID, Repository: r.ID, Projects: in.Projects, Operations: in.Operations, TTL: identity.Seconds(in.TTLSeconds),
	})
	if err != nil {
		return issued, err
	}
	record := api.Token{
		ID: token.TokenID, Name: name, Subject: token.Subject, Projects: token.Projects, Operations: token.Operations,
		CreatedAt: token.IssuedAt, ExpiresAt: token.ExpiresAt,
	}
	err = r.Store.Update(func(tx *gitstore.Tx) error {
		if err := makeRoom(tx, a); err != nil {
			return err
		}
		return cmp.Or(tx.Apply(tokens.Put(gitstore.Key(record.Subject, record.ID), &record)), r.Record(tx, entry("token_created", a, &record)))
	})
	if err != nil {
		return issued, err
	}
	return api.IssuedToken{Token: record, Bearer: token.Bearer}, nil
}

// makeRoom forgets dead tokens once a member is at the limit. The audit log keeps them.
func makeRoom(tx *gitstore.Tx, a *repository.Access) error {
	own, err := tokens.All(tx, gitstore.Key(a.Caller.Subject, ""))
	if err != nil || len(own) < MaxTokens {
		return err
	}
	var dead []gitstore.Write
	for _, t := range own {
		if !works(a, t) {
			dead = append(dead, tokens.Delete(gitstore.Key(t.Subject, t.ID)))
		}
	}
	if len(dead) == 0 {
		return projection.Fail(projection.TooLarge, "A member has at most %d tokens in a repository. Revoke some.", MaxTokens)
	}
	return tx.Apply(dead...)
}

func works(a *repository.Access, t *api.Token) bool {
	return a.Repo.Set.Authority.Check(&identity.Caller{TokenID: t.ID, IssuedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt}) == nil
}

func entry(kind string, a *repository.Access, t *api.Token) api.AuditEntry {
	return api.AuditEntry{
		Event:  api.Event{Kind: kind, Actor: a.Caller.Actor(), Title: t.Name},
		Detail: t.ID + " of " + t.Subject + ": " + strings.Join(t.Operations, ", ") + " in " + strings.Join(t.Projects, ", "),
	}
}

// visible returns a person's own tokens, and to an admin everyone's, newest first.
func visible(a *repository.Access) (all []*api.Token, err error) {
	if err := a.NeedPerson(config.Reader); err != nil {
		return nil, err
	}
	prefix := gitstore.Key(a.Caller.Subject, "")
	if a.Role == config.Admin {
		prefix = ""
	}
	err = a.Repo.Store.View(func(tx *gitstore.Tx) (err error) { all, err = tokens.All(tx, prefix); return err })
	slices.SortFunc(all, func(x, y *api.Token) int { return strings.Compare(order(y), order(x)) })
	return all, err
}

func order(t *api.Token) string { return gitstore.SeqKey(uint64(t.CreatedAt.UnixMilli())) + t.ID }

// List returns a page of the tokens that the caller may revoke.
func List(a *repository.Access, page api.Page) (api.TokenList, error) {
	list := api.TokenList{Tokens: []api.Token{}}
	limit, before, err := paging.Small.Read(page)
	if err != nil {
		return list, err
	}
	all, err := visible(a)
	for _, t := range all {
		switch {
		case before != "" && order(t) >= before:
		case len(list.Tokens) == limit:
			list.Next = paging.Cursor(order(&list.Tokens[limit-1]))
			return list, nil
		default:
			t.Revoked = !works(a, t) && a.Repo.Set.Now().Before(t.ExpiresAt)
			list.Tokens = append(list.Tokens, *t)
		}
	}
	return list, err
}

// Revoke ends an agent token for good.
func Revoke(a *repository.Access, id string) error {
	all, err := visible(a)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(all, func(t *api.Token) bool { return t.ID == id })
	if at < 0 {
		return projection.Absent()
	}
	if err := a.Repo.Set.Authority.Revoke(id, all[at].ExpiresAt); err != nil {
		return err
	}
	return a.Repo.Store.Update(func(tx *gitstore.Tx) error { return a.Repo.Record(tx, entry("token_revoked", a, all[at])) })
}
