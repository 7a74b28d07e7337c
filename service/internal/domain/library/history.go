package library

import (
	"context"
	"iter"
	"strconv"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/pathset"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/paging"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/repository"
	"anteroom/service/internal/git/gitstore"
)

// maxSkipped bounds a page's work when most of a list is hidden from the caller.
// Such a page may be short, or empty, and still have a next.
const maxSkipped = 2000

// History lists accepted changes, newest first: those to one path, or all that
// touch anything the caller sees.
func History(ctx context.Context, a *repository.Access, path string, page api.Page) (api.History, error) {
	h := api.History{History: []api.Revision{}}
	limit, before, err := paging.Small.ReadSeq(page)
	if err == nil && path != "" {
		err = a.Repo.IndexHistory(ctx)
	}
	if err != nil {
		return h, err
	}
	err = read(a, "", func(tx *gitstore.Tx, s *repository.Snapshot) error {
		h.Snapshot = a.Repo.Stamp(s.Revision)
		readable, positions, skipped := a.Readable(s), everyPosition(s, before), 0
		if path != "" {
			if positions = repository.FileHistory(tx, path, before); !readable.Contains(path) {
				return projection.Absent()
			}
		}
		for position, status := range positions {
			if len(h.History) == limit || skipped == maxSkipped {
				h.Next = paging.Cursor(gitstore.SeqKey(position + 1))
				break
			}
			if path == "" && a.Caller.IsAgent() {
				if seen, err := touches(tx, position, readable); err != nil {
					return err
				} else if !seen {
					skipped++
					continue
				}
			}
			revision, err := describe(tx, a, position)
			if err != nil {
				return err
			}
			revision.Status = status
			h.History = append(h.History, revision)
		}
		if path != "" && before == "" && len(h.History) == 0 {
			return projection.Absent()
		}
		return nil
	})
	return h, err
}

func everyPosition(s *repository.Snapshot, before string) iter.Seq2[uint64, api.Status] {
	start := s.Position
	if n, err := strconv.ParseUint(before, 16, 64); err == nil {
		start = min(start, max(n, 1)-1)
	}
	return func(yield func(uint64, api.Status) bool) {
		for position := start; position > 0 && yield(position, ""); {
			position--
		}
	}
}

func touches(tx *gitstore.Tx, position uint64, paths pathset.Set) (seen bool, err error) {
	err = repository.DiffAt(tx, position, func(c gitstore.Change) error {
		if seen = paths.Contains(c.Path); seen {
			return gitstore.ErrStop
		}
		return nil
	})
	return seen, err
}

// describe believes a commit's own words only as far as it says so: anyone with
// push access can write trailers, but not a receipt.
func describe(tx *gitstore.Tx, a *repository.Access, position uint64) (api.Revision, error) {
	c, err := tx.Commit(repository.CommitAt(tx, position))
	if err != nil {
		return api.Revision{}, err
	}
	note, isAcceptance := layout.ParseAcceptanceNote(c.Message)
	r := api.Revision{Commit: c.ID.String(), Title: note.Title, Time: repository.TimeOf(c.Committer), ProposedBy: proposal.ExternalActor(c.Author), External: true}
	if !isAcceptance {
		return r, nil
	}
	r.AcceptedBy = note.ReviewedBy
	rec, err := proposal.Lookup(tx, proposal.ID(a.Repo, note.Proposal))
	if rec == nil || rec.Commit != r.Commit {
		return r, err
	}
	if r.ProposedBy = rec.Author; a.SeesProject(rec.Project) {
		r.Proposal, r.Title = rec.ID, rec.Title
	}
	receipt, err := audit.Receipts.Get(tx, rec.ID)
	if receipt != nil && receipt.Commit == r.Commit {
		r.AcceptedBy, r.External = receipt.DecidedBy, false
	}
	return r, err
}
