package cli

import (
	"strings"

	"anteroom/service/api"
	"anteroom/service/internal/text/opaque"
)

// printedEntries is how much of one archive is printed.
const printedEntries = 20

// printOpaque says what the sides of a file are that nobody can read as text.
func (a *app) printOpaque(file api.ChangedFile) {
	before, after := file.OpaqueBefore, file.OpaqueAfter
	if before != nil && after != nil && before.SHA256 == after.SHA256 {
		before = nil
	}
	if before != nil {
		a.printf("            was: %s\n", opaque.Summary(*before))
	}
	if after != nil {
		a.printf("            is: %s\n", opaque.Summary(*after))
	}
	listing := opaque.Abridge(opaque.Merged(before, after), printedEntries)
	if listing == nil {
		return
	}
	for _, e := range listing.Archive.Entries {
		name, about := e.Name, []string{opaque.Size(e.Size)}
		if e.Link != "" {
			name += " -> " + e.Link
		}
		if len(e.Marks) > 0 {
			about = append(about, opaque.Marks(e))
		}
		if e.Change != "" {
			about = append(about, string(e.Change))
		}
		a.printf("              %s (%s)\n", name, strings.Join(about, ", "))
	}
	if omitted := listing.Archive.EntriesOmitted; omitted > 0 {
		a.printf("              entries not listed here, but in the review: %d\n", omitted)
	}
	if why := listing.Archive.Incomplete; why != "" {
		a.printf("              not all of it was examined: %s\n", why)
	}
}
