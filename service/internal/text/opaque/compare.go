package opaque

import (
	"slices"

	"anteroom/service/api"
)

// Compare returns copies of two versions of an archive whose entries say how they changed. An entry
// that could not be read counts as modified. One that an incomplete list lacks gets no verdict.
func Compare(before, after api.Archive) (_, _ *api.Archive) {
	earlier, later := byName(before), byName(after)
	before.Entries, after.Entries = slices.Clone(before.Entries), slices.Clone(after.Entries)
	for i, e := range before.Entries {
		if _, stays := later[e.Name]; !stays && after.Incomplete == "" {
			before.Entries[i].Change = api.Deleted
		}
	}
	for i, e := range after.Entries {
		switch old, was := earlier[e.Name]; {
		case !was && before.Incomplete == "":
			after.Entries[i].Change = api.Added
		case was && (e.SHA256 == "" || e.SHA256 != old.SHA256 || e.Link != old.Link || !slices.Equal(e.Marks, old.Marks)):
			after.Entries[i].Change = api.Modified
		}
	}
	return &before, &after
}

// byName has the last entry of each name, which is the one that unpacking leaves.
func byName(a api.Archive) map[string]api.ArchiveEntry {
	entries := make(map[string]api.ArchiveEntry, len(a.Entries))
	for _, e := range a.Entries {
		entries[e.Name] = e
	}
	return entries
}
