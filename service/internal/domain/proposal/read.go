package proposal

import (
	"cmp"
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/git/gitstore"
)

// answer presents a record that has just been checked and written.
func answer(h *repository.Handle, rec *Record) (p api.Proposal, err error) {
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) (err error) {
		p, _, err = rec.ViewFor(h, s).Assess(tx, false)
		return err
	})
	return p, err
}

// Get returns one proposal.
func Get(h *repository.Handle, id string) (p api.Proposal, err error) {
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := Load(tx, h, id)
		if err == nil {
			p, _, err = rec.ViewFor(h, s).Assess(tx, true)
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
func List(h *repository.Handle, f Filter, page api.Page) (api.ProposalList, error) {
	list := api.ProposalList{Proposals: []api.Proposal{}}
	limit, before, err := paging.Small.Read(page)
	if err != nil {
		return list, err
	}
	if err := h.Check(access.See, access.Target{}); err != nil {
		return list, err
	}
	name, state := cmp.Or(f.State, listAll), api.State(f.State)
	switch {
	case state.Open():
		name = listOpen
	case !slices.Contains([]api.State{"", listOpen, api.Accepted, api.Rejected, api.Withdrawn}, state):
		return list, invalid("state", "A state is draft, published, conflict, accepted, rejected or withdrawn; open stands for the first three.")
	}
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		last := ""
		for key, value := range tx.ScanBack(lists, gitstore.Key(name, ""), before) {
			e := readEntry(key, value)
			if !h.SeesProject(e.project) || f.Project != "" && f.Project != e.project || state.Open() && (state == api.Draft) != (e.state == api.Draft) {
				continue
			}
			rec, err := Load(tx, h, e.id)
			if err != nil {
				return err
			}
			p, _, err := rec.ViewFor(h, s).Assess(tx, false)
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

// File returns a file that a proposal adds or changes, as its head has it.
func File(h *repository.Handle, id, path string) (d history.Document, err error) {
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := Load(tx, h, id)
		if err != nil {
			return err
		}
		v := versions(rec.Changes)[path]
		if !v.IsFile() || !rec.ViewFor(h, s).shows(path, v) || rec.Generation == 0 && rec.State != api.Draft {
			return projection.Absent()
		}
		if err := rec.stage(tx, repository.Of(h)); err != nil {
			return err
		}
		d, err = Show(tx, s.Layout, path, v)
		return err
	})
	return d, err
}

// Show reads one side of a proposed change.
func Show(tx *gitstore.Tx, l *layout.Layout, path string, v gitstore.Version) (history.Document, error) {
	d, err := history.ReadDocument(tx, path, v)
	d.Content = l.Shown(path, d.Content)
	return d, err
}
