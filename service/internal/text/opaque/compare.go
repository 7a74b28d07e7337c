package opaque

import (
	"cmp"
	"slices"

	"anteroom/service/api"
)

// Compare returns two versions of a file, either of which may be nil. If both are archives, it
// returns copies whose entries say how they changed. An entry that could not be read counts
// as modified. One that an incomplete list lacks gets no verdict.
func Compare(before, after *api.Opaque) (_, _ *api.Opaque) {
	if before == nil || after == nil || before.Archive == nil || after.Archive == nil || before.SHA256 == after.SHA256 {
		return before, after
	}
	earlier, later := byName(before.Archive), byName(after.Archive)
	before, after = withOwnEntries(*before), withOwnEntries(*after)
	for i, e := range before.Archive.Entries {
		if _, stays := later[e.Name]; !stays && after.Archive.Incomplete == "" {
			before.Archive.Entries[i].Change = api.Deleted
		}
	}
	for i, e := range after.Archive.Entries {
		switch old, was := earlier[e.Name]; {
		case !was && before.Archive.Incomplete == "":
			after.Archive.Entries[i].Change = api.Added
		case was && (e.SHA256 == "" || e.SHA256 != old.SHA256 || e.Link != old.Link || !slices.Equal(e.Marks, old.Marks)):
			after.Archive.Entries[i].Change = api.Modified
		}
	}
	return before, after
}

// byName has the last entry of each name, which is the one that unpacking leaves.
func byName(a *api.Archive) map[string]api.ArchiveEntry {
	entries := make(map[string]api.ArchiveEntry, len(a.Entries))
	for _, e := range a.Entries {
		entries[e.Name] = e
	}
	return entries
}

// withOwnEntries copies an archive's description, which a cache may share.
func withOwnEntries(d api.Opaque) *api.Opaque {
	d.Archive = new(*d.Archive)
	d.Archive.Entries = slices.Clone(d.Archive.Entries)
	return &d
}

// Abridge returns a description, which may be nil, with at most that many entries: the
// changed ones first, and then the marked ones. It counts the rest as omitted.
func Abridge(d *api.Opaque, most int) *api.Opaque {
	if d == nil || d.Archive == nil || len(d.Archive.Entries) <= most {
		return d
	}
	d = withOwnEntries(*d)
	a := d.Archive
	slices.SortStableFunc(a.Entries, func(x, y api.ArchiveEntry) int {
		return cmp.Or(min(len(y.Change), 1)-min(len(x.Change), 1), min(len(y.Marks), 1)-min(len(x.Marks), 1))
	})
	a.Entries, a.EntriesOmitted = slices.Clone(a.Entries[:most]), a.EntriesOmitted+len(a.Entries)-most
	return d
}

// Bytes is about what a description, which may be nil, takes in memory or as JSON.
func Bytes(d *api.Opaque) (bytes int64) {
	if d == nil {
		return 0
	}
	if d.Archive != nil {
		for _, e := range d.Archive.Entries {
			bytes += int64(200 + len(e.Name) + len(e.Link))
		}
	}
	return 400 + bytes
}

// Merged gives one list for the two sides that Compare returned: the later archive's entries, and
// then the deleted ones. Without a later archive it is the earlier one, and nil without either.
func Merged(before, after *api.Opaque) *api.Opaque {
	isArchive := func(d *api.Opaque) bool { return d != nil && d.Archive != nil }
	switch {
	case isArchive(before) && isArchive(after):
		merged := withOwnEntries(*after)
		for _, e := range before.Archive.Entries {
			if e.Change == api.Deleted {
				merged.Archive.Entries = append(merged.Archive.Entries, e)
			}
		}
		return merged
	case isArchive(after):
		return after
	case isArchive(before):
		return before
	}
	return nil
}
