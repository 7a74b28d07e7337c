package layout

import (
	"slices"
	"strings"

	"anteroom/service/internal/auth/pathset"
)

// Definition is a project as a plain repository's rules give it.
type Definition struct {
	ID string
	// Line is where it starts in the rules.
	Line int
	// Paths are spelled as for Plain. Without any, those of the tenants file stay.
	Paths   []string
	Install []Mapping
}

// Mapping installs a file, or all below a folder, somewhere else than at its own path.
type Mapping struct {
	Line int
	// Source is spelled like a project's path. Targets are folders if it is one.
	Source  string
	Targets []string
}

// PathProblem completes "the path ..." for one that is unsafe in a checkout, or is empty.
func PathProblem(path string) string { return pathProblem(path) }

// TargetProblem is PathProblem for a place that a checkout would write to.
func TargetProblem(target string) string {
	switch problem := pathProblem(target); {
	case problem != "":
		return problem
	case IsWorkflow(target):
		return "is a CI system's workflow file"
	case slices.ContainsFunc(strings.Split(target, "/"), func(name string) bool { return isOwnName(name) || openedName(name) == "anteroom.lock" }):
		return "is where Anteroom keeps its own files"
	}
	return ""
}

// IsOwn reports whether some file system would take a path for .anteroom, or for something in it.
func IsOwn(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	return isOwnName(top)
}

func isOwnName(name string) bool {
	name = openedName(name)
	number, short := strings.CutPrefix(name, "antero~") // as NTFS shortens it
	return name+"/" == ownFolder || short && number != "" && '0' <= number[0] && number[0] <= '9'
}

// Covering is the set of some paths of a project. One without a final slash is a file or a folder.
func Covering(paths []string) (set pathset.Set) {
	for _, path := range paths {
		if set = append(set, path); !pathset.IsFolder(path) {
			set = append(set, path+"/")
		}
	}
	return set
}
