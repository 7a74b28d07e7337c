package layout

import (
	"fmt"
	"slices"
	"strings"
)

var windowsDevices = strings.Fields(`con prn aux nul conin$ conout$
	com1 com2 com3 com4 com5 com6 com7 com8 com9 com¹ com² com³ lpt1 lpt2 lpt3 lpt4 lpt5 lpt6 lpt7 lpt8 lpt9 lpt¹ lpt² lpt³`)

// windowsProblem completes "the path ..." for one that Windows cannot have, or is empty.
func windowsProblem(path string) string {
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
