// Package ownership works out who owns what under a rules file, by the accepted files and
// the tenant's members. It asks what a review would ask, and changes nothing.
package ownership

import (
	"errors"

	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/rules"
	"anteroom/service/internal/git/gitstore"
)

// The bounds of a preview's lists. Each counts what it leaves out.
const (
	maxEntries = 100
	maxNames   = 20
)

// A draft is rules, with the layout that they would give the repository.
type draft struct {
	rules  rules.Rules
	layout *layout.Layout
}

// Accepted describes the rules that are in force.
func Accepted(h *repository.Handle) (api.RulesPreview, error) {
	return preview(h, access.ReadReview, func(_ *gitstore.Tx, s *history.Snapshot) (draft, error) {
		return draft{s.Rules, s.Layout}, s.RulesFault
	})
}

// Preview describes rules that somebody might propose. Their faults are part of the answer.
func Preview(h *repository.Handle, in api.PreviewRules) (_ api.RulesPreview, err error) {
	defer h.RecordRefusal(&err)
	return preview(h, access.PreviewRules, func(tx *gitstore.Tx, s *history.Snapshot) (draft, error) {
		return read(tx, h, s, []byte(in.Content))
	})
}

// Proposed is Preview for the rules file of a review. An absent one has no rules.
func Proposed(h *repository.Handle, file blob.Ref) (api.RulesPreview, error) {
	return preview(h, access.ReadReview, func(tx *gitstore.Tx, s *history.Snapshot) (d draft, err error) {
		if file.Size() > rules.MaxBytes {
			return d, rules.ErrTooLarge
		}
		err = history.Examine(tx, rules.Memory, []gitstore.Version{file.Version()}, func(contents [][]byte) (err error) {
			d, err = read(tx, h, s, contents[0])
			return err
		})
		return d, err
	})
}

func read(tx *gitstore.Tx, h *repository.Handle, s *history.Snapshot, content []byte) (d draft, err error) {
	err = tx.Step(rules.Memory(int64(len(content))), func() (err error) {
		if d.rules, err = rules.Parse(content); err != nil {
			return err
		}
		d.layout = s.Layout.With(d.rules.Projects)
		return d.rules.Check(s.Layout, repository.Of(h).Tenant())
	})
	return d, err
}

func preview(h *repository.Handle, action access.Action, source func(*gitstore.Tx, *history.Snapshot) (draft, error)) (api.RulesPreview, error) {
	p := api.RulesPreview{
		Errors: []api.RulesNote{}, Warnings: []api.RulesNote{}, Rules: []api.RulePreview{},
		Changes: []api.RequirementChange{}, Unowned: []api.CountedPath{}, Projects: []api.ProjectPreview{},
	}
	if err := h.Check(action, access.Target{}); err != nil {
		return p, err
	}
	r := repository.Of(h)
	err := repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		p.Snapshot = r.Stamp(s.Revision)
		d, err := source(tx, s)
		if faults, invalid := errors.AsType[rules.Faults](err); invalid {
			for _, f := range faults {
				p.Errors = append(p.Errors, api.RulesNote{Line: f.Line, Message: f.Problem})
			}
			return nil
		} else if err != nil {
			return err
		}
		areas, err := divide(tx, s.Rules, d.rules)
		if err != nil {
			return err
		}
		if err := areas.count(tx, s.Tree, h.Readable(s.Layout), d.layout, &p); err != nil {
			return err
		}
		p.Projects = projects(s.Rules.Projects, d.rules.Projects, d.layout)
		return tx.Step(0, func() error { return newReport(r, tx.Job(), areas, d, &p).write() }) // divide has counted its memory
	})
	return p, err
}

// first cuts a list, and counts the rest.
func first[T any](list []T, most int) (kept []T, more int) {
	n := min(len(list), most)
	return list[:n:n], len(list) - n
}
