package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/client"
)

// timeToUndo is how long taking back a half-sent change may take, even after an interrupt.
const timeToUndo = 2 * time.Minute

// A submission is a new proposal or, if earlier is set, a change of that one. An update
// keeps its title unless Title is set, and its description unless Description or blank is.
type submission struct {
	api.CreateProposal
	earlier api.Proposal
	// blank removes the earlier description.
	blank bool
	// room is roomInABody, unless it is set.
	room int
}

func (in submission) isUpdate() bool { return in.earlier.ID != "" }

func (in submission) asUpdate() api.UpdateProposal {
	update := api.UpdateProposal{
		Head: in.earlier.Head, Files: in.Files, Base: in.Base, ProjectTitle: in.ProjectTitle, AllowCredentials: in.AllowCredentials, Publish: &in.Publish,
	}
	if in.Title != "" {
		update.Title = &in.Title
	}
	if in.Description != "" || in.blank {
		update.Description = &in.Description
	}
	return update
}

// submit sends a proposal or an update of any size that the service allows. What one body cannot
// hold goes in several after a dry run, and only the last asks for review. If one fails even so, the others are taken back.
func (s *session) submit(ctx context.Context, in submission) (api.Proposal, error) {
	parts := cut(inSendingOrder(in.Files, in.earlier.Conflicts), cmp.Or(in.room, roomInABody))
	if len(parts) > 1 {
		if _, err := s.rehearse(ctx, in); err != nil {
			return api.Proposal{}, err
		}
	}
	return s.sendParts(ctx, in, parts)
}

func (s *session) sendParts(ctx context.Context, in submission, parts [][]api.FileEdit) (api.Proposal, error) {
	var undo []api.FileEdit
	if in.isUpdate() {
		var err error
		if undo, err = s.proposedVersions(ctx, in.earlier, slices.Concat(parts[:len(parts)-1]...)); err != nil {
			return api.Proposal{}, err
		}
	}
	p := in.earlier
	for i, files := range parts {
		step := in
		if step.Files, step.earlier = files, p; i > 0 {
			if step.ProjectTitle = ""; in.Base != "" {
				step.Base = p.Base
			}
		}
		if i < len(parts)-1 {
			// What is published cannot become a draft again.
			if step.Publish = in.Publish && in.isUpdate() && p.State != api.Draft; step.isUpdate() {
				step.Title, step.Description, step.blank = "", "", false
			}
		}
		next, err := s.sendOne(ctx, step)
		if err != nil && i > 0 {
			return api.Proposal{}, s.takeBack(ctx, in, p, slices.Concat(parts[:i]...), undo, err)
		} else if err != nil {
			return api.Proposal{}, err
		}
		p = next
	}
	return p, nil
}

func (s *session) sendOne(ctx context.Context, in submission) (api.Proposal, error) {
	if in.isUpdate() {
		return s.Update(ctx, in.earlier.ID, in.asUpdate())
	}
	return s.Propose(ctx, in.CreateProposal)
}

// proposedVersions returns the edits that give files back what a proposal does to them now.
func (s *session) proposedVersions(ctx context.Context, p api.Proposal, files []api.FileEdit) (edits []api.FileEdit, _ error) {
	sent := pathsIn(files)
	for _, old := range p.Files {
		if sent[old.OldPath] {
			edits = append(edits, api.FileEdit{Path: old.OldPath, Delete: true})
		}
		if !sent[old.Path] {
			continue
		}
		edit := api.FileEdit{Path: old.Path, Delete: true}
		if old.Status != api.Deleted {
			content, err := s.ProposedFile(ctx, p.ID, old.Path)
			if err != nil {
				return nil, err
			}
			edit = client.Edit(old.Path, content)
			edit.Executable = &old.Executable
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

// takeBack undoes the files that were sent before cause, which left the proposal as p. It names
// p's head, so it changes nothing if the request that failed did arrive after all.
func (s *session) takeBack(ctx context.Context, in submission, p api.Proposal, sent, proposed []api.FileEdit, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeToUndo)
	defer cancel()
	var err error
	if in.isUpdate() {
		err = s.restoreFiles(ctx, in, p, sent, proposed)
	} else {
		_, err = s.Withdraw(ctx, p.ID, p.Head)
	}
	if err == nil {
		return cause
	}
	return failed("%v; the proposal %s may hold only some of the files, as they could not be taken back: %v", cause, p.ID, err).
		withHint(`Look at it with "anteroom proposals %s". To complete it, repeat the command with --update %[1]s.`, p.ID)
}

// restoreFiles gives each sent file its proposed version or, if it had none, the accepted one.
func (s *session) restoreFiles(ctx context.Context, in submission, p api.Proposal, sent, proposed []api.FileEdit) error {
	changed, wasChanged := map[string]api.ChangedFile{}, pathsIn(proposed)
	for _, file := range p.Files {
		changed[file.Path], changed[file.OldPath] = file, file
	}
	wasSent := pathsIn(sent)
	edits := slices.DeleteFunc(proposed, func(edit api.FileEdit) bool { return !wasSent[edit.Path] })
	for _, file := range sent {
		now, differs := changed[file.Path]
		if !differs || wasChanged[file.Path] {
			continue
		}
		edit := api.FileEdit{Path: file.Path, Delete: true}
		switch content, err := s.fetch(ctx, file.Path, p.Base); {
		case err == nil:
			edit = client.Edit(file.Path, content)
			edit.Executable = &now.WasExecutable
		case client.CodeOf(err) != projection.NotFound:
			return err
		}
		edits = append(edits, edit)
	}
	for _, files := range cut(inSendingOrder(edits, nil), cmp.Or(in.room, roomInABody)) {
		var err error
		// Whatever credential they hold was there before.
		if p, err = s.Update(ctx, p.ID, api.UpdateProposal{Head: p.Head, Base: p.Base, Files: files, AllowCredentials: in.earlier.CredentialsAllowed}); err != nil {
			return err
		}
	}
	return nil
}

func pathsIn(files []api.FileEdit) map[string]bool {
	paths := make(map[string]bool, len(files))
	for _, file := range files {
		paths[file.Path] = true
	}
	return paths
}
