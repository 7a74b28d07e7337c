package proposal

import (
	"context"
	"fmt"
	"slices"

	"anteroom/config"
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// Revert proposes undoing one accepted commit. The proposal is based on that
// commit, so what was accepted since is merged and never undone with it.
func Revert(ctx context.Context, a *repository.Access, in api.Revert) (api.Proposal, error) {
	if err := a.Need(config.Contributor, api.OperationPropose); err != nil {
		return api.Proposal{}, err
	}
	if in.Commit == "" {
		return api.Proposal{}, invalid("commit", "Name the accepted commit to revert.")
	}
	c := &creation{access: a}
	c.Base, c.Publish = in.Commit, true
	c.extra = func(tx *gitstore.Tx, s *repository.Snapshot) error {
		at, err := s.At(tx, in.Commit, "commit")
		if err != nil {
			return err
		}
		commit, err := tx.Commit(at.Revision)
		if err != nil {
			return err
		}
		if c.edits, err = undoing(tx, a.Readable(s), at.Position); err != nil {
			return err
		}
		note, _ := layout.ParseAcceptanceNote(commit.Message)
		c.Title, c.Description = fmt.Sprintf("Revert: %.75s", note.Title), "This undoes "+in.Commit+"."
		c.Project, err = projectOf(a, s.Layout, note.Project, c.edits)
		return err
	}
	return c.run(ctx)
}

func undoing(tx *gitstore.Tx, readable pathset.Set, position uint64) (edits []edit, err error) {
	size, seen := 0, false
	err = repository.DiffAt(tx, position, func(c gitstore.Change) error {
		content, err := Content(tx, c.Before)
		e := edit{path: c.Path, content: content, remove: !c.Before.Exists()}
		if !e.remove {
			e.executable = new(c.Before.Mode == gitstore.Executable)
		}
		edits, size, seen = append(edits, e), size+len(content), seen || readable.Contains(c.Path)
		switch {
		case len(edits) > MaxFiles || size > MaxBytes:
			return projection.Fail(projection.TooLarge, "That commit changed more than a proposal may: %d files or %d MiB.", MaxFiles, MaxBytes>>20)
		case err == nil && !e.remove && content == nil:
			return projection.Fail(projection.UnsupportedFile, "That commit changed a link or a submodule, which a proposal cannot restore.")
		}
		return err
	})
	if err == nil && !seen {
		err = projection.Fail(projection.NotFound, "That is not an accepted revision of this repository.").In("commit")
	}
	return edits, err
}

// projectOf finds a project that covers every edit, the named one first.
func projectOf(a *repository.Access, l *layout.Layout, named string, edits []edit) (string, error) {
	for _, p := range slices.Concat([]api.Project{{ID: named}}, l.Projects(), l.Scopes()) {
		if l.Has(p.ID) && a.SeesProject(p.ID) && checkEditScope(l, p.ID, p.ID != named || a.Caller.IsAgent(), edits) == nil {
			return p.ID, nil
		}
	}
	return "", projection.Fail(projection.OutOfScope, "No one project covers all that this commit changed, so no one proposal can undo it.").In("commit")
}
