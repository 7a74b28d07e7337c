package proposal

import (
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

// answer presents a record that has just been checked and written.
func answer(h *repository.Handle, rec *Record) (p api.Proposal, err error) {
	h.Job.Committed()
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) (err error) {
		if slices.ContainsFunc(rec.Files, stored.ChangedFile.HasAside) {
			// A purge may have removed the findings meanwhile.
			if now, err := Glance(tx, rec.ID); err != nil {
				return err
			} else if now.Purge != "" {
				rec = now
			}
		}
		view := rec.ViewFor(h, s)
		if p, _, err = view.Assess(tx, false); err == nil {
			_ = view.listEntries(tx, p.Files) // the change is made, and the answer counts what it leaves out
		}
		return err
	})
	return p, err
}

// Get returns one proposal.
func Get(h *repository.Handle, id string) (p api.Proposal, err error) {
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := Load(tx, h, id)
		if err != nil {
			return err
		}
		view := rec.ViewFor(h, s)
		if p, _, err = view.Assess(tx, true); err != nil {
			return err
		}
		return view.listEntries(tx, p.Files)
	})
	return p, err
}

// Brief is a proposal without what has to be worked out.
type Brief struct {
	Project, Base, Head string
	// Paths are those that it changes, as far as the caller may know.
	Paths []string
}

// NeedHead refuses a head that is not the current one.
func (b Brief) NeedHead(head string) error { return (&Record{Head: b.Head}).NeedHead(head) }

// Outline is Get at less cost.
func Outline(h *repository.Handle, id string) (b Brief, err error) {
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := Load(tx, h, id)
		if err != nil {
			return err
		}
		view := rec.ViewFor(h, s)
		b = Brief{rec.Project, rec.Base, rec.Head, slices.DeleteFunc(Paths(rec.Changes), func(path string) bool { return !view.Lists(path) })}
		return nil
	})
	return b, err
}

// File returns a file that a proposal adds or changes, as its head has it.
func File(h *repository.Handle, id, path string) (d history.Download, err error) {
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := Load(tx, h, id)
		if err != nil {
			return err
		}
		c, _ := rec.change(path)
		v, view := c.After, rec.ViewFor(h, s)
		if !v.IsFile() || !view.shows(path, v) || rec.Generation == 0 && rec.State != api.Draft {
			return projection.Absent()
		}
		if r, err := view.withheld(tx, path); err != nil {
			return err
		} else if r != nil {
			return r.Err(path)
		}
		if err := rec.stage(tx, repository.Of(h), []gitstore.Change{c}); err != nil {
			return err
		}
		d, err = Show(tx, s.Layout, path, v)
		return err
	})
	return d, err
}

// Text is File for a caller who needs all of the content at once.
func Text(h *repository.Handle, id, path string) (history.Document, error) {
	d, err := File(h, id, path)
	if err != nil {
		return history.Document{}, err
	}
	return d.Whole()
}

// Show reads one side of a proposed change.
func Show(tx *gitstore.Tx, l *layout.Layout, path string, v gitstore.Version) (d history.Download, err error) {
	if l.Hides(path) {
		return d, projection.Absent()
	}
	if d, err = history.ReadUnlessLarge(tx, path, v); err != nil || !l.Rewrites(path) {
		return d, err
	}
	whole, err := d.Whole()
	whole.Content = l.Shown(path, whole.Content)
	return history.Download{Document: whole}, err
}
