package proposal

import (
	"fmt"
	"slices"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/domain/tally"
	"anteroom/service/internal/git/gitstore"
)

// View is a proposal as one caller sees it at one accepted revision. It leaves out
// what that caller may not know of.
type View struct {
	rec      *Record
	handle   *repository.Handle
	accepted *history.Snapshot
	// known is the paths that exist for the caller, with those that the proposal may create.
	known pathset.Set
	// A proposed file can hold accepted text, so reading one takes both of these.
	readsProposed, readsAccepted bool
	// hunkBytes is the room for the hunks of all conflicts.
	hunkBytes int64
	findings  *stored.Findings
	returning *returning
	// Tally, if the caller has weighed the current review already, spares doing so again.
	Tally *tally.Tally
}

// ViewFor gives the proposal to a caller who got it from Load.
func (rec *Record) ViewFor(h *repository.Handle, s *history.Snapshot) View {
	return View{
		rec: rec, handle: h, accepted: s, known: slices.Concat(h.Readable(s.Layout), s.Layout.Writable(rec.Project)),
		readsProposed: h.May(access.ReadProposed, rec.Target()), readsAccepted: h.May(access.Read, access.Target{}),
		hunkBytes: maxHunkBytes, findings: &stored.Findings{Proposal: rec.ID}, returning: &returning{},
	}
}

// Lists reports whether the caller is told that the proposal touches a path. A
// branch that was pushed with Git can touch any.
func (v View) Lists(path string) bool { return v.handle.SeesAllProjects() || v.known.Contains(path) }

func (v View) hidesSome() bool {
	return slices.ContainsFunc(v.rec.Changes, func(c gitstore.Change) bool { return !v.Lists(c.Path) })
}

// shows reports whether the caller may read the proposed side of a file. A token
// without the operation read gets back only what such a token has sent.
func (v View) shows(path string, after gitstore.Version) bool {
	l := v.accepted.Layout
	return v.readsProposed && v.Lists(path) && !l.Hides(path) &&
		(v.handle.SeesAllProjects() || !l.IsCatalog(path)) && // it names every project
		(v.readsAccepted || slices.Contains(v.rec.Sent, after.ID.String()))
}

// ReviewID names the review of the proposal as it stands. It exists from the
// moment of publishing, so that the author can pass its link on.
func (rec *Record) ReviewID(r *repository.Repository) string {
	return fmt.Sprintf("%s%s%x", r.Tag, rec.ID, rec.Generation)
}

// IDIn takes the id of a proposal or of one of its reviews, and returns the proposal's.
// It reads nothing, and gives "" for another repository's review.
func IDIn(h *repository.Handle, id string) string {
	if len(id) <= repository.TagLength+IDLength {
		return id
	}
	if rest, ours := strings.CutPrefix(id, repository.Of(h).Tag); ours && strings.Trim(rest, "0123456789abcdef") == "" {
		return rest[:IDLength]
	}
	return ""
}

// isOutsideProject reports that conflicts and any other problem could depend on paths that the caller may not know of.
func (v View) isOutsideProject() bool {
	return v.hidesSome() && !v.accepted.Layout.CanWiden(v.rec.Project)
}

// State gives only the state that Assess would.
func (v View) State(tx *gitstore.Tx) (api.State, error) {
	if v.rec.State != api.Published || v.isOutsideProject() {
		return v.rec.State, nil
	}
	landing, err := Land(tx, v.accepted, v.rec)
	if len(landing.Conflicts) > 0 {
		return api.Conflicted, err
	}
	return api.Published, err
}

// Assess gives the proposal, and what it would land. A list passes thorough as
// false, and so skips the checks that read whole folders.
func (v View) Assess(tx *gitstore.Tx, thorough bool) (p api.Proposal, landing Landing, err error) {
	p, landing = v.describe(), Landing{Changes: v.rec.Changes}
	if p.Files, err = v.files(tx); err == nil && v.rec.State == api.Draft {
		err = v.addDraftConflicts(tx, &p, thorough)
	}
	if err != nil || v.rec.State != api.Published {
		return p, landing, err
	}
	if v.isOutsideProject() {
		p.Problem = api.FaultOf(errOutsideProject())
		return p, landing, nil
	}
	if landing, err = Land(tx, v.accepted, v.rec); err != nil {
		return p, landing, err
	}
	if len(landing.Conflicts) > 0 {
		p.State = api.Conflicted
	}
	if p.Conflicts, err = v.conflicts(tx, landing.Conflicts, thorough); err != nil {
		return p, landing, err
	}
	if err := v.addTurn(tx, &p, landing); err != nil {
		return p, landing, err
	}
	if thorough || v.rec.Invalid != nil || v.rec.Author.External {
		err = v.Check(tx, landing.Changes)
	} else {
		_, err = v.rec.checkScope(tx, v.accepted)
	}
	if err == nil && len(landing.Changes)+len(landing.Conflicts) == 0 {
		err = projection.Fail(projection.NoChange, "Everything that this proposal changes is already accepted.")
	}
	if p.Problem = (*api.Fault)(stored.ErrorOf(v.Redact(err))); p.Problem != nil {
		err = nil
	}
	return p, landing, err
}

func errOutsideProject() error {
	return projection.Fail(projection.OutOfScope, "The proposal changes a path outside its project.")
}

// Redact replaces an error about a changed path that the caller may not know of.
func (v View) Redact(err error) error {
	for _, f := range projection.FaultsOf(err) {
		if !v.Lists(f.Path) && slices.ContainsFunc(v.rec.Changes, func(c gitstore.Change) bool { return c.Path == f.Path }) {
			return errOutsideProject()
		}
	}
	return err
}

func (v View) describe() api.Proposal {
	rec, r, l := v.rec, repository.Of(v.handle), v.accepted.Layout
	p := api.Proposal{
		ID: rec.ID, State: rec.State, Branch: rec.Branch, Head: rec.Head, Base: rec.Base, Title: rec.Title, Description: rec.Description,
		Project: rec.Project, Scope: l.ScopeOf(rec.Project), Task: rec.Task, CreatesProject: rec.CreatesProject, Author: api.Actor(rec.Author),
		Outside: rec.Outside, CredentialsAllowed: rec.CredentialsAllowed, Purged: rec.Purge == purgeDone,
		NeedsChanges: rec.NeedsChanges && rec.State.Open(),
		CreatedAt:    rec.CreatedAt, UpdatedAt: rec.UpdatedAt, Commit: rec.Commit, ClosedBy: (*api.Actor)(rec.ClosedBy), ClosedReason: rec.ClosedReason,
	}
	actions := []access.Action{access.Comment}
	if rec.State.Open() && !rec.Outside {
		actions = append(actions, access.Update)
	}
	if rec.State.Open() && v.readsProposed && v.readsAccepted {
		actions = append(actions, access.RequestRun)
	}
	switch rec.State {
	case api.Draft:
		p.ExpiresAt = rec.UpdatedAt.Add(r.DraftTTL)
	case api.Rejected, api.Withdrawn:
		actions = append(actions, access.Purge)
	}
	if p.May = v.handle.Allowed(rec.Target(), actions...); rec.Generation > 0 {
		p.ReviewURL = r.PublicURL + "/reviews/" + rec.ReviewID(r)
	}
	return p
}

// Wire gives a file of the proposal or of one of its reviews with all its findings. It hides nothing.
func (v View) Wire(tx *gitstore.Tx, f stored.ChangedFile) (api.ChangedFile, error) {
	file, err := v.findings.Wire(tx, f)
	if err == nil {
		err = v.addRecalled(tx, &file)
	}
	return file, err
}

func (v View) files(tx *gitstore.Tx) (files []api.ChangedFile, err error) {
	shown := v.shownFiles()
	files = make([]api.ChangedFile, len(shown))
	for i, f := range shown {
		if quotes, err := v.quotesRecalled(tx, f.Path, f.OldPath); err != nil {
			return nil, err
		} else if quotes {
			f.Findings, f.Aside, f.OpaqueBefore, f.OpaqueAfter = nil, stored.Aside{}, nil, nil
		}
		if files[i], err = v.Wire(tx, f); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (v View) shownFiles() []stored.ChangedFile {
	files := make([]stored.ChangedFile, 0, len(v.rec.Files))
	deletes := slices.ContainsFunc(v.rec.Changes, func(c gitstore.Change) bool { return !c.After.Exists() })
	if v.hidesSome() || deletes && !v.readsAccepted {
		// Renames and findings were worked out from content that the caller cannot read.
		for _, c := range v.rec.Changes {
			if v.Lists(c.Path) {
				files = append(files, bare(c))
			}
		}
		return files
	}
	after := versions(v.rec.Changes)
	for _, f := range v.rec.Files {
		if !v.handle.SeesAllProjects() {
			f = f.ForProject()
		}
		shown := v.shows(f.Path, after[f.Path])
		if !shown {
			f.Findings, f.Aside = nil, stored.Aside{} // they quote the file
		}
		if !shown || !v.readsAccepted && f.Status != api.Added {
			f.OpaqueBefore, f.OpaqueAfter = nil, nil
		}
		if !v.readsAccepted && (!shown || f.Status != api.Added) || !shown && v.accepted.Layout.IsCatalog(f.Path) {
			f.Findings, f.Aside, f.LinesAdded, f.LinesRemoved = nil, stored.Aside{}, 0, 0 // they measure what the caller cannot read
		}
		files = append(files, f)
	}
	return files
}

// bare describes a change without reading its content.
func bare(c gitstore.Change) stored.ChangedFile {
	return stored.ChangedFile{
		Path: c.Path, Status: history.StatusOf(c), Executable: c.After.Mode == gitstore.Executable, WasExecutable: c.Before.Mode == gitstore.Executable,
	}
}
