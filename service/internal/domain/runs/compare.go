package runs

import (
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/text/merge"
)

// compare returns a session's proposal, and by path those of its files that the present head has
// otherwise. It shows each to visit beside the head's, in a step that has room for their diff.
// A file that the head lacks counts as deleted there, and a closed proposal has none.
func compare(
	job *budget.Job, repo *repository.Repository, r *record, files []api.SandboxFile, visit func(inHead, inSession api.SandboxFile),
) (p *proposal.Record, differing []api.SandboxFile, err error) {
	slices.SortFunc(files, func(a, b api.SandboxFile) int { return strings.Compare(a.Path, b.Path) })
	err = repo.View(job, func(tx *gitstore.Tx, s *history.Snapshot) error {
		if p, err = proposalOf(tx, r.Proposal); err != nil {
			return err
		}
		versions, err := versionsOf(tx, repo, s, p, files)
		if err != nil {
			return err
		}
		for _, f := range files {
			v := versions[f.Path]
			size, err := history.Size(tx, v)
			if err != nil {
				return err
			}
			err = tx.Step(merge.Memory(size+int64(len(f.Content))), func() (err error) {
				inHead := api.SandboxFile{Path: f.Path, Executable: v.Mode == gitstore.Executable, Deleted: !v.Exists()}
				if v.Exists() {
					inHead.Content, err = tx.Blob(v.ID)
				}
				if err == nil && inHead.Digest() != f.Digest() {
					differing = append(differing, f)
					visit(inHead, f)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return p, differing, err
}

// versionsOf finds some paths among those that a sandbox would get now.
func versionsOf(
	tx *gitstore.Tx, repo *repository.Repository, s *history.Snapshot, p *proposal.Record, files []api.SandboxFile,
) (map[string]gitstore.Version, error) {
	versions := map[string]gitstore.Version{}
	if !p.State.Open() || len(files) == 0 {
		return versions, nil
	}
	for _, f := range files {
		versions[f.Path] = gitstore.Version{}
	}
	return versions, p.WalkScope(tx, repo, s, func(path string, v gitstore.Version) error {
		if _, wanted := versions[path]; wanted {
			versions[path] = v
		}
		return nil
	})
}
