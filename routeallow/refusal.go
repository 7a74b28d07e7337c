package routeallow

import (
	"path"
	"slices"
	"strings"

	"anteroom/projection"
)

// LocalFamilies lists the first segments below /api/ that only a tool on a
// person's own machine may have.
func LocalFamilies() []string {
	return []string{
		"settings", "file", "files", "folder", "codex", "codex-prompts", "startup-context",
		"startup-skills", "startup-hooks", "context-hub", "session-state", "watch-rule",
	}
}

// ExecutionFamilies lists the segments below /api/v1/execution/.
func ExecutionFamilies() []string {
	return []string{"file", "git", "terminal", "container", "remote", "hosted"}
}

// refusal chooses the words for a request that matched no row. The path is
// tidied only for that: it can no longer reach a handler.
func refusal(decodedPath string, reason func(family string) string) *projection.Error {
	tidy := tidied(decodedPath)
	if _, ok := family(tidy, "/api/", LocalFamilies()); ok {
		return &projection.Error{Code: projection.LocalOnly}
	}
	if name, ok := family(tidy, "/api/v1/execution/", ExecutionFamilies()); ok {
		return &projection.Error{Code: projection.ExecutionUnavailable, Family: name, Reason: reason(name)}
	}
	if strings.HasPrefix(tidy, "/git/") || strings.HasSuffix(tidy, gitDiscovery) {
		return projection.Fail(projection.RouteUnavailable, "An address for Git is /git/TENANT/REPOSITORY/PROJECT.git. Give it to git clone, or to an agent's installer.")
	}
	return &projection.Error{Code: projection.RouteUnavailable}
}

func tidied(decodedPath string) string { return path.Clean("/" + strings.ToLower(decodedPath)) }

func family(tidy, prefix string, families []string) (string, bool) {
	rest, ok := strings.CutPrefix(tidy, prefix)
	name, _, _ := strings.Cut(rest, "/")
	return name, ok && slices.Contains(families, name)
}
