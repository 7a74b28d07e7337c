package proposal

import (
	"anteroom/projection"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

// needNoBase refuses edits that name no base and change an accepted file. They could
// come from any older copy, and would undo whatever was accepted since.
//
// An author who names the head may go on with a file that the proposal changes
// already, unless accepted changes were merged into it on the way.
func (v *amendment) needNoBase(edits []edit) error {
	var own map[string]gitstore.Version
	if v.knowsHead && !v.before.Rebased {
		own = versions(v.before.Changes)
	}
	for _, e := range edits {
		if _, known := own[e.path]; known || e.drop {
			continue
		}
		accepted, err := v.tx.Leaf(v.accepted.Tree, e.path)
		if err != nil {
			return err
		}
		if !accepted.Exists() {
			continue
		}
		proposed, err := e.on(v.tx, gitstore.Change{Before: accepted, After: accepted})
		if err == nil && proposed != accepted {
			err = projection.Fail(projection.BaseRequired,
				"%q is accepted already. Give as base the revision that your copy of it came from, so that nothing accepted since is undone.", e.path).
				At(e.path).In("base")
		}
		if err := v.faults.Add(err); err != nil {
			return err
		}
	}
	return nil
}

// needServedAt refuses taking files from a revision that held them without serving
// them. Nobody reviewed those versions, and a proposal would hand them to its author.
func needServedAt(tx *gitstore.Tx, h *repository.Handle, s *history.Snapshot, revision gitstore.ID, changes []gitstore.Change, field string) error {
	then, err := repository.Of(h).LayoutFor(tx, s, revision)
	if err != nil || then == s.Layout {
		return err
	}
	var faults projection.Faults
	for _, c := range changes {
		if c.Before.Exists() && s.Layout.All().Contains(c.Path) && !then.All().Contains(c.Path) {
			faults.Refuse(invalid(field, "%q was not served yet at %.12s. Start from a newer revision.", c.Path, revision.String()).At(c.Path))
		}
	}
	return faults.Err()
}
