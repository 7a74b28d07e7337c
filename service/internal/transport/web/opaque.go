package web

import (
	"cmp"
	"path"
	"slices"

	"anteroom/service/api"
	"anteroom/service/internal/domain/blob"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/text/opaque"
)

// An opaqueView says what the versions of a file are that cannot be shown as text.
type opaqueView struct {
	// Sides are before and after. One that needs no description is nil.
	Sides [2]*opaqueSide
	// Archive lists the later version, with what it lost, or else the earlier one.
	Archive *archiveView
}

type opaqueSide struct {
	*api.Opaque
	// Label is empty where there is only one version to speak of.
	Label, URL, FileName string
}

type archiveView struct {
	*api.Archive
	// Earlier is set if it is not what the file will be.
	Earlier bool
	// Compared is set if the entries say how they changed.
	Compared                 bool
	Added, Modified, Deleted int
	Open                     bool
	// All leads to the entries, if the page has no room for them.
	All string
}

// entriesUnfolded is the longest list that is shown although nothing in it stands out.
const entriesUnfolded = 10

// newOpaqueView gives nil if neither side is described. links lead to the sides' bytes.
func newOpaqueView(name string, before, after *api.Opaque, links [2]link) *opaqueView {
	if before == nil && after == nil {
		return nil
	}
	view := &opaqueView{}
	for i, d := range []*api.Opaque{before, after} {
		if d != nil {
			view.Sides[i] = &opaqueSide{d, links[i].Name, links[i].URL, path.Base(name)}
		}
	}
	merged := opaque.Merged(before, after)
	if merged == nil {
		return view
	}
	a := &archiveView{Archive: merged.Archive, Earlier: merged == before}
	a.Compared = merged != before && merged != after && a.Incomplete == "" && before.Archive.Incomplete == "" && len(a.Entries) > 0
	changes := map[api.Status]int{}
	for _, e := range a.Entries {
		changes[e.Change]++
	}
	a.Added, a.Modified, a.Deleted = changes[api.Added], changes[api.Modified], changes[api.Deleted]
	a.Open = len(a.Entries) <= entriesUnfolded || slices.ContainsFunc(a.Entries, func(e api.ArchiveEntry) bool { return e.Change != "" || e.Marks != nil })
	view.Archive = a
	return view
}

// Count is how many entries the listed version has.
func (a *archiveView) Count() int { return len(a.Entries) + a.EntriesOmitted - a.Deleted }

func (v *opaqueView) describes(side int) bool { return v != nil && v.Sides[side] != nil }

// kindDescribed is a side's kind as far as its description tells, and else absentSide.
func kindDescribed(r blob.Ref, d *api.Opaque) sideKind {
	switch {
	case d == nil || d.Legible:
		return absentSide
	case d.MediaType == opaque.TextType:
		return oversizedSide
	case layout.ShowsAsImage(r.Path(), d.MediaType):
		return pictureSide
	}
	return binarySide
}

// isAllKnown reports a subject that has nothing to read, and so always fits on a page.
func (s subject) isAllKnown() bool {
	known := func(r blob.Ref, kind sideKind) bool { return kind != absentSide || !r.Exists() }
	return s.known != [2]sideKind{} && known(s.before, s.known[0]) && known(s.after, s.known[1])
}

// describe takes the review's own descriptions, unless the page compares other versions or has room
// for entries that the review left out. entries is the room that is left.
func (view *fileView) describe(h handle, c *comparison, entries *int) error {
	before, after := view.OpaqueBefore, view.OpaqueAfter
	s, links := c.subject(view.Path), c.sideLinks(view.Path)
	if view.SinceMine && s.before.SameContent(s.after) {
		before = after
	} else if (before != nil || after != nil) && (view.SinceMine || s.alone) {
		was, err := blob.Describe(h, s.before)
		is, errAfter := blob.Describe(h, s.after)
		if err := cmp.Or(err, errAfter); err != nil {
			return err
		}
		before, after = opaque.Compare(was, is)
	}
	if s.before.SameContent(s.after) || !s.before.Exists() {
		before, links[1].Name = nil, ""
	}
	if view.Opaque = newOpaqueView(view.Path, before, after, links); view.Opaque == nil || view.Opaque.Archive == nil {
		return nil
	}
	a := view.Opaque.Archive
	if *entries -= len(a.Entries); *entries < 0 || a.EntriesOmitted > 0 {
		view.Opaque.Archive = &archiveView{
			Archive: &api.Archive{EntriesOmitted: a.Count(), Incomplete: a.Incomplete}, Earlier: a.Earlier, All: c.fileURL(view.Path, c.mode),
		}
	}
	return nil
}
