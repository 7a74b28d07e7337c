package proposal

import (
	"cmp"
	"fmt"
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// ReviewID names the review of the proposal as it stands. It exists from the
// moment of publishing, so that the author can pass its link on.
func (rec *Record) ReviewID(r *repository.Repository) string {
	return fmt.Sprintf("%s%s%x", r.Tag, rec.ID, rec.Generation)
}

// Present gives a proposal as the caller sees it, without asking whether it
// could land.
func (rec *Record) Present(a *repository.Access, s *repository.Snapshot) api.Proposal {
	p := api.Proposal{
		ID: rec.ID, State: rec.State, Branch: rec.Branch, Head: rec.Head, Base: rec.Base, Title: rec.Title, Description: rec.Description,
		Project: rec.Project, Scope: s.Layout.ScopeOf(rec.Project), Task: rec.Task, CreatesProject: rec.CreatesProject, Author: rec.Author,
		Files: append([]api.ChangedFile{}, rec.Files...), NeedsChanges: rec.NeedsChanges && rec.State.Open(),
		CreatedAt: rec.CreatedAt, UpdatedAt: rec.UpdatedAt, Commit: rec.Commit, ClosedBy: rec.ClosedBy, ClosedReason: rec.ClosedReason,
	}
	if rec.State == api.Draft {
		p.ExpiresAt = rec.UpdatedAt.Add(a.Repo.Set.Config.DraftTTL)
	}
	if rec.Generation > 0 {
		p.ReviewURL = a.Repo.Set.Config.PublicURL() + "/reviews/" + rec.ReviewID(a.Repo)
	}
	if !rec.showsContent(a) {
		for i := range p.Files {
			p.Files[i].Findings = []api.Finding{} // they quote the file
		}
	}
	return p
}

// showsContent keeps what nobody has accepted from every agent but its author's.
func (rec *Record) showsContent(a *repository.Access) bool {
	return !a.Caller.IsAgent() || rec.ownedBy(a)
}

// Assess is Present with the conflicts and the problem of a published proposal.
// A list passes thorough as false and so skips the checks that read whole folders.
func (rec *Record) Assess(tx *gitstore.Tx, a *repository.Access, s *repository.Snapshot, thorough bool) (api.Proposal, Landing, error) {
	p := rec.Present(a, s)
	if rec.State != api.Published {
		return p, Landing{Changes: rec.Changes}, nil
	}
	landing, err := Land(tx, s, rec)
	if err != nil {
		return p, landing, err
	}
	for _, c := range landing.Conflicts {
		if p.State = api.Conflicted; !rec.showsContent(a) || s.Layout.IsCatalog(c.Path) || s.Layout.Hides(c.Path) {
			c.Hunks = []api.Hunk{}
		}
		p.Conflicts = append(p.Conflicts, c)
	}
	if thorough || rec.Flaw != nil || rec.Author.External {
		err = rec.Check(tx, s, landing.Changes)
	} else {
		_, err = rec.checkScope(tx, s)
	}
	if err == nil && len(landing.Changes)+len(landing.Conflicts) == 0 {
		err = projection.Fail(projection.NoChange, "Everything that this proposal changes is already accepted.")
	}
	if p.Problem = repository.FaultOf(err); p.Problem != nil {
		err = nil
	}
	return p, landing, err
}

// answer presents a record that has just been checked and written.
func answer(a *repository.Access, rec *Record) (p api.Proposal, err error) {
	err = a.View(func(tx *gitstore.Tx, s *repository.Snapshot) (err error) {
		p, _, err = rec.Assess(tx, a, s, false)
		return err
	})
	return p, err
}

// Get returns one proposal.
func Get(a *repository.Access, id string) (p api.Proposal, err error) {
	err = a.View(func(tx *gitstore.Tx, s *repository.Snapshot) error {
		rec, err := Load(tx, a, id)
		if err == nil {
			p, _, err = rec.Assess(tx, a, s, true)
		}
		return err
	})
	return p, err
}

// Filter narrows a list. An empty field takes all.
type Filter struct {
	// State is a proposal's state, or "open" for the three that are.
	State   string
	Project string
}

// List returns a page of proposals, newest first.
func List(a *repository.Access, f Filter, page api.Page) (api.ProposalList, error) {
	list := api.ProposalList{Proposals: []api.Proposal{}}
	limit, before, err := paging.Small.Read(page)
	if err != nil {
		return list, err
	}
	name, state := cmp.Or(f.State, listAll), api.State(f.State)
	switch {
	case state.Open():
		name = listOpen
	case !slices.Contains([]api.State{"", listOpen, api.Accepted, api.Rejected, api.Withdrawn}, state):
		return list, invalid("state", "A state is draft, published, conflict, accepted, rejected or withdrawn; open stands for the first three.")
	}
	err = a.View(func(tx *gitstore.Tx, s *repository.Snapshot) error {
		last := ""
		for key, value := range tx.ScanBack(lists, gitstore.Key(name, ""), before) {
			e := readEntry(key, value)
			if !a.SeesProject(e.project) || f.Project != "" && f.Project != e.project || state.Open() && (state == api.Draft) != (e.state == api.Draft) {
				continue
			}
			rec, err := Load(tx, a, e.id)
			if err != nil {
				return err
			}
			p, _, err := rec.Assess(tx, a, s, false)
			switch {
			case err != nil:
				return err
			case state.Open() && p.State != state:
			case len(list.Proposals) == limit:
				list.Next = paging.Cursor(last)
				return nil
			default:
				list.Proposals, last = append(list.Proposals, p), key
			}
		}
		return nil
	})
	return list, err
}

// Document is a file's bytes as they may be served.
type Document = repository.Document

// File returns a file that a proposal adds or changes, as its head has it.
func File(a *repository.Access, id, path string) (d Document, err error) {
	err = a.View(func(tx *gitstore.Tx, s *repository.Snapshot) error {
		rec, err := Load(tx, a, id)
		if err != nil {
			return err
		}
		v := versions(rec.Changes)[path]
		if !rec.showsContent(a) || !v.IsFile() || s.Layout.Hides(path) || rec.Generation == 0 && rec.State != api.Draft {
			return projection.Absent()
		}
		if err := rec.stage(tx, a.Repo); err != nil {
			return err
		}
		d, err = Show(tx, s.Layout, path, v)
		return err
	})
	return d, err
}

// Show reads one side of a proposed change.
func Show(tx *gitstore.Tx, l *layout.Layout, path string, v gitstore.Version) (Document, error) {
	d, err := repository.ReadDocument(tx, path, v)
	d.Content = l.Shown(path, d.Content)
	return d, err
}
