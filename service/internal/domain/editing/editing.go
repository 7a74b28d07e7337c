// Package editing turns what a person does to one file on a page into a new proposal, or
// into an update of an open one. A page can stay open for hours, so [Change.Save] first
// brings the change up to date with whatever happened to its proposal meanwhile.
package editing

import (
	"cmp"
	"context"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/text/lineends"
)

// Kind is what is done to a file.
type Kind int

// The kinds of change.
const (
	// Write gives it text that was typed in a browser, which forgets line ends.
	Write Kind = iota
	// Upload gives it exact bytes.
	Upload
	Delete
	// Drop takes it out of the proposal.
	Drop
)

// Origin is what a change starts from.
type Origin struct {
	// Proposal is the one that is changed, and Original the file. Either may be empty.
	Proposal, Original string
	// The file was read at the proposal's Head, or without one at the accepted revision Base.
	Head, Base string
}

// A Change is one form. A refusal may leave it changed, ready to be shown and sent again.
type Change struct {
	Origin
	Kind          Kind
	Path, Content string
	// Title and Description are sent to a proposal only if they are no longer those that the
	// form began with, so that they undo nobody else's.
	Title, Description           string
	FirstTitle, FirstDescription string
	// Project is set for the rules. With NewProject, Path lies within its documents.
	Project, ProjectTitle        string
	NewProject                   bool
	AllowCredentials, AllowEmpty bool
	// Marked is set once Content has been given markers, and Hunks when that has just happened.
	Marked bool
	Hunks  []api.Hunk
	// Key, if set, is a digest of the request, whose repeat then makes no second proposal.
	Key string
}

// Begin starts a change to a path, perhaps within a proposal, and returns the file that is
// there. Within a proposal there need be none, and the change then has no Original.
func Begin(h *repository.Handle, proposalID, path string) (c Change, file blob.Ref, err error) {
	if err := h.Check(access.Propose, access.Target{}); err != nil {
		return c, file, err
	}
	c = Change{Origin: Origin{Proposal: proposalID, Original: path, Base: library.Repository(h).Revision}, Path: path}
	if proposalID == "" {
		if file, err = c.file(h); err == nil && path != "" && !file.Exists() {
			err = projection.Absent()
		}
		return c, file, err
	}
	now, err := proposal.Locate(h, proposalID, path)
	if err != nil {
		return c, file, err
	} else if !now.State.Open() {
		return c, file, projection.Fail(projection.ProposalClosed, "The proposal is already %s.", now.State)
	}
	c.Title, c.Description, c.FirstTitle, c.FirstDescription = now.Title, now.Description, now.Title, now.Description
	if file, err = c.moveTo(h, now); !file.Exists() {
		c.Original = ""
	}
	return c, file, err
}

// moveTo makes the file as the proposal has it now the origin, and returns it.
func (o *Origin) moveTo(h *repository.Handle, now proposal.Located) (blob.Ref, error) {
	if o.Head, o.Base = "", now.Base; now.Own {
		o.Head = now.Head
		return now.File, nil
	}
	return accepted(h, o.Original, o.Base)
}

// file returns the version that was read, if it is still known.
func (o Origin) file(h *repository.Handle) (blob.Ref, error) {
	if o.Proposal != "" && o.Head != "" && o.Original != "" {
		return proposal.LocateAt(h, o.Proposal, o.Head, o.Original)
	}
	return accepted(h, o.Original, o.Base)
}

func accepted(h *repository.Handle, path, revision string) (blob.Ref, error) {
	if path == "" {
		return blob.Ref{}, nil
	}
	found, err := library.Locate(h, path, revision)
	if projection.CodeOf(err) == projection.NotFound {
		return blob.Ref{}, nil
	}
	return found.Ref, err
}

// Text returns a file as a text field is to hold it. It refuses one that cannot be edited.
func Text(h *repository.Handle, file blob.Ref) (text string, err error) {
	if file.Size() > layout.MaxTextBytes {
		return "", projection.Fail(projection.TooLarge, "A file of more than %d bytes cannot be edited.", layout.MaxTextBytes).At(file.Path())
	}
	isText := false
	err = blob.Read(h, 3*file.Size(), []blob.Ref{file}, func(files []history.Document) {
		if isText = layout.IsText(files[0].Content); isText {
			text = lineends.ForBrowser(string(files[0].Content))
		}
	})
	if err == nil && !isText {
		err = projection.Fail(projection.UnsupportedFile, "Only text can be edited here.").At(file.Path())
	}
	return text, cmp.Or(err, h.Job.Keep(int64(len(text))))
}

// CannotEdit reports whether [Text] has refused a file for what it is.
func CannotEdit(err error) bool {
	code := projection.CodeOf(err)
	return code == projection.UnsupportedFile || code == projection.TooLarge
}

// Save publishes the change. defaultTitle is for a new proposal that was given none.
func (c *Change) Save(ctx context.Context, h *repository.Handle, defaultTitle string) (p api.Proposal, err error) {
	defer h.RecordRefusal(&err)
	if err := h.Check(access.Propose, access.Target{}); err != nil {
		return p, err
	}
	if c.Proposal != "" {
		return c.update(ctx, h)
	}
	in := api.CreateProposal{
		Project: c.Project, ProjectTitle: c.ProjectTitle, Title: cmp.Or(strings.TrimSpace(c.Title), defaultTitle), Description: c.Description,
		Base: c.Base, Publish: true, AllowCredentials: c.AllowCredentials,
	}
	original, err := c.file(h)
	if c.Project == api.RulesProject { // their editor has no other file, and is also for making it
		original, err = accepted(h, c.Path, c.Base)
		c.Original = original.Path()
	}
	if err == nil {
		in.Files, err = c.edits(h, original, false)
	}
	if err == nil && in.Project == "" {
		in.Project, err = library.ProjectOf(h, in.Files)
	}
	if err == nil {
		p, err = proposal.CreateOnce(ctx, h, in, c.Key)
	}
	return p, err
}

func (c *Change) update(ctx context.Context, h *repository.Handle) (p api.Proposal, err error) {
	now, err := proposal.Locate(h, c.Proposal, cmp.Or(c.Original, c.Path))
	if err != nil {
		return p, err
	}
	original, err := c.catchUp(h, now)
	if err != nil {
		return p, err
	}
	in := api.UpdateProposal{Head: now.Head, Base: now.Base, AllowCredentials: c.AllowCredentials}
	if in.Files, err = c.edits(h, original, now.Moves); err != nil {
		return p, err
	}
	if title := strings.TrimSpace(c.Title); title != "" && title != c.FirstTitle {
		in.Title = &title
	}
	if c.Description != c.FirstDescription {
		in.Description = &c.Description
	}
	return proposal.Update(ctx, h, c.Proposal, in)
}
