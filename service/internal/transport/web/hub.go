package web

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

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
	// searches bounds the pages of older proposals in which it looks for the caller's turn.
	searches = 10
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

func (f hubFilter) menus(all []handle) []menu {
	repositories := []option{{"", "All repositories"}}
	for _, h := range all {
		repositories = append(repositories, option{nameOf(h), nameOf(h)})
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
	Awaited              string
	Paths                []string
	FileCount, MorePaths int
	Totals               totals
	Rejectable           bool
}

type group struct {
	Title   string
	Entries []entry
}

type repositoryProblem struct{ Name, URL, Detail string }

type queue struct {
	Live                string
	Filter              hubFilter
	Menus               []menu
	Problems            []repositoryProblem
	Groups              []group
	Truncated, Outsider bool
	// Unsearched is set if some proposal that was not looked at could wait for the caller.
	Unsearched bool

	mine, others []entry
}

func (v *pageRequest) hub() (answer, error) {
	f := hubFilter{strings.TrimSpace(v.Query.Get("q")), v.Query.Get("show"), v.Query.Get("repository"), v.Query.Get("author")}
	all := v.Repositories.Reachable(v.caller)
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
func (v *pageRequest) next() (answer, error) {
	q := &queue{}
	if v.fill(q, v.Repositories.Reachable(v.caller)); len(q.mine) == 0 {
		return toHub()
	}
	return projection.Redirect(q.mine[0].URL), nil
}

// fill shows a repository that fails as a problem, so that it hides no other.
func (v *pageRequest) fill(q *queue, all []handle) {
	for _, h := range all {
		if v.Context().Err() != nil {
			return
		}
		if q.Filter.Repository != "" && q.Filter.Repository != nameOf(h) {
			continue
		}
		if err := q.add(v.Context(), h); err != nil {
			problem := v.problem(err)
			q.Problems = append(q.Problems, repositoryProblem{nameOf(h), placeOf(h).Home(), problem.Title + ". " + problem.Detail})
		} else if problem := library.Repository(h).Problem; problem != nil {
			q.Problems = append(q.Problems, repositoryProblem{nameOf(h), placeOf(h).Home(), problem.Detail})
		}
		q.keepNewest()
	}
}

func (q *queue) keepNewest() {
	for _, entries := range []*[]entry{&q.mine, &q.others} {
		slices.SortStableFunc(*entries, func(a, b entry) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
		if len(*entries) > listed {
			*entries, q.Truncated = slices.Delete(*entries, listed, len(*entries)), true
		}
	}
}

func (q *queue) add(ctx context.Context, h handle) error {
	states, page := []string{"open"}, api.Page{Limit: listed}
	if q.Filter.Closed() {
		states = []string{string(api.Accepted), string(api.Rejected), string(api.Withdrawn)}
	}
	if q.Filter.Text != "" || q.Filter.Author != "" {
		page.Limit = filtered
	}
	if err := h.CountRequest(ctx); err != nil {
		return err
	}
	for _, state := range states {
		if err := q.addState(h, state, page); err != nil {
			return err
		}
	}
	return nil
}

// addState reads on after a page that large proposals have cut short.
func (q *queue) addState(h handle, state string, page api.Page) error {
	for page.Limit > 0 {
		list, err := proposal.List(h, proposal.Filter{State: state}, page)
		if err != nil {
			return err
		}
		for _, p := range list.Proposals {
			switch {
			case p.ReviewURL == "" || !q.Filter.admits(p, h.Caller.Subject): // a draft is nobody's to judge
			case p.YourTurn:
				q.mine = append(q.mine, entryOf(h, p))
			default:
				q.others = append(q.others, entryOf(h, p))
			}
		}
		if page.Cursor, page.Limit = list.Next, page.Limit-len(list.Proposals); list.Next == "" {
			return nil
		}
	}
	if q.Truncated = true; q.Filter.Closed() {
		return nil
	}
	return q.addOlder(h, page.Cursor)
}

// addOlder looks past the newest open proposals, for those that wait for the caller.
func (q *queue) addOlder(h handle, cursor string) error {
	found := 0
	for range searches {
		list, err := proposal.List(h, proposal.Filter{State: "open", YourTurn: true}, api.Page{Limit: listed, Cursor: cursor})
		if err != nil {
			return err
		}
		for _, p := range list.Proposals {
			if q.Filter.admits(p, h.Caller.Subject) {
				q.mine, found = append(q.mine, entryOf(h, p)), found+1
			}
		}
		if cursor = list.Next; cursor == "" || found >= listed {
			return nil
		}
	}
	q.Unsearched = true
	return nil
}

func entryOf(h handle, p api.Proposal) entry {
	e := entry{Proposal: p, Key: path.Base(p.ReviewURL), Repository: nameOf(h), Rejectable: p.May.Has(api.MayReject)}
	e.Awaited = awaited(p, h.Caller.Subject)
	e.URL, e.MorePaths = reviewURL(e.Key), max(len(p.Files)-pathsShown, 0)
	for i, f := range p.Files {
		if e.Totals.add(f); i < pathsShown {
			e.Paths = append(e.Paths, f.Path)
		}
	}
	e.FileCount, e.Files, e.Conflicts = len(p.Files), nil, nil // the queue keeps only what it shows
	return e
}
