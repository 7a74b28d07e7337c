package web

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
)

var hubPage = newPage("queue", "hub")

const (
	// The queue reads the newest of each repository, and more of them for a filter.
	listed, filtered = 100, 1000
	pathsShown       = 3
)

type hubFilter struct{ Text, Show, Repository, Author string }

func (f hubFilter) Closed() bool  { return f.Show == "decided" }
func (f hubFilter) Narrows() bool { return f.Text != "" || f.Repository != "" || f.Author != "" }

func (f hubFilter) admits(p api.Proposal, me string) bool {
	if f.Author == "agents" && !p.Author.Agent || f.Author == "people" && p.Author.Agent || f.Author == "me" && p.Author.Subject != me {
		return false
	}
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(f.Text)) }
	return f.Text == "" || holds(p.Title) || holds(p.Author.Subject) || holds(p.Project) ||
		slices.ContainsFunc(p.Files, func(file api.ChangedFile) bool { return holds(file.Path) })
}

type option struct{ Value, Label string }

type menu struct {
	Name, Label, Chosen string
	Options             []option
}

func (f hubFilter) menus(all []access) []menu {
	repositories := []option{{"", "All repositories"}}
	for _, a := range all {
		repositories = append(repositories, option{nameOf(a), nameOf(a)})
	}
	menus := []menu{
		{"show", "State", f.Show, []option{{"", "Open"}, {"decided", "Decided"}}},
		{"author", "Author", f.Author, []option{{"", "Anyone"}, {"agents", "Agents"}, {"people", "People"}, {"me", "Me and my agents"}}},
	}
	if len(all) > 1 || f.Repository != "" {
		menus = append(menus, menu{"repository", "Repository", f.Repository, repositories})
	}
	return menus
}

type entry struct {
	api.Proposal
	Key, URL, Repository string
	Paths                []string
	MorePaths            int
	Totals               totals
	Rejectable           bool
}

type group struct {
	Title   string
	Entries []entry
}

type trouble struct{ Name, URL, Detail string }

type queue struct {
	Live          string
	Filter        hubFilter
	Menus         []menu
	Troubles      []trouble
	Groups        []group
	Cut, Outsider bool

	mine, others []entry
}

func (v *visit) hub() (answer, error) {
	f := hubFilter{strings.TrimSpace(v.Query.Get("q")), v.Query.Get("show"), v.Query.Get("repository"), v.Query.Get("author")}
	all := v.Set.Reachable(v.caller)
	q := &queue{Live: with("/live", "since", library.Stamp(all)), Filter: f, Menus: f.menus(all), Outsider: len(all) == 0}
	for _, m := range q.Menus {
		if !slices.ContainsFunc(m.Options, func(o option) bool { return o.Value == m.Chosen }) {
			return toHub()
		}
	}
	v.fill(q, all)
	title := "Queue"
	if f.Closed() {
		q.Groups = []group{{"Decided", q.others}}
	} else if q.Groups = []group{{"Your turn", q.mine}}; len(q.others) > 0 {
		q.Groups = append(q.Groups, group{"Waiting for others", q.others})
	}
	if len(q.mine) > 0 {
		title = fmt.Sprintf("(%d) Queue", len(q.mine))
	}
	return v.show(hubPage, title, q)
}

// next goes to the first proposal whose turn it is.
func (v *visit) next() (answer, error) {
	q := &queue{}
	if v.fill(q, v.Set.Reachable(v.caller)); len(q.mine) == 0 {
		return toHub()
	}
	return projection.Redirect(q.mine[0].URL), nil
}

// fill shows a repository that fails as a trouble, so that it hides no other.
func (v *visit) fill(q *queue, all []access) {
	for _, a := range all {
		if q.Filter.Repository != "" && q.Filter.Repository != nameOf(a) {
			continue
		}
		if err := q.add(v.Context(), a); err != nil {
			problem := v.problem(err)
			q.Troubles = append(q.Troubles, trouble{nameOf(a), placeOf(a).Home(), problem.Title + ". " + problem.Detail})
		} else if fault := library.Repository(a).Problem; fault != nil {
			q.Troubles = append(q.Troubles, trouble{nameOf(a), placeOf(a).Home(), fault.Detail})
		}
	}
	for _, entries := range []*[]entry{&q.mine, &q.others} {
		slices.SortStableFunc(*entries, func(a, b entry) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
		if len(*entries) > listed {
			*entries, q.Cut = (*entries)[:listed], true
		}
	}
}

func (q *queue) add(ctx context.Context, a access) error {
	states, page := []string{"open"}, api.Page{Limit: listed}
	if q.Filter.Closed() {
		states = []string{string(api.Accepted), string(api.Rejected), string(api.Withdrawn)}
	}
	if q.Filter.Text != "" || q.Filter.Author != "" {
		page.Limit = filtered
	}
	if err := a.Spend(ctx); err != nil {
		return err
	}
	for _, state := range states {
		list, err := proposal.List(a, proposal.Filter{State: state}, page)
		if err != nil {
			return err
		}
		q.Cut = q.Cut || list.Next != ""
		for _, p := range list.Proposals {
			switch {
			case p.ReviewURL == "" || !q.Filter.admits(p, a.Caller.Subject): // a draft is nobody's to judge
			case turnOf(a, p):
				q.mine = append(q.mine, entryOf(a, p))
			default:
				q.others = append(q.others, entryOf(a, p))
			}
		}
	}
	return nil
}

// turnOf reports whether a proposal waits for this person: its author after a
// setback, and otherwise those who can review it.
func turnOf(a access, p api.Proposal) bool {
	own := p.Author.Subject == a.Caller.Subject
	switch {
	case !p.State.Open():
		return false
	case p.NeedsChanges || p.State == api.Conflicted:
		return own
	}
	return a.Role >= config.Reviewer && (!own || !a.Repo.Tenant.RequireSecondPerson)
}

func entryOf(a access, p api.Proposal) entry {
	e := entry{Proposal: p, Key: path.Base(p.ReviewURL), Repository: nameOf(a), Rejectable: p.State.Open() && a.Role == config.Admin}
	e.URL, e.MorePaths = reviewURL(e.Key), max(len(p.Files)-pathsShown, 0)
	for i, f := range p.Files {
		if e.Totals.add(f); i < pathsShown {
			e.Paths = append(e.Paths, f.Path)
		}
	}
	return e
}
