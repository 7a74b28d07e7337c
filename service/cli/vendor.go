package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"anteroom/service/cli/internal/checkout"
	"anteroom/service/cli/internal/upstream"
	"anteroom/service/internal/domain/layout"
)

// noCommit is the value of --copied-at for a copy that shares no commit with upstream.
const noCommit = "none"

type vendorRequest struct {
	connection
	// given is set, with folder, if the person gave an address.
	given  *upstream.Address
	folder string
	// to is the copy's folder, if named is set.
	to    string
	named bool

	ref, copiedAt, write, from              string
	title, description, project             string
	update, draft, dryRun, allowCredentials bool
	flags                                   *pflag.FlagSet
}

func (a *app) vendorCommand() *cobra.Command {
	var r vendorRequest
	command := &cobra.Command{
		Use:   "vendor GIT-URL FOLDER --to FOLDER",
		Short: "Propose a copy of somebody else's skill, or merge its updates with ours",
		Long: `Proposes a copy of a folder of somebody else's Git repository, or with "." of all
of it, and records its origin and commit in anteroom-origin.json beside it. Your own
git fetches it; the service fetches nothing.

--update merges what upstream changed since then with what your team accepted. It
takes the copy's folder or, with none, makes a proposal for each copy that has news.
If upstream has moved, give its new GIT-URL and FOLDER.

If there are conflicts, nothing is proposed. Add --write DIR, settle them there, and
repeat the command with --from DIR in its place.`,
		Example: `  anteroom vendor https://github.com/anthropics/skills skills/pdf --to skills/pdf
  anteroom vendor --update
  anteroom vendor --update skills/pdf --ref v2`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := r.readArguments(args); err != nil {
				return err
			}
			if err := r.checkFlags(); err != nil {
				return err
			}
			return a.vendor(command.Context(), &r)
		},
	}
	r.addFlags(command)
	flags := command.Flags()
	r.flags = flags
	flags.StringVar(&r.to, "to", "", "the copy's `FOLDER` in your repository")
	flags.BoolVar(&r.update, "update", false, "merge upstream's changes into a copy")
	flags.StringVar(&r.ref, "ref", "", "upstream's branch, tag or commit `REF`; updates follow a branch or tag (default: as recorded, or HEAD)")
	flags.StringVar(&r.copiedAt, "copied-at", "", "adopt the accepted folder as a copy of upstream's `COMMIT`; with --update, merge from that, or from none")
	flags.StringVar(&r.write, "write", "", "write the result and its conflicts to the new local `DIR`, and propose nothing")
	flags.StringVar(&r.from, "from", "", "propose the `DIR` that --write filled, as you have left it")
	flags.StringVarP(&r.title, "title", "m", "", "one line of `TEXT` (default: the folder and upstream's commits)")
	flags.StringVar(&r.description, "description", "", "`TEXT` to put before the account of the origin")
	flags.StringVar(&r.project, "project", "", "the project's `ID` (default: the one that covers the folder)")
	flags.BoolVar(&r.allowCredentials, "allow-credentials", false, "send a file although it gains a private key or a token")
	flags.BoolVar(&r.draft, "draft", false, "do not ask for review yet")
	flags.BoolVar(&r.dryRun, "dry-run", false, "list what would be sent, and send nothing")
	return command
}

// readArguments quotes none of them in an error: any may be an address with a password.
func (r *vendorRequest) readArguments(args []string) (err error) {
	r.named = r.to != ""
	switch {
	case len(args) == 2 && r.named:
		address, err := upstream.ParseAddress(args[0])
		if err != nil {
			return misuse("%w", err)
		}
		r.given = &address
		if r.folder, err = folderArgument("upstream's FOLDER", args[1]); err != nil {
			return err
		}
	case !r.update:
		return misuse("give upstream's GIT-URL, its FOLDER and --to FOLDER").withHint(`The FOLDER "." is all of upstream. To update a copy, give --update.`)
	case len(args) == 1 && !r.named:
		r.to, r.named = args[0], true
	case len(args) > 0 || !r.named && r.flags.Changed("to"):
		return misuse("--update takes the copy's FOLDER, or GIT-URL FOLDER --to FOLDER, or nothing for every copy")
	}
	r.to, err = folderArgument("the copy's FOLDER", r.to)
	return err
}

func folderArgument(what, typed string) (string, error) {
	folder, err := checkout.CleanPath(typed)
	if err != nil || strings.Contains(typed, "://") {
		return "", misuse("%s is not a usable path from the top of a repository, such as skills/pdf", what)
	}
	return folder, nil
}

func (r *vendorRequest) checkFlags() error {
	if err := layout.CheckOriginRef(r.ref); err != nil {
		return misuse("--ref: %w", err)
	}
	switch {
	case r.write != "" && (r.from != "" || r.dryRun):
		return misuse("--write goes with neither --from nor --dry-run")
	case r.copiedAt == "":
	case r.given == nil:
		// Else an origin file alone could have any repository published that the person can read.
		return misuse("--copied-at needs upstream's GIT-URL and FOLDER, and --to")
	case r.copiedAt == noCommit && !r.update:
		return misuse("--copied-at %s needs --update", noCommit)
	case r.copiedAt != noCommit && !upstream.IsCommitID(r.copiedAt):
		return misuse("--copied-at takes a commit's id of 7 to 40 digits, or %s", noCommit)
	}
	return nil
}
