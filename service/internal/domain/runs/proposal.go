package runs

import (
	"context"
	"slices"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
)

// proposalOf returns a run's proposal, for the service's own work.
func proposalOf(tx *gitstore.Tx, id string) (*proposal.Record, error) {
	p, err := proposal.Lookup(tx, id)
	if p == nil && err == nil {
		return nil, projection.Absent()
	}
	return p, err
}

// runnable refuses unless a head is the current one of an open, sound proposal.
func runnable(p *proposal.Record, head string) error {
	if err := p.NeedOpen(); err != nil {
		return err
	}
	if p.Head != head {
		return projection.Fail(projection.ProposalStale, "The proposal's head is now %s. A run, and its approval, are for one head.", p.Head).In("head")
	}
	if p.Invalid != nil {
		// Its words can name a path that this caller may not know of.
		return projection.Fail(p.Invalid.Code, "Nothing runs on this head, as it is not valid. The proposal's problem says why.")
	}
	return nil
}

func stillCurrent(tx *gitstore.Tx, r *record) error {
	p, err := proposalOf(tx, r.Proposal)
	if err != nil {
		return err
	}
	return runnable(p, r.Head)
}

func current(repo *repository.Repository, r *record) error {
	return repo.Store.View(func(tx *gitstore.Tx) error { return stillCurrent(tx, r) })
}

// filesOf reads what a run's sandbox gets.
func filesOf(ctx context.Context, repo *repository.Repository, r *record) (files []api.SandboxFile, err error) {
	err = repo.View(repo.Job(ctx), func(tx *gitstore.Tx, s *history.Snapshot) error {
		p, err := proposalOf(tx, r.Proposal)
		if err != nil {
			return err
		}
		if err := runnable(p, r.Head); err != nil {
			return err
		}
		size := 0
		return p.WalkScope(tx, repo, s, func(path string, v gitstore.Version) error {
			content, err := tx.Blob(v.ID)
			files = append(files, api.SandboxFile{Path: path, Content: content, Executable: v.Mode == gitstore.Executable})
			if size += len(path) + len(content); size > api.MaxSandboxBytes || len(files) > api.MaxSandboxFiles {
				return projection.Fail(projection.TooLarge, "A sandbox takes at most %d files and %d bytes, and the project has more.", api.MaxSandboxFiles, api.MaxSandboxBytes)
			}
			return err
		})
	})
	return files, err
}

// Purge describes removing the output of a proposal's runs, which may show its files.
func Purge(tx *gitstore.Tx, proposalID string) (writes []gitstore.Write, err error) {
	open, err := unendedOf(tx, proposalID)
	if at := slices.IndexFunc(open, (*record).begun); at >= 0 {
		return nil, projection.Fail(projection.RunConflict, "The run %s still has the proposal's files. Kill it first.", open[at].ID)
	}
	for id := range tx.Scan(byProposal, gitstore.Key(proposalID, ""), "") {
		writes = append(writes, outputs.Delete(id))
	}
	return writes, err
}
