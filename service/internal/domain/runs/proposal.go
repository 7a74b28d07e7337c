package runs

import (
	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
)

// proposalOf returns a run's proposal, for the service's own work.
func proposalOf(tx *gitstore.Tx, id string) (*proposal.Record, error) {
	return present(proposal.Lookup(tx, id))
}

// glanceAt is proposalOf without the files.
func glanceAt(tx *gitstore.Tx, id string) (*proposal.Record, error) {
	return present(proposal.Glance(tx, id))
}

func present(p *proposal.Record, err error) (*proposal.Record, error) {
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
	p, err := glanceAt(tx, r.Proposal)
	if err != nil {
		return err
	}
	return runnable(p, r.Head)
}

func current(repo *repository.Repository, r *record) error {
	return repo.Store.View(func(tx *gitstore.Tx) error { return stillCurrent(tx, r) })
}

// filesOf reads what a run's sandbox gets, once there is room for it and for its message.
func filesOf(job *budget.Job, repo *repository.Repository, r *record) (files []api.SandboxFile, err error) {
	walk := func(visit func(tx *gitstore.Tx, path string, v gitstore.Version, size int64) error) error {
		return repo.View(job, func(tx *gitstore.Tx, s *history.Snapshot) error {
			p, err := proposalOf(tx, r.Proposal)
			if err != nil {
				return err
			}
			if err := runnable(p, r.Head); err != nil {
				return err
			}
			count, total := 0, int64(0)
			return p.WalkScope(tx, repo, s, func(path string, v gitstore.Version) error {
				size, err := tx.ObjectSize(v.ID)
				if err != nil {
					return err
				}
				if count, total = count+1, total+int64(len(path))+size; total > api.MaxSandboxBytes || count > api.MaxSandboxFiles {
					return projection.Fail(projection.TooLarge, "A sandbox takes at most %d files and %d bytes, and the project has more.", api.MaxSandboxFiles, api.MaxSandboxBytes)
				}
				return visit(tx, path, v, size)
			})
		})
	}
	// A draft's files exist only in the transaction that walks them, so there are two walks.
	var memory int64
	err = walk(func(_ *gitstore.Tx, path string, _ gitstore.Version, size int64) error {
		memory += messageCopies * (int64(len(path)) + size)
		return nil
	})
	if err == nil {
		err = job.Reserve(memory)
	}
	if err != nil {
		return nil, err
	}
	err = walk(func(tx *gitstore.Tx, path string, v gitstore.Version, size int64) error {
		return tx.Step(size, func() error {
			content, err := tx.Blob(v.ID)
			files = append(files, api.SandboxFile{Path: path, Content: content, Executable: v.Mode == gitstore.Executable})
			return err
		})
	})
	return files, err
}
