package review

import (
	"anteroom/service/api"
	"anteroom/service/internal/auth/access"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/runs"
	"anteroom/service/internal/domain/stored"
	"anteroom/service/internal/git/gitstore"
)

func (st *state) present() (api.Review, error) {
	h, view := st.handle, st.view()
	moved, err := st.moved()
	if err != nil {
		return api.Review{}, err
	}
	rv := api.Review{ID: st.id, Tenant: repository.Of(h).TenantID, Repository: repository.Of(h).ID, Files: []api.ReviewFile{}, Moved: moved}
	if rv.Stale = st.generation != st.proposal.Generation || len(moved) > 0; !rv.Stale {
		view.Tally = st.tally
	}
	var landing proposal.Landing
	if rv.Proposal, landing, err = view.Assess(st.tx, true); err != nil {
		return rv, err
	}
	if st.review != nil {
		rv.Head, rv.Revision = st.review.Head, st.review.Revision
		if rv.Files, err = st.presentFiles(view, !rv.Stale && !proposal.WaitsForAuthor(rv.Proposal)); err != nil {
			return rv, err
		}
	}
	if rv.Runs, err = runs.OfHead(st.tx, rv.Proposal.ID, rv.Head); err != nil {
		return rv, err
	}
	_, err = st.acceptable(landing)
	if rv.Blocked = (*api.Fault)(stored.ErrorOf(err)); rv.Blocked == nil {
		return rv, err
	}
	return rv, nil
}

// presentFiles marks those that wait for the caller only while the review is deciding.
func (st *state) presentFiles(view proposal.View, deciding bool) ([]api.ReviewFile, error) {
	checks, err := st.checks()
	if err != nil {
		return nil, err
	}
	files := make([]api.ReviewFile, len(st.review.Files))
	var listed proposal.Listed
	for i, f := range st.review.Files {
		w := api.ReviewFile{
			DependsOn: f.DependsOn, Revealed: f.Revealed, Decisions: make([]api.PersonDecision, len(f.Decisions)),
			AcceptsRequired: f.Accepts(), Owners: f.Owners, Checks: checks.of(&f), Before: blobID(f.Before()), After: blobID(f.After()),
		}
		if w.ChangedFile, err = view.Wire(st.tx, f.ChangedFile); err != nil {
			return nil, err
		}
		if err := view.ListEntries(st.tx, &w.ChangedFile, f.Before(), f.After(), &listed); err != nil {
			return nil, err
		}
		w.Decision, w.DecidedBy = f.Result()
		for j, d := range f.Decisions {
			w.Decisions[j] = api.PersonDecision(d.Decision)
		}
		if st.proposal.State.Open() {
			if w.Needs, err = st.needs(i); err != nil {
				return nil, err
			}
			w.MayDecide = st.handle.May(access.Decide, st.tally.TargetOf(i))
			w.YourTurn = deciding && st.tally.WaitsFor(i, st.handle.Caller.Subject)
		}
		files[i] = w
	}
	return files, nil
}

// needs counts one file's needs against the budget before the next file's are made.
func (st *state) needs(file int) ([]api.Need, error) {
	needs, named := st.tally.Needs(file), 0
	for _, need := range needs {
		named += len(need.From) + len(need.People)
	}
	return needs, st.tx.Job().Keep(int64(named) * nameBytes)
}

// nameBytes is about what one name adds to an answer.
const nameBytes = 64

func blobID(v gitstore.Version) string {
	if !v.Exists() {
		return ""
	}
	return v.ID.String()
}
