package settings

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// GitTrust makes Git trust, for the service alone, the certificates that a sign-in trusts.
type GitTrust struct {
	*Change
	gitConfig
	key, file string
}

// PlanGitTrust works out the change, or returns nil if there is none to make or to show. file has the
// certificates, and is empty for the system's. A file that Git has from outside folder is the person's choice.
func PlanGitTrust(ctx context.Context, environ []string, origin, folder, file string) *GitTrust {
	g := &GitTrust{gitConfig: environ, key: "http." + origin + ".sslCAInfo", file: filepath.ToSlash(file)}
	g.Change = gitChange("certificates", fmt.Sprintf("[http %q]\n\tsslCAInfo = %q", origin, g.file))
	old, err := g.git(ctx, "--global", "--includes", "--default=", "--get", g.key)
	switch old = strings.TrimSuffix(old, "\n"); {
	case file == "" && filepath.Dir(old) != folder:
		return nil
	case file == "": // an earlier sign-in's is gone, and Git fails while it is named
		g.Status, g.byHand = Updated, "no "+g.key
	case err != nil:
		g.leaveAlone(err)
	case old != "":
		g.Status = Present
	}
	return g
}

// Write makes the change. If it cannot, that becomes [LeftAlone].
func (g *GitTrust) Write(ctx context.Context) {
	var err error
	switch g.Status {
	case Added:
		_, err = g.git(ctx, "--global", g.key, g.file)
	case Updated:
		_, err = g.git(ctx, "--global", "--unset-all", g.key)
	}
	if err != nil {
		g.leaveAlone(err)
	}
}
