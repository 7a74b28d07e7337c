package proposal

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/lineends"
	"anteroom/service/internal/text/merge"
)

// A Resolver is all of a proposal's conflicts, laid out for a person to settle in one
// update. They cannot be settled one by one, as a proposal has one base.
type Resolver struct {
	Proposal api.Proposal
	// Revision is the accepted one that the proposal moves to.
	Revision string
	Files    []ConflictedFile
}

// A ConflictedFile is settled by a text if it Combines, by adding the proposal's new project
// to the accepted catalog if it has a ProjectTitle, and otherwise by keeping one side.
type ConflictedFile struct {
	api.Conflict
	// Key changes whenever one of the sides does, or the way to settle it.
	Key                      string
	Base, Proposed, Accepted blob.Ref
	// MovedTo is where the proposal has the file, if it renames it.
	MovedTo string
	// Text has both sides' changes, with markers around each of Hunks.
	Combines     bool
	Text         string
	ProjectTitle string

	// ends is the side whose line ends the result gets.
	ends blob.Ref
	// own is what the proposal has at Path.
	own gitstore.Version
}

// The sides that an Answer can keep.
const (
	KeepProposed = "proposed"
	KeepAccepted = "accepted"
)

// An Answer settles the conflict that has its Key.
type Answer struct{ Key, Text, Keep string }

// maxCombined bounds the texts of one Resolver together, so that a browser can send them back.
const maxCombined = layout.MaxTextBytes

// NewResolver is for a person who may update the proposal.
func NewResolver(h *repository.Handle, id string) (r *Resolver, err error) {
	err = repository.View(h, func(tx *gitstore.Tx, s *history.Snapshot) error {
		rec, err := loadToEdit(tx, h, id)
		if err != nil {
			return err
		}
		view := rec.ViewFor(h, s)
		view.hunkBytes, r = 0, &Resolver{Revision: s.Revision.String()}
		if r.Proposal, _, err = view.Assess(tx, true); err != nil {
			return err
		}
		if err := rec.stage(tx, repository.Of(h), rec.Changes); err != nil {
			return err
		}
		moved, room := rec.movedTo(), int64(maxCombined)
		for _, c := range r.Proposal.Conflicts {
			f := ConflictedFile{Conflict: c, MovedTo: moved[c.Path]}
			if slices.ContainsFunc(r.Proposal.Conflicts, func(other api.Conflict) bool { return other.Path == f.MovedTo }) {
				f.MovedTo = "" // that file has its own answer
			}
			if err := view.layOut(tx, &f, room); err != nil {
				return err
			}
			f.Key = keyOf(f.Path, f.MovedTo, f.Base.Version(), f.Proposed.Version(), f.Accepted.Version(), f.Combines)
			r.Files, room = append(r.Files, f), room-int64(len(f.Text))
		}
		return nil
	})
	return r, err
}

func (v View) layOut(tx *gitstore.Tx, f *ConflictedFile, room int64) error {
	l, target := v.accepted.Layout, cmp.Or(f.MovedTo, f.Path)
	was, _ := v.rec.change(f.Path)
	own, _ := v.rec.change(target)
	accepted, err := tx.Leaf(v.accepted.Tree, f.Path)
	if err != nil {
		return err
	}
	if f.own, f.HunksOmitted = was.After, 0; l.Hides(f.Path) || l.Hides(target) {
		return nil
	}
	var errs [3]error
	f.Base, errs[0] = blob.Proposed(tx, v.accepted, f.Path, was.Before)
	f.Proposed, errs[1] = blob.Proposed(tx, v.accepted, target, own.After)
	f.Accepted, errs[2] = blob.Proposed(tx, v.accepted, f.Path, accepted)
	switch err := errors.Join(errs[:]...); {
	case err != nil:
		return err
	case l.IsCatalog(f.Path): // its text is never shown as it is
		if v.rec.CreatesProject && !l.Has(v.rec.Project) {
			f.ProjectTitle = l.TitleIn(Overlay(tx, v.accepted.Tree, v.rec.Changes), v.rec.Project)
		}
		return nil
	case !f.Proposed.Exists() || !f.Accepted.Exists() || f.Proposed.SameContent(f.Accepted) || max(f.Base.Size(), f.Proposed.Size(), f.Accepted.Size()) > room:
		return nil
	}
	return f.combine(tx, room)
}

func keyOf(parts ...any) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}

func (f *ConflictedFile) combine(tx *gitstore.Tx, room int64) error {
	return history.Examine(tx, merge.MarkedMemory, []gitstore.Version{f.Base.Version(), f.Proposed.Version(), f.Accepted.Version()}, func(sides [][]byte) error {
		// The result is compared with the accepted file, unless its author meant to change the ends.
		if f.ends = f.Accepted; f.Base.Exists() && bytes.Contains(sides[0], []byte("\r\n")) != bytes.Contains(sides[1], []byte("\r\n")) {
			f.ends = f.Proposed
		}
		for i, side := range sides {
			if !layout.IsText(side) {
				return nil
			}
			sides[i] = []byte(lineends.ForBrowser(string(side)))
		}
		merged, err := merge.Marked(sides[0], sides[1], sides[2], "proposed", "accepted")
		if err != nil || int64(len(merged.Text)) > room {
			return err
		}
		f.Combines, f.Text, f.Hunks = true, string(merged.Text), merged.Conflicts
		return tx.Job().Keep(4 * int64(len(f.Text)))
	})
}

// Resolve moves the proposal to the Resolver's revision. answers go by path, and each file needs one
// that was given in view of its present sides. All other files are merged with what was accepted.
func (r *Resolver) Resolve(ctx context.Context, h *repository.Handle, answers map[string]Answer, allowCredentials bool) (_ api.Proposal, err error) {
	defer h.RecordRefusal(&err)
	u, err := readUpdate(h, r.Proposal.ID, api.UpdateProposal{Head: r.Proposal.Head, Base: r.Revision, AllowCredentials: allowCredentials})
	if err != nil {
		return api.Proposal{}, err
	}
	if !r.Proposal.State.Open() {
		return api.Proposal{}, projection.Fail(projection.ProposalClosed, "The proposal was %s meanwhile. Nothing was saved.", r.Proposal.State)
	}
	if len(r.Files) < len(answers) || len(r.Files) == 0 {
		return api.Proposal{}, projection.Fail(projection.ProposalStale, "The conflicts have changed since you opened them. Nothing was saved: look at them again.")
	}
	var faults projection.Faults
	for _, f := range r.Files {
		edits, err := f.settle(h, answers[f.Path])
		if err := faults.Add(err); err != nil {
			return api.Proposal{}, err
		}
		u.edits, u.ProjectTitle = append(u.edits, edits...), cmp.Or(f.ProjectTitle, u.ProjectTitle)
	}
	if err := faults.Err(); err != nil {
		return api.Proposal{}, err
	}
	return u.run(ctx)
}

func (f *ConflictedFile) settle(h *repository.Handle, a Answer) ([]edit, error) {
	switch {
	case a.Key != f.Key:
		return nil, projection.Fail(projection.ProposalConflict, "%q has changed since you opened the conflicts. Nothing was saved: look at it again.", f.Path).At(f.Path)
	case f.ProjectTitle != "":
		return nil, nil
	case f.Combines:
		text, err := Retyped(h, f.ends, a.Text)
		edits := []edit{readEdit(api.FileEdit{Path: cmp.Or(f.MovedTo, f.Path), Content: &text, Executable: new(f.executable())})}
		if f.MovedTo != "" {
			edits = append(edits, edit{path: f.Path, remove: true})
		}
		return edits, err
	case a.Keep == KeepProposed:
		return []edit{{path: f.Path, keep: &f.own}}, nil
	case a.Keep == KeepAccepted && f.MovedTo != "":
		return []edit{{path: f.Path, drop: true}, {path: f.MovedTo, drop: true}}, nil
	case a.Keep == KeepAccepted:
		return []edit{{path: f.Path, drop: true}}, nil
	}
	return nil, invalid("files", "Choose which version of %q to keep.", f.Path).At(f.Path)
}

// executable is the mode of the side that changed it.
func (f *ConflictedFile) executable() bool {
	if f.Proposed.Executable() == f.Base.Executable() {
		return f.Accepted.Executable()
	}
	return f.Proposed.Executable()
}

// Retyped gives text that was typed over a file in a browser that file's line ends and byte order mark.
func Retyped(h *repository.Handle, original blob.Ref, typed string) (text string, err error) {
	size := original.Size() + int64(len(typed))
	err = blob.Read(h, merge.Memory(size)+3*size, []blob.Ref{original}, func(files []history.Document) {
		text = lineends.FromBrowser(string(files[0].Content), typed)
	})
	return text, err
}

// loadToEdit is for what only the pages do. It is for people, from whom no recalled version is kept.
func loadToEdit(tx *gitstore.Tx, h *repository.Handle, id string) (*Record, error) {
	rec, err := LoadFor(tx, h, id, access.Update)
	if err != nil {
		return nil, err
	}
	return rec, cmp.Or(h.Check(access.ReadReview, rec.Target()), rec.needOwnBranch())
}
