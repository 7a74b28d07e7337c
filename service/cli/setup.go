package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"anteroom/service/cli/internal/checkout"
	"anteroom/service/cli/internal/settings"
)

type setupRequest struct {
	syncRequest
	clients       []string
	dryRun, noGit bool
}

func (a *app) setupCommand() *cobra.Command {
	var (
		r   setupRequest
		ids []string
	)
	for _, client := range settings.Clients {
		ids = append(ids, client.ID)
	}
	command := &cobra.Command{
		Use:   "setup",
		Short: "Connect a checkout's coding agents, and sync it",
		Long: `After "anteroom login", does the rest for a checkout: a first sync, the MCP entry
and the start-up hook of each client that it finds, and Git's credential helper for
the service, which goes in your own Git configuration. So do the certificates of
login's --ca-file, for that service alone.

It only adds to the clients' files, and writes no secret. A file that it cannot
understand, or an entry that says something else, is left alone: it then tells you
what to add by hand, and exits 1. A second run changes nothing.`,
		Example: `  anteroom setup
  anteroom setup --dry-run
  anteroom setup --client claude-code --repository skills --only pdf`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if r.changed("client") && (len(r.clients) == 0 || slices.ContainsFunc(r.clients, func(id string) bool { return !slices.Contains(ids, id) })) {
				return misuse("--client takes any of %q, not %q", ids, strings.Join(r.clients, ","))
			}
			result, err := a.setup(command.Context(), &r)
			if err != nil {
				return err
			}
			if err := a.report(result, func() { a.printSetup(&r, result) }); err != nil {
				return err
			}
			return result.failure(&r)
		},
	}
	r.addChoiceFlags(command)
	flags := command.Flags()
	flags.Lookup("dir").Usage = "the checkout's `DIR` (default: the synced folder or Git checkout that you are in, or this one)"
	flags.StringVar(&r.url, "url", "", "the service's `URL`, if you are signed in to several")
	flags.StringVar(&r.tenant, "tenant", "", "the tenant's `ID`, if the sign-in reaches several")
	flags.StringVar(&r.repository, "repository", "", "sync only the repository with this `ID`, or add it (default: the lock's, or all that you ticked)")
	flags.StringSliceVar(&r.clients, "client", nil, "set up the client `NAME`, in place of those that are found; repeat it for more: "+strings.Join(ids, ", "))
	flags.BoolVar(&r.noGit, "no-git", false, "leave your Git configuration as it is")
	flags.BoolVar(&r.dryRun, "dry-run", false, "say what would change, and write nothing")
	complete(command, "client", ids)
	return command
}

// setup works out all that it will do, and only then begins.
func (a *app) setup(ctx context.Context, r *setupRequest) (_ *setupResult, err error) {
	home, _ := os.UserHomeDir()
	machine := settings.Machine{Home: home, Getenv: a.getenv}
	if r.dir, err = checkoutFor(r.dir, home); err != nil {
		return nil, err
	}
	// Asked first, as signIn's refusal would offer a token, which is of no use here.
	if _, err := a.originsMeant(&r.connection); err != nil {
		return nil, err
	}
	r.lock = lockAt(r.dir)
	in, err := a.signIn(&r.connection)
	if err != nil {
		return nil, err
	}
	// What is set up works by the sign-in, so that is what the first sync must try.
	hadToken := a.hasTokens(&r.connection)
	r.url, a.environ = in.URL, append(a.environ, "ANTEROOM_TOKEN=")

	result := &setupResult{URL: in.URL, Dir: r.dir, DryRun: r.dryRun, Clients: []string{}, Notes: []string{}, Next: []string{}}
	if result.Sync, err = a.rehearseSync(ctx, r); err != nil {
		return nil, err
	}
	clients := slices.DeleteFunc(slices.Clone(settings.Clients), func(client settings.Client) bool {
		return !slices.Contains(r.clients, client.ID) && (r.clients != nil || !machine.Has(client, r.dir))
	})
	plan, err := settings.NewPlan(settings.Request{Machine: machine, Dir: r.dir, Origin: in.URL, Clients: clients, Synced: func(name string) bool {
		return r.lock.Holder(name) != nil || slices.ContainsFunc(result.Sync.Changes, func(step checkout.Step) bool { return step.Target == name })
	}})
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	result.Settings = append([]*settings.Change{}, plan.Changes...)
	var gitWrites []func(context.Context)
	if !r.noGit {
		program, err := ownPath()
		if err != nil {
			return nil, err
		}
		helper := settings.PlanGitHelper(ctx, a.environ, in.URL, program)
		result.Settings, gitWrites = append(result.Settings, helper.Change), append(gitWrites, helper.Write)
		if trust := settings.PlanGitTrust(ctx, a.environ, in.URL, filepath.Dir(in.File), in.CAFile); trust != nil {
			result.Settings, gitWrites = append(result.Settings, trust.Change), append(gitWrites, trust.Write)
		}
	}

	if r.check = r.dryRun; !r.dryRun {
		if result.Sync, err = a.syncAloud(ctx, &r.syncRequest); err != nil {
			return nil, err
		}
		plan.Write()
		for _, write := range gitWrites {
			write(ctx)
		}
	}
	a.addAdvice(result, clients, in, hadToken)
	return result, nil
}

// rehearseSync finds out what the sync will change, or why it cannot be done.
func (a *app) rehearseSync(ctx context.Context, r *setupRequest) (*syncResult, error) {
	if r.lock.Unmerged() != nil {
		return nil, failed("%s has a merge conflict", checkout.LockName).withHint(`"anteroom sync" mends it.`)
	}
	r.check = true
	if r.dryRun {
		return a.syncAloud(ctx, &r.syncRequest)
	}
	return a.sync(ctx, &r.syncRequest, checkout.Request{})
}

// checkoutFor is dir or, without one, the folder that a client is opened in: the synced one, or the top of the Git checkout.
func checkoutFor(dir, home string) (string, error) {
	given := dir != ""
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if !given {
		dir = checkout.Top(dir)
		// A home that is in Git is not the checkout of all that is below it.
		for at := dir; at != filepath.Dir(at) && !sameFile(at, home) && lockAt(dir) == nil; at = filepath.Dir(at) {
			if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
				dir = at
				break
			}
		}
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", misuse("%s is not a folder", dir)
	} else if sameFile(dir, home) {
		return "", misuse("this is your home, where the clients keep your own settings").
			withHint(`Run it in a checkout. For skills in every folder, run "anteroom sync --user".`)
	}
	return dir, nil
}

// ownPath prefers the program's name on the PATH, which outlasts an upgrade, to the file behind that.
func ownPath() (string, error) {
	program, err := os.Executable()
	if onPath, missing := exec.LookPath("anteroom"); missing == nil && sameFile(onPath, program) {
		return onPath, nil
	}
	return program, err
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
