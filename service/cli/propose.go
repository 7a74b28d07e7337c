package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"anteroom/service/api"
	"anteroom/service/cli/internal/checkout"
	"anteroom/service/client"
	"anteroom/service/internal/domain/layout"
)

type proposeRequest struct {
	connection
	api.CreateProposal
	checkout.Selection
	dir, prefix, update  string
	draft, dryRun, again bool
	changed              func(flag string) bool
}

func (a *app) proposeCommand() *cobra.Command {
	var r proposeRequest
	command := &cobra.Command{
		Use:   "propose [PATH...]",
		Short: "Propose what differs in a local folder, and print the review link",
		Long: `In a folder that "anteroom sync" filled, proposes your edits of its files, based on
the revision that you edited. A new file counts if it is in a synced skill, or if
you name it.

Any other folder stands for the top of the repository, or for --prefix in it. It is
compared with the accepted revision that it came from, as Git or its content tells,
so that what was accepted since is kept. If that cannot be told, give --base.

PATHs narrow what is sent. A missing file counts only with --delete.

A person proposes the repository's rules by naming .anteroom/rules.yaml alone.`,
		Example: `  anteroom propose --title "Explain the release train"
  anteroom propose --title "Add the runbooks" --project docs --dir ~/runbooks --prefix docs/runbooks
  anteroom propose --update ID`,
		RunE: func(command *cobra.Command, paths []string) error {
			if strings.TrimSpace(r.Title) == "" && (r.changed("title") || r.update == "" && !r.dryRun) {
				return misuse("a proposal needs a --title").withHint("--dry-run lists what would be sent.")
			}
			return a.propose(command.Context(), &r, paths)
		},
	}
	r.addFlags(command)
	flags := command.Flags()
	r.changed = flags.Changed
	flags.StringVarP(&r.Title, "title", "m", "", "one line of `TEXT` that says what changes")
	flags.StringVar(&r.Description, "description", "", "the `TEXT` that says why")
	flags.StringVar(&r.Project, "project", "", "the project's `ID`, if there are several")
	flags.StringVar(&r.ProjectTitle, "project-title", "", "add --project to a Shared repository under this `TITLE`")
	flags.StringVar(&r.dir, "dir", "", "the local `DIR` (default: the synced folder that you are in, or this one)")
	flags.StringVar(&r.prefix, "prefix", "", "the repository's `FOLDER` that the local one stands for")
	flags.StringVar(&r.Base, "base", "", "the accepted `COMMIT` that your files started from (default: worked out)")
	flags.StringVar(&r.update, "update", "", "change the open proposal with this `ID`")
	flags.BoolVar(&r.Delete, "delete", false, "propose deleting the accepted files that are missing here")
	flags.BoolVar(&r.LineEnds, "line-ends", false, "send line ends as they are here (default: keep the accepted file's)")
	flags.BoolVar(&r.again, "again", false, "also propose the synced files that the service has lost, as after a restore")
	flags.BoolVar(&r.AllowCredentials, "allow-credentials", false, "send a file although it gains a private key or a token")
	flags.BoolVar(&r.draft, "draft", false, "do not ask for review yet")
	flags.BoolVar(&r.dryRun, "dry-run", false, "list what would be sent, and send nothing")
	return command
}

func (a *app) propose(ctx context.Context, r *proposeRequest, paths []string) error {
	folder, lock, err := r.openFolder(paths)
	if err != nil {
		return err
	}
	defer folder.Close()
	if lock != nil && len(lock.Sources) == 1 {
		r.tenant, r.repository = cmp.Or(r.tenant, lock.Sources[0].Tenant), cmp.Or(r.repository, lock.Sources[0].Repository)
	}
	s, err := a.open(ctx, &r.connection)
	if err != nil {
		return err
	}
	var source *checkout.Source
	if lock != nil {
		if source, err = s.sourceIn(ctx, folder, lock); err != nil {
			return err
		}
	}
	var earlier api.Proposal
	if r.update != "" {
		if earlier, err = s.Proposal(ctx, r.update); err != nil {
			return err
		}
		if r.Project = cmp.Or(r.Project, earlier.Project); r.Project != earlier.Project {
			return misuse("that proposal is for the project %s", earlier.Project)
		}
		for _, file := range earlier.Files {
			r.Resend = append(r.Resend, file.Path, file.OldPath)
			if file.Status == api.Added || file.OldPath != "" {
				r.Added = append(r.Added, file.Path)
			}
		}
	}
	if r.isForRules() {
		// No sync installs them, so the lock knows nothing of them.
		if lock, r.Project = nil, api.RulesProject; r.prefix == "" && (len(r.Places) == 0 || slices.Equal(r.Places, []string{layout.RulesFolder})) {
			r.Places = []string{layout.RulesFile}
		}
	}
	finder := &proposer{app: a, proposeRequest: r, session: s, folder: folder, earlier: earlier}
	var edits checkout.Edits
	if lock != nil {
		edits, err = finder.syncedEdits(ctx, source)
	} else {
		edits, err = finder.differences(ctx)
	}
	if err == nil {
		err = finder.keepConflicts(ctx, edits.Files)
	}
	if err != nil {
		return err
	}
	for _, ignored := range edits.Ignored {
		a.warnf("left out %s: %s", ignored.Path, ignored.Reason)
	}
	switch {
	case r.dryRun:
		return finder.printEdits(edits.Files)
	case len(edits.Files) == 0 && r.update == "" && finder.behind:
		return failed("nothing here was edited: the files are as they were accepted earlier")
	case len(edits.Files) == 0 && r.update == "" && r.again:
		return failed("the service has lost none of these files").withHint("A missing file counts with --delete.")
	case len(edits.Files) == 0 && r.update == "" && lock != nil:
		return failed("no synced file was edited").withHint("Name a new file to propose it. A missing one counts with --delete.")
	case len(edits.Files) == 0 && r.update == "":
		return failed("nothing here differs from what is accepted in %s", r.Project).
			withHint("The folder stands for the top of the repository, unless --prefix says where it belongs.")
	}
	a.progress("Sending " + count(len(edits.Files), "file"))
	p, err := r.send(ctx, s, earlier, edits.Files)
	a.progress("")
	if err != nil {
		return err
	}
	for _, old := range earlier.Files {
		if !slices.ContainsFunc(p.Files, func(f api.ChangedFile) bool { return f.Path == old.Path || f.OldPath == old.Path }) {
			a.warnf("the proposal no longer changes %s", old.Path)
		}
	}
	return a.report(p, func() {
		a.printf("%s\n%s in %s: %s\n", p.Title, p.ID, p.Project, stateOf(p))
		a.printChanges(p)
		finder.printBase(edits.Files)
		if p.State == api.Draft {
			a.printf("To ask for review: anteroom propose --update %s\n", p.ID)
		} else {
			a.printf("Review: %s\n", p.ReviewURL)
		}
	})
}

func (p *proposer) printEdits(files []checkout.Edit) error {
	return p.report(map[string]any{"project": p.Project, "base": p.Base, "files": append([]checkout.Edit{}, files...)}, func() {
		for _, edit := range files {
			p.printf("  %-8s  %s\n", edit.Status, edit.Path)
		}
		p.printBase(files)
		p.printf("Would send %s.\n", count(len(files), "file"))
	})
}

// printBase says which base was worked out, if any file needs one.
func (p *proposer) printBase(files []checkout.Edit) {
	if !p.changed("base") && slices.ContainsFunc(files, func(edit checkout.Edit) bool { return edit.Status != api.Added }) {
		p.printf("Base: %s, going by %s\n", short(p.Base), p.evidence)
	}
}

func (r *proposeRequest) send(ctx context.Context, s *session, earlier api.Proposal, edits []checkout.Edit) (api.Proposal, error) {
	for _, edit := range edits {
		file := api.FileEdit{Path: edit.Path, Delete: true}
		if edit.Status != api.Deleted {
			file = client.Edit(edit.Path, edit.Content)
			file.Executable = edit.Executable
		}
		r.Files = append(r.Files, file)
	}
	r.Publish = !r.draft
	return s.submit(ctx, submission{CreateProposal: r.CreateProposal, earlier: earlier, blank: r.changed("description")})
}
