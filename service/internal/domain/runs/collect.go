package runs

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/merge"
	"anteroom/service/internal/text/opaque"
)

// maxDiffBytes bounds the diffs of one preview together.
const maxDiffBytes = 1 << 20

// A collection is what a session would bring to its proposal's present head.
type collection struct {
	update api.UpdateProposal
	// shown is a digest of the head and the files.
	shown string
	// refused says why the proposal cannot take them at all.
	refused error
}

// Changes shows what Collect would do, and stores nothing.
func (s *Service) Changes(ctx context.Context, h *repository.Handle, id string, in api.CollectFiles) (_ api.SessionChanges, err error) {
	defer h.RecordRefusal(&err)
	r, err := s.findCollectable(h, id)
	if err != nil {
		return api.SessionChanges{}, err
	}
	changes, room := api.SessionChanges{Files: []api.SessionChange{}}, maxDiffBytes
	c, err := s.gather(ctx, h, r, in, func(inHead, inSession api.SandboxFile) {
		f := describe(inHead, inSession, room)
		changes.Files, room = append(changes.Files, f), room-len(f.Diff)
	})
	if err == nil {
		err = h.Job.Keep(messageCopies * int64(maxDiffBytes-room))
	}
	if err != nil {
		return api.SessionChanges{}, err
	}
	if changes.Head, changes.Shown = c.update.Head, c.shown; c.refused == nil {
		_, c.refused = proposal.CheckUpdate(ctx, h, r.Proposal, c.update)
	}
	if c.refused != nil && !blamesFiles(c.refused) {
		return api.SessionChanges{}, c.refused
	}
	for _, fault := range projection.FaultsOf(c.refused) {
		changes.Refused = append(changes.Refused, *api.FaultOf(fault))
	}
	return changes, nil
}

// blamesFiles is false for a failure of the service, after which the same update may pass.
func blamesFiles(err error) bool {
	fault := api.FaultOf(err)
	return fault != nil && fault.Code.Status() < http.StatusTooManyRequests
}

func describe(before, after api.SandboxFile, room int) api.SessionChange {
	f := api.SessionChange{Path: after.Path, Status: api.Modified, Executable: after.Executable, WasExecutable: before.Executable, Bytes: len(after.Content)}
	if before.Deleted {
		f.Status = api.Added
	} else if after.Deleted {
		f.Status = api.Deleted
	}
	if after.Irregular {
		f.NoDiff = "It is a link or a special file."
	} else if opaque.Is(before.Content) || opaque.Is(after.Content) {
		f.NoDiff = "It is not text."
	} else if diff, fits := merge.Unified(before.Content, after.Content, room); fits {
		f.Diff = diff
	} else {
		f.NoDiff = fmt.Sprintf("Its lines are left out: a preview shows %d MiB of them.", maxDiffBytes>>20)
	}
	return f
}

// Collect updates the proposal with what a session changed, as the caller and under
// every rule of an update. The new head then ends the session; after a refusal it lives on.
func (s *Service) Collect(ctx context.Context, h *repository.Handle, id string, in api.CollectFiles) (_ api.Proposal, err error) {
	defer h.RecordRefusal(&err)
	r, err := s.findCollectable(h, id)
	if err != nil {
		return api.Proposal{}, err
	}
	if in.Shown != "" && in.Shown == r.Collected {
		return proposal.Get(h, r.Proposal) // it was sent twice
	}
	c, err := s.gather(ctx, h, r, in, func(_, _ api.SandboxFile) {})
	if err != nil {
		return api.Proposal{}, err
	} else if c.refused != nil {
		return api.Proposal{}, c.refused
	}
	p, err := proposal.Update(ctx, h, r.Proposal, c.update)
	if err == nil {
		// The update stands either way, and files that stay kept by mistake are only counted.
		logFailure(repository.Of(h), s.noteCollected(h, id, in.Paths, c.shown))
	}
	return p, err
}

func (s *Service) noteCollected(h *repository.Handle, id string, paths []string, shown string) error {
	return repository.Of(h).Store.For(h.Job).Update(func(tx *gitstore.Tx) error {
		r, err := load(tx, id)
		if err != nil {
			return err
		}
		if r.Collected = shown; r.KeptFiles > 0 {
			files, err := keptFiles(tx, id)
			if err != nil {
				return err
			}
			if err := tx.Apply(r.keep(slices.DeleteFunc(files, func(f api.SandboxFile) bool { return within(paths, f.Path) }))...); err != nil {
				return err
			}
		}
		return s.save(tx, repository.Of(h), r, api.EventRunCollected, h.Actor())
	})
}

func (s *Service) findCollectable(h *repository.Handle, id string) (*record, error) {
	r, err := s.findFor(h, id, access.ControlRun)
	if err == nil && r.Kind != api.Session {
		return nil, conflict("This run is not a session.")
	}
	return r, err
}

// gather reads a session's changes once, so that what is compared with a preview is what is brought back.
func (s *Service) gather(
	ctx context.Context, h *repository.Handle, r *record, in api.CollectFiles, visit func(inHead, inSession api.SandboxFile),
) (c collection, err error) {
	files, err := s.changedFiles(ctx, h, r, in.Paths)
	if err != nil {
		return c, err
	}
	var irregular, overwritten projection.Faults
	p, files, err := compare(h.Job, repository.Of(h), r, files, func(inHead, inSession api.SandboxFile) {
		if inSession.Irregular {
			irregular.Refuse(projection.Fail(projection.UnsafePath,
				"Only regular files come back from a session, and this is a link or a special file. Remove it, or leave it out.").At(inHead.Path))
		}
		if inHead.Digest() != inSession.Before {
			overwritten.Refuse(projection.Fail(projection.ProposalConflict,
				"The proposal's file has changed since the session got it. Leave it out, and make the session's change by hand.").At(inHead.Path))
		}
		visit(inHead, inSession)
	})
	if err != nil {
		return c, err
	}
	c.update = api.UpdateProposal{Head: p.Head, Base: p.Base, AllowCredentials: in.AllowCredentials} // the files were compared with the head's own
	digest := sha256.New()
	fmt.Fprintln(digest, p.Head)
	for _, f := range files {
		if err := h.Job.Keep(int64(len(f.Content)) * 4 / 3); err != nil {
			return c, err
		}
		fmt.Fprintf(digest, "%q %s\n", f.Path, f.Digest())
		edit := api.FileEdit{Path: f.Path, Delete: f.Deleted}
		if !f.Deleted {
			edit.ContentBase64, edit.Executable = new(base64.StdEncoding.EncodeToString(f.Content)), new(f.Executable)
		}
		c.update.Files = append(c.update.Files, edit)
	}
	switch c.shown = fmt.Sprintf("%x", digest.Sum(nil)[:16]); {
	case in.Shown != "" && in.Shown != c.shown:
		return c, conflict("The session's files or the proposal have changed since the preview. Nothing was brought back. Look again.")
	case !p.State.Open():
		c.refused = p.NeedOpen()
	case len(files) == 0 && !r.changesFiles():
		c.refused = projection.Fail(projection.NoChange, "The session has changed no file. It can only with filesystem.worktree set to read_write.")
	case len(files) == 0:
		c.refused = projection.Fail(projection.NoChange, "The session has changed no file there.")
	case irregular.Err() != nil:
		c.refused = irregular.Err()
	case p.Head != r.Head:
		c.refused = overwritten.Err()
	}
	return c, nil
}

// changedFiles asks the session's sandbox or, once that is gone, gives what was kept of it.
func (s *Service) changedFiles(ctx context.Context, h *repository.Handle, r *record, paths []string) (files []api.SandboxFile, err error) {
	for _, path := range paths {
		if !fs.ValidPath(strings.TrimSuffix(path, "/")) || path == "." {
			return nil, projection.Fail(projection.UnsafePath, "Name a file or a folder from the top of the repository.").At(path)
		}
	}
	if !r.State.Ended() {
		return s.order(ctx, h, r, api.Order{Verb: api.VerbCollect, Paths: paths})
	}
	if r.KeptFiles == 0 {
		return nil, staleID()
	}
	err = repository.Of(h).Store.For(h.Job).View(func(tx *gitstore.Tx) (err error) {
		files, err = keptFiles(tx, r.ID)
		return err
	})
	return slices.DeleteFunc(files, func(f api.SandboxFile) bool { return !within(paths, f.Path) }), err
}

// within reports whether a file is one of some paths or below one. No paths stand for all.
func within(paths []string, name string) bool {
	return len(paths) == 0 || slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(name+"/", strings.TrimSuffix(p, "/")+"/") })
}
