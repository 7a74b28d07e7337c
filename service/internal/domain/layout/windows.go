package layout

import (
	"fmt"
	"slices"
	"strings"

	"anteroom/projection"
)

var windowsDevices = strings.Fields(`con prn aux nul conin$ conout$
	com1 com2 com3 com4 com5 com6 com7 com8 com9 com¹ com² com³ lpt0 lpt1 lpt2 lpt3 lpt4 lpt5 lpt6 lpt7 lpt8 lpt9 lpt¹ lpt² lpt³`)

// WindowsProblem completes "the path ..." for one that Windows cannot have, or is empty.
func WindowsProblem(path string) string {
	if at := strings.IndexAny(path, `<>:"|?*`); at >= 0 {
		return fmt.Sprintf("holds %q, which no name on Windows may: rename it", path[at])
	}
	for name := range strings.SplitSeq(path, "/") {
		if strings.HasSuffix(name, ".") || strings.HasSuffix(name, " ") {
			return "has a name that ends in a dot or a space, which Windows drops: rename it"
		}
		stem, _, _ := strings.Cut(name, ".")
		if stem = strings.TrimRight(stem, " "); len(stem) <= len("conout$") && slices.Contains(windowsDevices, strings.ToLower(stem)) {
			return fmt.Sprintf("has the name %q, which Windows keeps for a device: rename it", stem)
		}
	}
	return ""
}

// CheckNewName refuses a file for a name in its path that the repository does not have yet.
// Those that it has stay usable, so that they can be edited and renamed.
func CheckNewName(file, name string) error {
	if problem := WindowsProblem(name); problem != "" {
		return projection.Fail(projection.UnsafePath, "the path %q %s", file, problem).At(file)
	}
	return nil
}

// CheckNewTargets is CheckNewName for the places that l installs at, and before did not.
func (l *Layout) CheckNewTargets(before *Layout) error {
	const most = 20
	known := map[string]bool{}
	for _, p := range before.placements() {
		known[p.target] = true
	}
	var problems []string
	var first placement
	for _, p := range l.placements() {
		if problem := WindowsProblem(p.target); problem != "" && !known[p.target] {
			if known[p.target] = true; problems == nil {
				first = p
			}
			problems = append(problems, fmt.Sprintf("%sthe target %.200q %s", p.where(), p.target, problem))
		}
	}
	if len(problems) > most {
		problems = append(problems[:most], fmt.Sprintf("and %d more", len(problems)-most))
	}
	if problems == nil {
		return nil
	}
	return projection.Fail(projection.InvalidManifest, "%s: %s", first.file, strings.Join(problems, "; ")).At(first.file).OnLine(first.line)
}
