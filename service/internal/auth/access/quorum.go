package access

import (
	"slices"
	"time"

	"anteroom/config"
	"anteroom/service/api"
	"anteroom/service/internal/auth/directory"
)

// Quorum says whose decisions settle the files of one proposal, by the tenant's
// members and settings at one moment. It is for one goroutine.
type Quorum struct {
	members      *directory.Directory
	tenant       string
	on           Target
	secondPerson bool
}

// Quorum takes the tenant as it is now.
func (g *Guard) Quorum(tenant string, on Target) *Quorum {
	members := g.Directory.Load()
	t := members.Tenant(tenant)
	return &Quorum{members, tenant, on, t == nil || t.RequireSecondPerson}
}

// Target returns what the Quorum was made for.
func (q *Quorum) Target() Target { return q.on }

// A Bar is what one file has to clear: all of its Needs.
type Bar struct {
	Needs []*Need
	// Accepts is the most that one of them takes.
	Accepts int
	// Owners are spelled as in the rules.
	Owners []string

	quorum *Quorum
	// notAuthors is set if an author's own decision does not count.
	notAuthors bool
}

// A Need is a number of accepts, by different people out of some.
type Need struct {
	Accepts int
	// From is groups and subjects, or api.FromReviewers or api.FromAdmins.
	From []string

	bar    *Bar
	admits func(directory.Member) bool
	people []string
}

// Bar is for a file with the terms of its path, or of both paths of a rename.
func (q *Quorum) Bar(paths ...*Terms) *Bar {
	b := &Bar{quorum: q, notAuthors: q.secondPerson || slices.ContainsFunc(paths, func(t *Terms) bool { return t.Approvals > 1 })}
	for _, t := range paths {
		accepts := t.Approvals
		if q.secondPerson && q.on.AuthorsUnknown {
			accepts = max(accepts, 2) // of any two people, one is not the author
		}
		for _, o := range t.Owners {
			b.add(o.Approvals, o.Names, o.include)
		}
		switch owners := t.allOwners(); {
		case len(t.Owners) > 0:
			b.Owners = append(b.Owners, slices.DeleteFunc(slices.Clone(owners.Names), func(name string) bool { return slices.Contains(b.Owners, name) })...)
			if !slices.ContainsFunc(t.Owners, func(o Owners) bool { return o.Approvals >= accepts }) {
				b.add(accepts, owners.Names, owners.include)
			}
			if t.Governs {
				b.add(1, []string{api.FromAdmins}, atLeast(config.Admin))
			}
		case t.Governs:
			b.add(accepts, []string{api.FromAdmins}, atLeast(config.Admin))
		default:
			b.add(accepts, []string{api.FromReviewers}, atLeast(config.Reviewer))
		}
	}
	return b
}

func atLeast(role config.Role) func(directory.Member) bool {
	return func(m directory.Member) bool { return m.Role >= role }
}

func (b *Bar) add(accepts int, from []string, admits func(directory.Member) bool) {
	b.Accepts = max(b.Accepts, accepts)
	for _, n := range b.Needs {
		if slices.Equal(n.From, from) {
			n.Accepts = max(n.Accepts, accepts)
			return
		}
	}
	b.Needs = append(b.Needs, &Need{Accepts: accepts, From: from, bar: b, admits: admits})
}

// IsAuthor reports whether a person's decision on the file is only an author's own.
func (b *Bar) IsAuthor(subject string) bool { return b.notAuthors && b.quorum.on.writtenBy(subject) }

// Ignores says why else a decision that somebody made at some time settles nothing, or is "".
// Any reviewer may object, whoever owns the file.
func (b *Bar) Ignores(subject string, decision api.Decision, at time.Time) api.Ignored {
	switch m := b.quorum.members.MemberSince(b.quorum.tenant, subject, at); {
	case m.Role == 0 || m.Service:
		return api.IgnoredRemoved
	case slices.ContainsFunc(b.Needs, func(n *Need) bool { return n.admits(m) }), decision != api.Accept && m.Role >= config.Reviewer:
		return ""
	case len(b.Owners) > 0 && CanOwn(m):
		return api.IgnoredNotOwner
	}
	return api.IgnoredRole
}

// Admits reports whether an accept that a subject gave now would count.
func (n *Need) Admits(subject string) bool {
	q := n.bar.quorum
	return n.admits(q.members.Member(q.tenant, subject)) && !n.bar.IsAuthor(subject)
}

// People lists all whom the Need admits. The slice is shared.
func (n *Need) People() []string {
	if n.people == nil {
		n.people = n.bar.quorum.those(func(m directory.Member) bool { return n.admits(m) && !n.bar.IsAuthor(m.Subject) })
	}
	return n.people
}

// Admins lists those who can dismiss an objection, and conclude any proposal.
func (q *Quorum) Admins() []string { return q.concluding(atLeast(config.Admin)) }

// Concluders lists those who own all of some files, or if nobody does the admins.
func (q *Quorum) Concluders(files []*Terms) []string {
	if owners := q.concluding(func(m directory.Member) bool { return ownsAll(m, Target{Files: files}) }); len(owners) > 0 {
		return owners
	}
	return q.Admins()
}

func (q *Quorum) concluding(may func(directory.Member) bool) []string {
	return q.those(func(m directory.Member) bool { return may(m) && (!q.secondPerson || !q.on.writtenBy(m.Subject)) })
}

// Author lists the member who started the proposal, if they can still change it.
func (q *Quorum) Author() []string {
	if m := q.members.Member(q.tenant, q.on.Authors[0]); m.Role >= rules[Update].role {
		return []string{m.Subject}
	}
	return nil
}

func (q *Quorum) those(are func(directory.Member) bool) []string {
	subjects := []string{}
	for _, m := range q.members.Members(q.tenant) {
		if are(m) {
			subjects = append(subjects, m.Subject)
		}
	}
	return subjects
}
