package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
	"anteroom/service/client"
)

// syncRequest is the flags of sync and hook.
type syncRequest struct {
	connection
	checkout.Choices
	dir                   string
	frozen, check, goBack bool
	// changed reports whether a flag was given.
	changed func(flag string) bool
}

type syncResult struct {
	// The revision is empty if the service was not asked.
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
	flags.BoolVar(&r.frozen, "frozen", false, "install exactly what the lock says, if its revision holds that")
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
since. Send such edits back with "anteroom propose".

If the service no longer has the revision that the files came from, as after a
restore from an older backup, it changes nothing without --go-back.`,
		Example: `  anteroom sync --project docs --dir .
  anteroom sync --frozen
  anteroom sync --check`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			result, err := a.sync(command.Context(), &r, checkout.Request{Progress: func(done, total int) {
				a.progress(fmt.Sprintf("Downloading %d of %d", done, total))
			}})
			a.progress("")
			if err != nil {
				return err
			}
			if err := a.report(result, func() { a.printSync(&r, result) }); err != nil {
				return err
			}
			if drift := result.driftError(&r); drift != nil {
				return drift
			}
			return nil
		},
	}
	r.addFlags(command)
	command.Flags().BoolVar(&r.check, "check", false, "write nothing, and exit 1 on drift; with --frozen, compare with the lock alone")
	command.Flags().BoolVar(&r.goBack, "go-back", false, "replace files that came from a revision which the service no longer has")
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

// sync runs a request, of which the caller has set what it wants to be told.
func (a *app) sync(ctx context.Context, r *syncRequest, request checkout.Request) (*syncResult, error) {
	dir, err := folderOf(r.dir)
	if err != nil {
		return nil, err
	}
	var (
		folder *checkout.Folder
		old    *checkout.Lock
	)
	if opened, err := checkout.Open(dir); err == nil {
		folder = opened
		defer folder.Close()
		if old, err = folder.Head(); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	choices, err := r.choose(old)
	if err != nil {
		return nil, err
	}
	if r.frozen && r.check {
		return r.compareWithLock(ctx, folder)
	}
	s, err := a.openForSync(ctx, r, old)
	if err != nil {
		return nil, err
	}
	if old == nil && !r.check {
		// A wrong project or token must leave no folder behind.
		if err := s.mustRead(ctx, choices.Projects); err != nil {
			return nil, err
		}
	}
	if folder == nil {
		if r.check {
			return nil, failed("%s does not exist", dir)
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
		if folder, err = checkout.Open(dir); err != nil {
			return nil, err
		}
		defer folder.Close()
	}

	request.Frozen, request.GoBack, request.Program = r.frozen, r.goBack, a.version+" "+a.revision
	request.Choose = func(old *checkout.Lock) (checkout.Choices, error) {
		if err := s.mustMatch(old); err != nil {
			return checkout.Choices{}, err
		}
		return r.choose(old)
	}
	run := folder.Sync
	if r.check {
		run = folder.Check
	}
	out, err := run(ctx, request, s.source())
	if err != nil {
		return nil, explainRefusal(err)
	}
	if !r.check && !out.Stale {
		err = folder.EndOutage()
	}
	return resultOf(out), err
}

func resultOf(out checkout.Outcome) *syncResult {
	return &syncResult{out.Snapshot, out.Projects, out.Files, out.Steps, append([]api.Skipped{}, out.Skipped...), out.LockChanged}
}

// compareWithLock names no revision: only the service knows what the lock's holds.
func (r *syncRequest) compareWithLock(ctx context.Context, folder *checkout.Folder) (*syncResult, error) {
	if r.goBack {
		return nil, misuse("--frozen --check asks no service, so --go-back does not apply")
	}
	out, err := folder.Drift(ctx)
	return resultOf(out), err
}

// explainRefusal adds the next step to a refusal of the lock or of going back.
func explainRefusal(err error) error {
	if lost, ok := errors.AsType[*checkout.LostRevisionError](err); ok {
		return failed("%w", lost).withDetails(firstFew(lost.Differences)...).
			withHint(`Nothing was changed, as these files may be the last copies. To propose them again: "anteroom propose --again -m TITLE". ` +
				`To give them up for what the service has: "anteroom sync --go-back".`).
			withNotice(`The service no longer has the revision that these files came from, so they were kept. ` +
				`Propose them with "anteroom propose --again -m TITLE", or give them up with "anteroom sync --go-back".`)
	}
	if untrue, ok := errors.AsType[*checkout.UntrueLockError](err); ok {
		return failed("%w", untrue).withDetails(firstFew(untrue.Differences)...).
			withHint(`The lock was edited or merged, or the projects cover other paths now. Take it from Git again, or let "anteroom sync" write a new one.`).
			withNotice(checkout.LockName + " does not say what its revision holds.")
	}
	return err
}

// firstFew cuts a list of details short.
func firstFew(lines []string) []string {
	const most = 20
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
}

// choose overrides the lock's choices with the flags that were given.
func (r *syncRequest) choose(old *checkout.Lock) (choices checkout.Choices, err error) {
	if old != nil {
		choices = old.Choices
	} else if r.frozen {
		return choices, failed("--frozen needs %s, and there is none", checkout.LockName).withHint(`"anteroom sync" writes it.`).
			withNotice("The hook has --frozen, and there is no " + checkout.LockName + ".")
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
			withHint(`Make an agent token in the browser, or with "anteroom token --kind agent".`).
			withNotice("The token is a person's, which must stay away from agents. Make an agent token on the Access page.")
	}
	return s, s.mustMatch(old)
}

// mustMatch refuses a folder that was synced from another repository.
func (s *session) mustMatch(lock *checkout.Lock) error {
	if lock == nil || lock.Tenant == s.Tenant && lock.Repository == s.ID {
		return nil
	}
	return failed("this folder is synced from %s/%s, and the token is for %s/%s", lock.Tenant, lock.Repository, s.Tenant, s.ID).
		withHint("Use that repository's token, or another --dir.").withNotice("The token is for another repository than " + checkout.LockName + ".")
}

// mustRead fails unless the token can read each project or, if none is named, anything.
func (s *session) mustRead(ctx context.Context, projects []string) error {
	if len(projects) == 0 {
		projects = []string{""}
	}
	for _, project := range projects {
		if _, err := s.Files(ctx, client.FileFilter{Project: project}, api.Page{Limit: 1}); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printSync(r *syncRequest, result *syncResult) {
	a.warnIfStale(result.Snapshot)
	for _, skipped := range result.Skipped {
		a.warnf("skipped %s: %s", skipped.Path, skipped.Reason)
	}
	// There can be a line for each of many thousand files.
	stdout, lines := a.stdout, bufio.NewWriter(a.stdout)
	a.stdout = lines
	defer func() { a.stdout, _ = stdout, lines.Flush() }()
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
	switch {
	case result.driftError(r) != nil:
	case result.Revision == "":
		a.printf("The folder is as %s says: %s. The lock itself was not checked with the service.\n", checkout.LockName, count(result.Files, "file"))
	default:
		a.printf("Up to date: %s at %s.\n", count(result.Files, "file"), short(result.Revision))
	}
}

// driftError fails unless the folder is now what was asked for.
func (result *syncResult) driftError(r *syncRequest) *exitError {
	has := func(action checkout.Action) bool {
		return slices.ContainsFunc(result.Changes, func(step checkout.Step) bool { return step.Action == action })
	}
	const hint = `Send an edit back with "anteroom propose". To take the accepted file, move yours away and sync again; to keep yours, give --skip PATH.`
	switch {
	case r.check && r.frozen && len(result.Changes) > 0:
		return failed("the folder has drifted from what the lock says")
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
