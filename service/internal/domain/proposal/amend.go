package proposal

import (
	"errors"
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// An amendment works out a proposal's next content.
type amendment struct {
	tx       *gitstore.Tx
	handle   *repository.Handle
	accepted *history.Snapshot
	// before is nil for a new proposal. rec starts as a copy of it.
	before, rec *Record
	// knowsHead is set if the author named the head of before.
	knowsHead        bool
	allowCredentials bool
	// call is the digest of a model's call.
	call string
	// faults are the files that are refused so far. The others are still checked.
	faults projection.Faults
}

// amend plans the head that an author's edits make, or names every file that stands in its way.
func (v *amendment) amend(edits []edit, base, projectTitle string) (plan *delivery.Plan, err error) {
	if l := v.accepted.Layout; !l.Has(v.rec.Project) && !l.IsShared && v.rec.Project != api.RulesProject {
		return nil, projection.Fail(projection.OutOfScope, "There is no project %.80q.", v.rec.Project).In("project")
	}
	if err = v.edit(edits, base, projectTitle); err == nil {
		plan, err = v.plan()
	}
	if err = v.faults.End(err); err == nil {
		return plan, nil
	}
	for _, fault := range projection.FaultsOf(err) {
		if fault.Code == projection.OutOfScope {
			return nil, errors.Join(err, access.Refuse(access.Propose, access.Target{Project: v.rec.Project}, fault))
		}
	}
	return nil, err
}

// edit applies an author's edits, made with knowledge of the named accepted revision.
func (v *amendment) edit(edits []edit, base, projectTitle string) error {
	tx, rec, l := v.tx, v.rec, v.accepted.Layout
	edits, err := v.admit(edits)
	if err != nil {
		return err
	}
	if err := v.needNoMarkers(edits); err != nil {
		return err
	}
	if base == "" {
		if err := v.needNoBase(edits); err != nil {
			return err
		}
	}
	if projectTitle != "" {
		// A new project's catalog must extend the newest one.
		path, content, err := l.CatalogWith(Overlay(tx, v.accepted.Tree, nil), rec.Project, projectTitle)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(edits, func(e edit) bool { return e.path == path }) {
			return invalid("project_title", "Give either project_title or %s, not both.", path)
		}
		if _, err := v.accepted.At(tx, base, "base"); err != nil {
			return err
		}
		edits, base = append(slices.Clone(edits), edit{path: path, content: content}), v.accepted.Revision.String()
	}
	if base != "" && base != rec.Base {
		if err := v.rebase(base, edits); err != nil {
			return err
		}
	}
	from, err := history.TreeOf(tx, gitstore.Stored(rec.Base))
	if err != nil {
		return err
	}
	if err := v.needWhole(from, edits); err != nil {
		return err
	}
	if edits, err = clearingTheWay(tx, from, edits); err != nil {
		return err
	}
	if rec.Changes, err = v.applyEdits(from, edits); err != nil {
		return err
	}
	if err := v.faults.Add(needServedAt(tx, v.handle, v.accepted, gitstore.Stored(rec.Base), rec.Changes, "base")); err != nil {
		return err
	}
	if err := v.checkCredentials(edits); err != nil {
		return err
	}
	v.noteSent(edits)
	return nil
}

// noteSent brings Record.Sent up to date, before anything is merged into the edits.
func (v *amendment) noteSent(edits []edit) {
	fresh := map[string]bool{}
	if !v.handle.May(access.Read, access.Target{}) {
		for _, e := range edits {
			fresh[e.path] = e.content != nil
		}
	}
	var sent []string
	for _, c := range v.rec.Changes {
		if id := c.After.ID.String(); fresh[c.Path] || slices.Contains(v.rec.Sent, id) {
			sent = append(sent, id)
		}
	}
	v.rec.Sent = sent
}

// rebase moves the proposal onto a newer accepted revision. A file that edits
// replace needs no merge: its author has seen that revision. Nothing else ends a
// conflict, since other words on the old base could still undo what was accepted.
func (v *amendment) rebase(base string, edits []edit) error {
	rec := v.rec
	onto, err := v.accepted.At(v.tx, base, "base")
	if err != nil {
		return err
	}
	if position, _ := history.Position(v.tx, gitstore.Stored(rec.Base)); v.before != nil && onto.Position < position {
		return invalid("base", "The proposal already builds on the newer revision %s. Read the files there, and give that as base.", rec.Base)
	}
	rec.Invalid = nil
	landing, err := Land(v.tx, onto, rec)
	if err != nil {
		return err
	}
	replaced := map[string]bool{}
	for _, e := range edits {
		replaced[e.path] = e.content != nil || e.remove || e.drop || e.keep != nil
	}
	landing.Conflicts = slices.DeleteFunc(landing.Conflicts, func(c api.Conflict) bool { return replaced[c.Path] })
	if err := landing.Err(); err != nil {
		return err
	}
	merged := slices.DeleteFunc(slices.Clone(landing.Changes), func(c gitstore.Change) bool { return replaced[c.Path] })
	if err := v.needNoRecalledMerge(merged); err != nil {
		return err
	}
	err = rec.PutMerged(v.tx, merged)
	rec.Base, rec.Changes, rec.Resolved, rec.Rebased = base, landing.Changes, nil, v.before != nil
	return err
}

// finish checks the result and describes it. It returns the head's tree.
func (v *amendment) finish() (tree gitstore.ID, err error) {
	tx, rec := v.tx, v.rec
	rec.Invalid = nil
	base, err := history.TreeOf(tx, gitstore.Stored(rec.Base))
	if err != nil {
		return tree, err
	}
	// A new project is judged as a whole, which it is not once a file is refused.
	if v.faults.Err() == nil || v.accepted.Layout.Has(rec.Project) {
		rec.CreatesProject, err = rec.checkScope(tx, v.accepted)
		if err = v.faults.Add(err); err != nil {
			return tree, err
		}
	}
	if err := v.faults.Add(CheckFiles(tx, v.accepted.Layout, v.unrefused(rec.Changes))); err != nil {
		return tree, err
	}
	landing, err := Land(tx, v.accepted, rec)
	if err != nil {
		return tree, err
	}
	if rec.State == api.Published && len(landing.Changes) == 0 && len(landing.Conflicts) == 0 {
		return tree, v.errNoChange()
	}
	if err := v.checkLanding(base, landing); err != nil {
		return tree, err
	}
	if rec.Files, err = rec.Describe(tx, v.accepted.Layout, base, rec.Changes); err != nil {
		return tree, err
	}
	return Apply(tx, base, rec.Changes)
}

func (v *amendment) errNoChange() error {
	if v.before != nil && v.before.State == api.Published {
		return projection.Fail(projection.NoChange, "That would leave the proposal with nothing to review. To give it up, withdraw it.").In("files")
	}
	return projection.Fail(projection.NoChange, "These files are already as accepted, so there is nothing to review.").In("files")
}

// checkLanding checks the files together with what is accepted, and ends with all faults so far.
func (v *amendment) checkLanding(base gitstore.ID, landing Landing) error {
	view := v.rec.ViewFor(v.handle, v.accepted)
	return v.faults.Run(
		func() error { return view.checkNames(v.tx, v.unrefused(landing.Changes)) },
		func() error { return v.checkRules(base, landing) },
		func() error { return v.checkManifests(landing) },
		func() error { return view.checkInstalls(v.tx, v.unrefused(landing.Changes)) },
	)
}

// unrefused keeps every deletion, lest another file be refused for what was to make way for it.
func (v *amendment) unrefused(changes []gitstore.Change) []gitstore.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c gitstore.Change) bool { return c.After.Exists() && v.faults.Has(c.Path) })
}

// checkManifests lets a draft be incomplete.
func (v *amendment) checkManifests(landing Landing) error {
	if v.rec.State == api.Draft {
		return nil
	}
	return v.rec.checkResult(v.tx, v.accepted, landing.Changes, v.accepted.Layout.CheckResult)
}

// unchanged reports whether a new head would say nothing new.
func (v *amendment) unchanged() bool {
	a, b := v.before, v.rec
	return a != nil && a.Base == b.Base && a.Title == b.Title && a.Description == b.Description && slices.Equal(a.Changes, b.Changes)
}
