package runs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/text/findings"
)

// kept holds the changed files of a session that ended before they were brought back.
const kept gitstore.Table[[]keptFile] = "runs.kept"

const maxKeptBytes = 8 << 20

const filesAreGone = " Any files that it changed and did not bring back are gone."

// keptFile is api.SandboxFile as it is stored.
type keptFile struct {
	Path       string `json:"path"`
	Content    []byte `json:"content"`
	Executable bool   `json:"executable,omitempty"`
	Deleted    bool   `json:"deleted,omitempty"`
	Irregular  bool   `json:"-"`
	Before     string `json:"before,omitempty"`
}

func (r *record) changesFiles() bool {
	return r.Kind == api.Session && r.Policy.Filesystem.Worktree == api.ReadWrite
}

// keep describes storing a session's files in place of those that it has.
func (r *record) keep(files []api.SandboxFile) []gitstore.Write {
	if len(files) == 0 && r.KeptFiles == 0 {
		return nil
	}
	if r.KeptFiles = len(files); len(files) == 0 {
		return []gitstore.Write{kept.Delete(r.ID), records.Put(r.ID, r)}
	}
	all := make([]keptFile, len(files))
	for i, f := range files {
		all[i] = keptFile(f)
	}
	return []gitstore.Write{kept.Put(r.ID, &all), records.Put(r.ID, r)}
}

func keptFiles(tx *gitstore.Tx, id string) (files []api.SandboxFile, err error) {
	size := kept.Size(tx.Value(gitstore.Bucket(kept), id))
	if err := tx.Job().Keep(size); err != nil {
		return nil, err
	}
	err = tx.Step(2*size, func() error {
		all, err := kept.Get(tx, id)
		if all != nil {
			for _, f := range *all {
				files = append(files, api.SandboxFile(f))
			}
		}
		return err
	})
	return files, err
}

// saveFiles adds to a session's outcome what it changed and the proposal lacks, before the
// sandbox goes. The reason names whatever cannot be kept.
func (l *slot) saveFiles(ctx context.Context, repo *repository.Repository, r *record, c *console, result *outcome) {
	if !r.changesFiles() {
		return
	}
	if result.state == api.RunLost || c.isKilled() && c.ending.discard {
		result.reason += filesAreGone
		return
	}
	report, err := l.ask(ctx, api.Order{Verb: api.VerbCollect})
	var (
		job     = repo.Job(ctx)
		lacking []api.SandboxFile
		left    []string
	)
	if err == nil {
		err = job.Reserve(messageCopies * min(sizeOf(report.Files), maxKeptBytes))
	}
	if err == nil {
		_, lacking, err = compare(job, repo, r, report.Files, func(_, _ api.SandboxFile) {})
	}
	if err == nil {
		result.files, left, err = keepable(job, lacking)
	}
	if err != nil {
		result.reason += " Its changed files could not be kept, and are gone: " + failed(repo, err, result.state).reason
		return
	}
	if len(lacking) < len(report.Files) && result.overtaken {
		result.reason = "Its files were brought back. " + result.reason
	}
	if len(left) > 0 {
		const named = 5
		result.reason += " These changed files were not kept: " + strings.Join(left[:min(len(left), named)], ", ")
		if len(left) > named {
			result.reason += fmt.Sprintf(" and %d more", len(left)-named)
		}
		result.reason += "."
	}
}

// keepable takes the smallest files first, as those are what people write.
func keepable(job *budget.Job, all []api.SandboxFile) (files []api.SandboxFile, left []string, err error) {
	slices.SortStableFunc(all, func(a, b api.SandboxFile) int { return len(a.Content) - len(b.Content) })
	room := maxKeptBytes
	for _, f := range all {
		if f.Irregular {
			left = append(left, fmt.Sprintf("%.200q (a link or a special file)", f.Path))
			continue
		}
		if room -= len(f.Path) + len(f.Content); room < 0 {
			left = append(left, fmt.Sprintf("%.200q (past %d MiB in all)", f.Path, maxKeptBytes>>20))
			continue
		}
		err := job.Step(findings.CredentialsMemory(int64(len(f.Content))), func() error {
			if found := (findings.KnownCredentials{}).Gained(f.Content, 1); len(found) > 0 {
				left = append(left, fmt.Sprintf("%.200q (it has %s)", f.Path, found[0].Kind))
			} else {
				files = append(files, f)
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return files, left, nil
}

func sizeOf(files []api.SandboxFile) (bytes int64) {
	for _, f := range files {
		bytes += int64(200 + len(f.Path) + len(f.Content))
	}
	return bytes
}
