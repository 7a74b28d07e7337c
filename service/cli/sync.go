package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
)

// syncRequest is the flags of sync and hook.
type syncRequest struct {
	connection
	checkout.Choices
	dir           string
	frozen, check bool
	// changed reports whether a flag was given.
	changed func(flag string) bool
}

type syncResult struct {
	api.Snapshot
	Projects []string        `json:"projects"`
	Files    int             `json:"files"`
	Changes  []checkout.Step `json:"changes"`
	Skipped  []api.Skipped   `json:"skipped"`
	// LockChanged is set if the lock was rewritten or, under --check, would be.
	LockChanged bool `json:"lock_changed"`
}

func (r *syncRequest) addFlags(command *cobra.Command) {
	r.connection.addFlags(command)
	flags := command.Flags()
	r.changed = flags.Changed
	flags.StringVar(&r.dir, "dir", "", "the `DIR` to install in (default: the synced folder that you are in, or this one)")
	flags.StringSliceVar(&r.Projects, "project", nil, "the project's `ID`; repeat it for more (default: the lock's, or the token's)")
	flags.StringVar(&r.Docs, "docs", "", "put documents below `FOLDER`; the lock remembers it")
	flags.StringArrayVar(&r.Skip, "skip", nil, "leave out the file or folder at `PATH`; the lock remembers it")
	flags.BoolVar(&r.frozen, "frozen", false, "install exactly what the lock says")
}

func (a *app) syncCommand() *cobra.Command {
	var r syncRequest
	command := &cobra.Command{
		Use:   "sync",
		Short: "Install accepted documents, skills and instructions in a checkout",
		Long: `Installs a project's accepted files: skills in .agents/skills and .claude/skills,
instructions at their targets, and documents at their paths. It needs an agent
token, and writes anteroom.lock, which you can commit.

It never replaces or deletes a file that it did not write, or that was edited
since. Send such edits back with "anteroom propose".`,
		Example: `  anteroom sync --project docs --dir .
  anteroom sync --frozen
  anteroom sync --check`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			result, err := a.sync(command.Context(), &r, func(done, total int) {
				a.progress(fmt.Sprintf("Downloading %d of %d", done, total))
			})
			a.progress("")
			if err != nil {
				return err
			}
			if err := a.report(result, func() { a.printSync(&r, result) }); err != nil {
				return err
			}
			return result.driftError(&r)
		},
	}
	r.addFlags(command)
	command.Flags().BoolVar(&r.check, "check", false, "write nothing, and exit 1 on drift; with --frozen it needs no service")
	return command
}

// folderOf is --dir, or else the synced folder that the user is in.
func folderOf(dir string) (string, error) {
	if dir != "" {
		return dir, nil
	}
	here, err := os.Getwd()
	return checkout.Top(here), err
}

func (a *app) sync(ctx context.Context, r *syncRequest, progress func(done, total int)) (*syncResult, error) {
	dir, err := folderOf(r.dir)
	if err != nil {
		return nil, err
	}
	old, err := checkout.LockIn(dir)
	if err != nil {
		return nil, err
	}
	choices, err := r.choose(old)
	if err != nil {
		return nil, err
	}
	var s *session
	if !r.frozen || !r.check {
		if s, err = a.openForSync(ctx, r, old); err != nil {
			return nil, err
		}
	}
	lock, result := old, &syncResult{Skipped: []api.Skipped{}}
	if r.frozen {
		result.Revision = old.Revision
	} else {
		plan, err := s.Install(ctx, choices.Projects...)
		if err != nil {
			return nil, err
		}
		var skipped []api.Skipped
		if lock, skipped, err = checkout.NewLock(s.Tenant, s.ID, choices, plan); err != nil {
			return nil, err
		}
		result.Snapshot, result.Skipped = plan.Snapshot, append(result.Skipped, skipped...)
		// What is accepted for other projects must not dirty this checkout.
		if result.LockChanged = old == nil || !old.Equal(lock); !result.LockChanged {
			lock = old
		}
	}
	result.Projects, result.Files = lock.Projects, len(lock.Files)

	if !r.check {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
	}
	folder, err := checkout.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failed("%s does not exist", dir)
	} else if err != nil {
		return nil, err
	}
	defer folder.Close()
	if r.check {
		result.Changes, err = folder.Check(lock)
		return result, err
	}
	result.Changes, err = folder.Sync(ctx, lock, checkout.Source{
		Progress: progress,
		Fetch: func(ctx context.Context, path, _ string) ([]byte, error) {
			document, err := s.Read(ctx, path, result.Revision)
			return document.Content, err
		},
	})
	return result, err
}

// choose overrides the lock's choices with the flags that were given.
func (r *syncRequest) choose(old *checkout.Lock) (choices checkout.Choices, err error) {
	if old != nil {
		choices = old.Choices
	} else if r.frozen {
		return choices, failed("--frozen needs %s, and there is none", checkout.LockName).withHint(`"anteroom sync" writes it.`)
	}
	if r.changed("project") {
		choices.Projects = r.Projects
	}
	if r.changed("docs") {
		if choices.Docs, err = checkout.CleanPath(r.Docs); err != nil {
			return choices, misuse("--docs: %w", err)
		}
	}
	if r.changed("skip") {
		choices.Skip = nil
		for _, typed := range r.Skip {
			place, err := checkout.CleanPath(typed)
			if err != nil {
				return choices, misuse("--skip: %w", err)
			}
			if place != "" { // so that --skip= forgets the list
				choices.Skip = append(choices.Skip, place)
			}
		}
	}
	if r.frozen && !choices.Equal(old.Choices) {
		return choices, misuse("--frozen installs what the lock says, and --project, --docs or --skip says otherwise")
	}
	return choices, nil
}

func (a *app) openForSync(ctx context.Context, r *syncRequest, old *checkout.Lock) (*session, error) {
	s, err := a.open(ctx, &r.connection)
	switch {
	case err != nil:
		return nil, err
	case !s.me.Agent:
		return nil, failed("this is a person's token, which can accept changes, so it must stay away from agents").
			withHint(`Make an agent token in the browser, or with "anteroom token --kind agent".`)
	}
	return s, s.mustMatch(old)
}

// mustMatch refuses a folder that was synced from another repository.
func (s *session) mustMatch(lock *checkout.Lock) error {
	if lock == nil || lock.Tenant == s.Tenant && lock.Repository == s.ID {
		return nil
	}
	return failed("this folder is synced from %s/%s, and the token is for %s/%s", lock.Tenant, lock.Repository, s.Tenant, s.ID).
		withHint("Use that repository's token, or another --dir.")
}

func (a *app) printSync(r *syncRequest, result *syncResult) {
	a.warnIfStale(result.Snapshot)
	for _, skipped := range result.Skipped {
		a.warnf("skipped %s: %s", skipped.Path, skipped.Reason)
	}
	pending := map[checkout.Action]string{checkout.Added: "missing", checkout.Updated: "outdated", checkout.Removed: "obsolete"}
	for _, step := range result.Changes {
		word := string(step.Action)
		if r.check && pending[step.Action] != "" {
			word = pending[step.Action]
		}
		if step.Reason == "" {
			a.printf("%-8s  %s\n", word, step.Target)
		} else {
			a.printf("%-8s  %s: %s\n", word, step.Target, step.Reason)
		}
	}
	if result.driftError(r) == nil {
		a.printf("Up to date: %s at %s.\n", count(result.Files, "file"), short(result.Revision))
	}
}

// driftError fails unless the folder is now what was asked for.
func (result *syncResult) driftError(r *syncRequest) error {
	has := func(action checkout.Action) bool {
		return slices.ContainsFunc(result.Changes, func(step checkout.Step) bool { return step.Action == action })
	}
	const hint = `Send an edit back with "anteroom propose". To take the accepted file, move yours away and sync again; to keep yours, give --skip PATH.`
	switch {
	case r.check && len(result.Changes) > 0:
		return failed("the folder has drifted from what was accepted")
	case r.check && result.LockChanged:
		return failed("%s is behind what was accepted", checkout.LockName).withHint(`Run "anteroom sync".`)
	case has(checkout.Blocked):
		return failed("some files were left as they are").withHint(hint)
	case r.frozen && has(checkout.Edited):
		return failed("some files were edited, so the folder is not what the lock says").withHint(hint)
	}
	return nil
}
