package editing

import (
	"cmp"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/merge"
)

// EmptyField names the field of the refusal that AllowEmpty overrides.
const EmptyField = "allow_empty"

// edits spells the change out. moves is set if it takes its proposal to a newer base.
func (c *Change) edits(h *repository.Handle, original blob.Ref, moves bool) ([]api.FileEdit, error) {
	switch {
	case c.Kind == Drop:
		return c.dropped(h)
	case c.Kind == Delete && c.Original == "":
		return nil, projection.Fail(projection.InvalidRequest, "There is no file to delete.")
	case c.Kind == Delete:
		return []api.FileEdit{{Path: c.Original, Delete: true}}, nil
	case c.Original != "" && !original.Exists():
		return nil, projection.Absent()
	}
	edit := api.FileEdit{Path: c.Path, Content: new(c.Content)}
	if c.NewProject {
		folder, err := library.DocumentsOf(h, c.Project)
		if err != nil {
			return nil, err
		}
		edit.Path = folder + c.Path
	}
	if err := cmp.Or(c.needFreePath(h, moves), c.needContent(), c.retype(h, original, edit.Content)); err != nil {
		return nil, err
	}
	if c.Original == "" {
		return []api.FileEdit{edit}, nil
	}
	if edit.Executable = new(original.Executable()); c.Path == c.Original {
		return []api.FileEdit{edit}, nil
	}
	return []api.FileEdit{edit, {Path: c.Original, Delete: true}}, nil
}

// dropped takes both halves of a rename out, or the file would be left deleted.
func (c *Change) dropped(h *repository.Handle) ([]api.FileEdit, error) {
	edits := []api.FileEdit{{Path: c.Path, Drop: true}}
	p, err := proposal.Get(h, c.Proposal)
	if at := slices.IndexFunc(p.Files, func(f api.ChangedFile) bool { return f.Path == c.Path && f.OldPath != "" }); at >= 0 {
		edits = append(edits, api.FileEdit{Path: p.Files[at].OldPath, Drop: true})
	}
	return edits, err
}

// needFreePath keeps a new or renamed file from replacing one that the person has not seen.
func (c *Change) needFreePath(h *repository.Handle, moves bool) error {
	if c.Path == c.Original || c.Project != "" && c.Proposal == "" {
		return nil
	}
	there, err := accepted(h, c.Path, "")
	if err == nil && c.Proposal != "" {
		var own proposal.Located
		if own, err = proposal.Locate(h, c.Proposal, c.Path); own.File.Exists() || own.Own && !moves {
			there = own.File
		}
	}
	if err == nil && there.Exists() {
		err = projection.Fail(projection.InvalidRequest, "That file exists already. Choose another path, or change it from its own page.").At(c.Path)
	}
	return err
}

func (c *Change) needContent() error {
	if c.AllowEmpty || c.Project == api.RulesProject || strings.TrimSpace(c.Content) != "" || c.Kind == Write && c.Original != "" {
		return nil
	}
	return projection.Fail(projection.InvalidRequest, "The file is empty, so nothing was proposed.").In(EmptyField)
}

// retype gives typed text what the browser took from the file that it was typed over.
func (c *Change) retype(h *repository.Handle, original blob.Ref, content *string) error {
	if c.Kind != Write {
		return nil
	}
	was, err := Text(h, original)
	if CannotEdit(err) && c.Project == api.RulesProject {
		return nil // whatever is in the place of the rules can be mended
	}
	if err == nil && c.Marked {
		if line := merge.LeftOfMarked([]byte(c.Content), []byte(was)); line > 0 {
			err = projection.Fail(projection.InvalidRequest, "Line %d is still a conflict's marker. Keep the words that you want, and take the markers out.", line).At(c.Path).OnLine(line)
		}
	}
	if err == nil && original.Exists() {
		*content, err = proposal.Retyped(h, original, c.Content)
	}
	return err
}

// Removals says in which ways a path can be taken away.
type Removals struct {
	// CanDelete is set for an accepted file that is not deleted already, and CanDrop for one that the proposal changes.
	CanDelete, CanDrop bool
}

// Removals is for the change's path.
func (c *Change) Removals(h *repository.Handle) (Removals, error) {
	there, err := accepted(h, c.Path, c.Base)
	if err != nil || c.Proposal == "" {
		return Removals{CanDelete: there.Exists()}, err
	}
	now, err := proposal.Locate(h, c.Proposal, c.Path)
	return Removals{CanDelete: there.Exists() && (!now.Own || now.File.Exists()), CanDrop: now.Own}, err
}

// MaxFileBytes is the largest file that the repository takes.
func MaxFileBytes(h *repository.Handle) (most int64, err error) {
	err = repository.View(h, func(_ *gitstore.Tx, s *history.Snapshot) error {
		most = int64(s.Layout.MaxFileBytes())
		return nil
	})
	return most, err
}
