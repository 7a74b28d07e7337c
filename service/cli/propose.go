package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"anteroom/projection"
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

PATHs narrow what is sent. A missing file counts only with --delete, which also
finds its new name. New files that Git ignores, hidden ones outside skills and
tools' leftovers are sent only if you name them. All that stays behind is listed.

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
	flags.BoolVar(&a.user, "user", false, "send the edits of what \"anteroom sync --user\" installed")
	flags.BoolVar(&r.again, "again", false, "also propose the synced files that the service has lost, as after a restore")
	flags.BoolVar(&r.AllowCredentials, "allow-credentials", false, "send a file although it gains a private key or a token")
	flags.BoolVar(&r.draft, "draft", false, "do not ask for review yet")
	flags.BoolVar(&r.dryRun, "dry-run", false, "list what would be sent, or refused, and store nothing")
	return command
}

func (a *app) propose(ctx context.Context, r *proposeRequest, paths []string) error {
	at, err := a.placeOf(r.dir)
	if err != nil {
		return err
	}
	folder, lock, err := r.openFolder(at, paths)
	if err != nil {
		return err
	}
	defer folder.Close()
	p := &proposer{app: a, proposeRequest: r, folder: folder, lock: lock}
	if err := p.connect(ctx); err != nil {
		return err
	}
	edits, err := p.find(ctx)
	if err != nil {
		return err
	}
	p.warnRenamed(edits)
	p.warnLeftOut(edits.Ignored)
	switch {
	case len(edits.Refused) > 0:
		return p.refuse(ctx, edits)
	case len(edits.Files) == 0 && r.update == "" && r.dryRun:
		// Nothing is refused, and scripts ask this way whether anything was edited.
		p.warnf("%s", p.nothingToSend(edits))
		return p.printDryRun(edits, api.DryRun{})
	case len(edits.Files) == 0 && r.update == "":
		return p.nothingToSend(edits)
	case r.dryRun:
		result, err := p.session.rehearse(ctx, p.submission(edits.Files))
		if err != nil {
			return err
		}
		return p.printDryRun(edits, result)
	}
	a.progress("Sending " + count(len(edits.Files), "file"))
	sent, err := p.session.submit(ctx, p.submission(edits.Files))
	if a.progress(""); err != nil {
		return err
	}
	return p.printSent(edits, sent)
}

// find works out the edits, and sets Project and Base.
func (p *proposer) find(ctx context.Context) (edits checkout.Edits, err error) {
	var source *checkout.Source
	if p.lock != nil {
		if source, err = p.session.sourceIn(ctx, p.folder, p.lock); err != nil {
			return edits, err
		}
	}
	if err = p.session.mustPropose(p.Project); err == nil && p.update != "" {
		err = p.takeUp(ctx)
	}
	if err == nil && p.update != "" && source == nil && !p.changed("prefix") {
		err = p.findPrefix()
	}
	if err != nil {
		return edits, err
	}
	if p.isForRules() {
		// No sync installs them, so the lock knows nothing of them.
		if source, p.Project = nil, api.RulesProject; p.prefix == "" && (len(p.Places) == 0 || slices.Equal(p.Places, []string{layout.RulesFolder})) {
			p.Places = []string{layout.RulesFile}
		}
	}
	if source != nil {
		edits, err = p.syncedEdits(ctx, source)
	} else {
		edits, err = p.differences(ctx)
	}
	if err != nil {
		return edits, err
	}
	edits.Ignored = append(edits.Ignored, p.elsewhere...)
	return edits, p.keepConflicts(ctx, edits.Files)
}

// refuse names the files that cannot be sent, together with those of the others that the service would refuse.
func (p *proposer) refuse(ctx context.Context, edits checkout.Edits) error {
	var all refusals
	for _, refused := range edits.Refused {
		all.faults = append(all.faults, api.FileFault{Code: refused.Code, Detail: refused.Detail, Path: refused.Target})
	}
	if len(edits.Files) > 0 {
		_, err := p.session.rehearse(ctx, p.submission(edits.Files))
		if err := all.add(err, nil); err != nil && client.CodeOf(err) != projection.NoChange {
			p.warnf("%s", err)
		}
	}
	return all.err()
}

func (p *proposer) submission(edits []checkout.Edit) submission {
	in := submission{CreateProposal: p.CreateProposal, earlier: p.earlier, blank: p.changed("description")}
	if in.Publish = !p.draft; in.Title == "" && !in.isUpdate() {
		in.Title = "Dry run"
	}
	in.Files = fileEdits(edits)
	return in
}

func fileEdits(edits []checkout.Edit) (files []api.FileEdit) {
	for _, edit := range edits {
		file := api.FileEdit{Path: edit.Path, Delete: true}
		if edit.Status != api.Deleted {
			file = client.Edit(edit.Path, edit.Content)
			file.Executable = edit.Executable
		}
		files = append(files, file)
	}
	return files
}
