package cli

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"anteroom/service/cli/internal/checkout"
)

// A place is the folder that sync, hook or propose works in.
type place struct {
	dir string
	// home is set for --user.
	home bool
}

// placeOf is the person's home for --user, or --dir, or else the synced folder that they are in.
func (a *app) placeOf(dir string) (place, error) {
	switch {
	case !a.user && dir == "":
		here, err := os.Getwd()
		return place{dir: checkout.Top(here)}, err
	case !a.user:
		return place{dir: dir}, nil
	case dir != "":
		return place{}, misuse("--user is about your own skill folders, so --dir does not apply").withNotice("The hook has both --user and --dir.")
	}
	variable := "HOME"
	if runtime.GOOS == "windows" {
		variable = "USERPROFILE"
	}
	home := a.getenv(variable)
	if info, err := os.Stat(home); err != nil || !info.IsDir() || !filepath.IsAbs(home) {
		return place{}, misuse("--user needs your home, and %s is not the full path of a folder", variable).withNotice("The hook has --user, and " + variable + " names no folder.")
	}
	return place{home, true}, nil
}

func (p place) open() (*checkout.Folder, error) {
	if !p.home {
		return checkout.Open(p.dir)
	}
	folder, err := checkout.OpenHome(p.dir)
	if err != nil {
		return nil, err
	}
	if err := folder.CheckRecords(); err != nil {
		folder.Close()
		return nil, failed("--user keeps its records in ~/.agents/.anteroom, but %w", err).
			withHint("Make ~/.agents a real folder. Skills of your own can be links in ~/.agents/skills.").
			withNotice("~/.agents or the records in it are not real folders.")
	}
	return folder, nil
}

// checkClaudeFolder refuses to report success while Claude Code would read none of the skills. One
// person can have several such folders, so sync fills one place, to which each can be linked.
func (a *app) checkClaudeFolder(home *checkout.Folder) error {
	if dir := a.getenv("CLAUDE_CONFIG_DIR"); dir != "" && !home.FillsSkillsOf(dir) {
		return failed("CLAUDE_CONFIG_DIR makes Claude Code read its skills in %s, which --user does not fill", filepath.Join(dir, "skills")).
			withHint("Make that a link to ~/.claude/skills, with the skills that it holds moved there. Or unset the variable for this command.").
			withNotice(`CLAUDE_CONFIG_DIR is set, and "skills" in it is not a link to ~/.claude/skills.`)
	}
	return nil
}

// advise makes the commands that a text recommends work in the same place as the one that was run.
func (a *app) advise(text string) string {
	if !a.user {
		return text
	}
	return strings.NewReplacer(`"anteroom sync`, `"anteroom sync --user`, `"anteroom propose`, `"anteroom propose --user`).Replace(text)
}
