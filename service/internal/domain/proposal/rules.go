package proposal

import (
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
)

// RulesProblem says what is wrong with the accepted rules, or is nil. An agent
// learns only that they are invalid, as it does not read them.
func RulesProblem(h *repository.Handle, s *history.Snapshot) error {
	const invalid = "The accepted rules are not valid, so nothing can be accepted or synced until they are repaired."
	switch {
	case s.RulesFault != nil && h.SeesAllProjects():
		return explainRules(invalid, s.RulesFault)
	case s.RulesFault != nil:
		return projection.Fail(projection.InvalidManifest, invalid)
	case h.SeesAllProjects():
		return explainRules("The accepted rules ask for what the tenants file does not give, and the tenants file holds.",
			s.Rules.Check(s.Layout, repository.Of(h).Tenant()))
	}
	return nil
}

func explainRules(consequence string, faults error) error {
	if faults == nil {
		return nil
	}
	return projection.Fail(projection.InvalidManifest, "%s %s", consequence, api.FaultOf(faults).Detail).At(layout.RulesFile)
}

func affectingRules(changes []gitstore.Change) (affecting []gitstore.Change) {
	for _, c := range changes {
		if layout.AffectsRules(c.Path) {
			affecting = append(affecting, c)
		}
	}
	return affecting
}

// rulesAfter reads the rules that changes make of a tree.
func rulesAfter(tx *gitstore.Tx, l *layout.Layout, root gitstore.ID, changes []gitstore.Change) (history.RulesFile, error) {
	tree, err := Apply(tx, root, affectingRules(changes))
	if err != nil {
		return history.RulesFile{}, err
	}
	return history.ReadRules(tx, tree, l)
}

// checkRules refuses a landing that would leave the rules invalid, whether or not it makes them so.
func (v View) checkRules(tx *gitstore.Tx, landing []gitstore.Change) error {
	changes := affectingRules(landing)
	switch {
	case changes == nil && v.accepted.RulesFault != nil:
		return RulesProblem(v.handle, v.accepted)
	case changes == nil:
		return nil
	case v.accepted.RulesFault != nil && len(changes) < len(landing):
		// An outside change can hold both, and until the repair nobody knows who owns the rest.
		other := landing[slices.IndexFunc(landing, func(c gitstore.Change) bool { return !layout.AffectsRules(c.Path) })].Path
		return projection.Fail(projection.InvalidManifest,
			"The accepted rules are not valid, so nothing can be accepted but their repair. Reject %q here, and propose it afterwards.", other).At(other)
	}
	if _, _, err := v.rec.landed(tx, v.accepted, changes)(layout.RulesFile); err != nil { // stores it, if it is merged
		return err
	}
	return v.needValidRules(tx, v.accepted.Tree, changes)
}

func (v View) needValidRules(tx *gitstore.Tx, root gitstore.ID, changes []gitstore.Change) error {
	file, err := rulesAfter(tx, v.accepted.Layout, root, changes)
	switch {
	case err != nil:
		return err
	case file.Fault != nil:
		return file.Fault
	}
	return file.Rules.Check(v.accepted.Layout, repository.Of(v.handle).Tenant())
}

// checkRules looks at the author's own file before the merged one, whose lines are not theirs.
func (v *amendment) checkRules(base gitstore.ID, landing Landing) error {
	if affectingRules(landing.Changes) == nil {
		return nil
	}
	view := v.rec.ViewFor(v.handle, v.accepted)
	if err := view.needValidRules(v.tx, base, v.rec.Changes); err != nil || base == v.accepted.Tree {
		return err
	}
	return view.checkRules(v.tx, landing.Changes)
}

// clearingTheWay makes an edit of the rules also delete a folder in their place, or a file or
// link in their folder's. Only another writer can commit those, and no edit may name them.
func clearingTheWay(tx *gitstore.Tx, base gitstore.ID, edits []edit) ([]edit, error) {
	at := slices.IndexFunc(edits, func(e edit) bool { return e.path == layout.RulesFile })
	if at < 0 {
		return edits, nil
	}
	var removals []edit
	enter := func(folder string) bool { return layout.AffectsRules(folder[:len(folder)-1]) }
	err := tx.Walk(base, "", enter, func(path string, _ gitstore.Version) error {
		if path != layout.RulesFile && layout.AffectsRules(path) {
			removals = append(removals, edit{path: path, remove: true})
		}
		if len(removals) >= MaxFiles {
			return tooManyFiles()
		}
		return nil
	})
	if removals != nil && edits[at].remove {
		return removals, err // there is no such file
	}
	return slices.Concat(edits, removals), err
}
